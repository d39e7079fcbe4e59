"""What a classifier learns from: the columns, the history, and fraud rates as they were known at the time."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from ...arrays import Floats, Ints, Numbers
from ...learn.examples import UNLABELLED, Examples
from ...timeline import DAY, NONE, codes
from .history import History
from .layout import Layout, other
from .leaks import separates_perfectly
from .signs import RARE, RUN, money

CLASSES = ("clean", "fraud")
RATE_DAYS = (3, 10, 30)
PARTIES = {"customer": "account", "merchant": "merchant", "category": "category"}
PRIOR_LABELS = 2
MIN_GROUPS = 10
"""With fewer customers, whole ones cannot fill a test part and three folds."""

Words = Callable[[float], str]
Column = tuple[Numbers, Words | None]


def _always(words: str) -> Words:
    return lambda _: words


def _says(template: str, convert: Callable[[float], object] = float) -> Words:
    """The template's first field takes the value. Any later braces are text, as a column's name may have them."""
    before, _, rest = template.partition("{:")
    form, _, after = rest.partition("}")
    return lambda value: f"{before}{convert(value):{form}}{after}"


def _either(yes: str, no: str, above: float = 0) -> Words:
    return lambda value: yes if value > above else no


def _fraud_rates(history: History, column: str, party: str, delay_days: float) -> dict[str, Column]:
    """A label is known `delay_days` after its payment. Where labels end, the last known window carries on."""
    labelled = history.table["label"].is_not_null().to_numpy() & history.known(column)
    fraud = history.table["label"].fill_null(False).to_numpy() & labelled
    seconds, timeline = history.seconds, history.by(column)
    # One second more, so that with no delay a payment still cannot see its own label.
    known_until = np.searchsorted(seconds, seconds - round(delay_days * DAY) - (delay_days * DAY < 1), "right") - 1
    last_label = np.maximum.accumulate(np.where(labelled, seconds, seconds[0] - 1))
    until = np.where(known_until < 0, seconds[0] - 1, last_label[known_until])
    frauds, labels = timeline.until(until, fraud, labelled)
    columns: dict[str, Column] = {
        f"Fraud rate of the {party}": (
            frauds / (labels + PRIOR_LABELS),
            _says(f"about {{:.0%}} of this {party}'s earlier payments were fraud"),
        )
    }
    if column in ("account", "merchant"):
        for days in RATE_DAYS:
            old_frauds, old_labels = timeline.until(until - days * DAY, fraud, labelled)
            rate = np.where(labels > old_labels, (frauds - old_frauds) / np.maximum(labels - old_labels, 1), np.nan)
            words = _says(f"{{:.0%}} of this {party}'s payments in the last {days} labelled days were fraud")
            columns[f"Fraud rate of the {party}, {days} days"] = (rate, words)
        last_fraud, last_clean = (timeline.latest(until, among) for among in (fraud, labelled & ~fraud))
        running = frauds - np.where(last_clean == NONE, 0, timeline.before(fraud)[last_clean])
        columns[f"Frauds in a row at the {party}"] = (
            running,
            _says(f"this {party}'s last {{:.0f}} labelled payments were fraud"),
        )
        for what, row in (("fraud", last_fraud), ("clean payment", last_clean)):
            days_since = np.where(row == NONE, np.nan, timeline.since(row) / DAY)
            columns[f"Days since the {party}'s last {what}"] = (
                days_since,
                _says(f"this {party}'s last known {what} was {{:.0f}} days before"),
            )
    return columns


def _amounts(history: History, layout: Layout) -> dict[str, Column]:
    unit = history.scale["unit"]

    def amount_words(template: str) -> Words:
        return lambda log_size: template.format(money(np.expm1(log_size) * unit))

    columns: dict[str, Column] = {"Amount": (history.log_size, amount_words("the amount is {}"))}
    columns["Money in"] = (
        history.table["incoming"].to_numpy(),
        _either("money came in", "money went out"),
    )
    for party, column in PARTIES.items():
        if party in layout.roles:
            usual = history.usual(column).mean
            columns[f"Usual amount of the {party}"] = (usual, amount_words(f"this {party}'s usual amount is {{}}"))
            columns[f"Amount against the {party}'s usual"] = (
                history.log_size - usual,
                _says(f"{{:,.1f}} times this {party}'s usual amount", np.exp),
            )
    if "customer" in layout.roles and history.timed:
        for days in (1, 7):
            above, count = history.by("account").window(
                days * DAY, history.log_size - history.usual("account").mean, history.ones
            )
            columns[f"Customer's amounts against the usual, {days} days"] = (
                above / count,
                _says(f"amounts over {days} day{'s' * (days > 1)} were {{:,.1f}} times this customer's usual", np.exp),
            )
    return columns


def _habits(history: History, layout: Layout, *, clock: bool) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for party in ("merchant", "category"):
        if party in layout.roles:
            columns[f"Rarity of the {party}"] = (
                history.rarity(party),
                _always(f"a {party} like those of past fraud"),
            )
            if "customer" in layout.roles:
                share = history.count("account", party) / (history.count("account") + 1)
                columns[f"Customer's share at the {party}"] = (
                    share,
                    _says(f"{{:.0%}} of this customer's payments were at this {party}"),
                )
    if "customer" in layout.roles and history.timed:
        in_hour, in_day, usual_day = history.pace
        customer = history.by("account")
        columns["Payments in an hour"] = (in_hour, _says("{:.0f} payments in an hour"))
        columns["Payments in a day"] = (in_day, _says("{:.0f} payments in a day"))
        columns["Usual payments a day"] = (usual_day, _says("this customer makes {:.1f} payments a day"))
        gap = np.log1p(np.where(customer.previous() == NONE, np.nan, customer.since(customer.previous())) / 60)
        columns["Time since the last payment"] = (
            gap,
            lambda gap: f"{np.expm1(gap):,.0f} minutes after the last payment",
        )
    if clock:
        local = history.table["local"].dt
        columns["Hour of day"] = (local.hour().to_numpy(), _says("in the hour from {:02.0f}:00"))
        columns["Weekend"] = (
            local.weekday().to_numpy() > 5,
            _either("at the weekend", "on a weekday"),
        )
        columns["Odd hour"] = (
            history.hour_surprise,
            _either("an odd hour for this customer", "a usual hour for this customer", 1),
        )
    return columns


def make_examples(
    history: History,
    rows: Ints,
    table: pl.DataFrame,
    layout: Layout,
    levels: Mapping[str, Sequence[str]],
    signs: pl.DataFrame,
    *,
    delay_days: float,
    clock: bool,
    keep: Sequence[str] | None,
) -> Examples:
    """`rows` are the places of `table`'s payments in the history. With `keep` None, no column is checked for leaks."""
    has_amount = not table["amount"].has_nulls()
    past = (_amounts(history, layout) if has_amount else {}) | _habits(history, layout, clock=clock)
    labels = table["label"].cast(pl.Int8).fill_null(UNLABELLED).to_numpy()
    categories = {name: other(name) for name in layout.categories}
    if history.timed:
        parties = {party: column for party, column in PARTIES.items() if party in layout.roles}
        for party, column in (parties | categories).items():
            past |= _fraud_rates(history, column, party, delay_days)
    for name, column in categories.items():
        past[f"Rarity of {name}"] = (
            history.rarity(column),
            _always(f"its {name} is like that of past fraud"),
        )
    columns: dict[str, Column] = {
        name: (values[rows].astype(np.float32), words) for name, (values, words) in past.items()
    }
    for sign in {RUN, RARE} & set(signs.columns):
        columns[sign] = (signs[sign].to_numpy(), _either(f"a {sign.lower()}", f"no {sign.lower()}"))
    for name, values in levels.items():
        for level in values:
            matches = (table[categories.get(name, name)] == level).fill_null(False).to_numpy()
            columns[f"{name} is {level}"] = (
                matches,
                _either(f"{name} is {level}", f"{name} is not {level}"),
            )

    notes, known = [], labels != UNLABELLED
    for name in layout.numbers:
        numbers: Floats = table[other(name)].to_numpy()
        if keep is not None and name not in keep and separates_perfectly(numbers[known], labels[known] == 1):
            notes.append(f"Left out of training, because it gives the label away: {name}.")
        else:
            columns[f"{name} (column)" if name in columns else name] = (numbers, None)

    features = np.empty((table.height, len(columns)), np.float32)
    for index, name in enumerate(sorted(columns)):
        features[:, index] = columns[name][0]
    sizes = history.size[rows]

    def particulars(items: Ints) -> pl.Series:
        amount = pl.col("amount").abs().cast(pl.Decimal(38, 2), strict=False).cast(pl.String)
        parts = (amount, "at " + pl.col("merchant").cast(pl.String), "(" + pl.col("category").cast(pl.String) + ")")
        return table[items].select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()

    return Examples(
        features,
        tuple(sorted(columns)),
        labels,
        CLASSES,
        items=np.arange(table.height),
        origins=table.select("source", "record"),
        order=history.seconds[rows] if history.timed and np.ptp(history.seconds) else None,
        groups=codes(table["account"]) if table["account"].n_unique() >= MIN_GROUPS else None,
        amounts=sizes if has_amount else None,
        baselines={"Sort by amount": sizes} if has_amount else {},
        words={name: words for name, (_, words) in columns.items() if words},
        particulars=particulars,
        written=("0", "1"),
        notes=tuple(notes),
    )

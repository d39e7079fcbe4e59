"""What the guided demo tells and shows for each kind. Only the stories are fixed: every result is computed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from core import comparison
from core.arrays import Ints
from core.charts.scores import score_histogram
from core.charts.style import axis
from core.kinds.logs import views as log_views
from core.kinds.seismic import activity_views, status
from core.kinds.seismic import views as seismic_views
from core.kinds.transactions import views as payment_views
from core.kinds.video import views as video_views
from core.pipeline import Analysis
from core.words import counted

from .player import player
from .seismic_activity import MEANINGS
from .theme import chart


@dataclass(frozen=True)
class Dial:
    """The one slider worth moving."""

    label: str
    advice: str
    span: tuple[float, float, float]
    """Lowest, highest and step."""
    start: Callable[[Analysis], float]
    changes: Callable[[float], Mapping[str, Mapping[str, Any]]]
    outcome: Callable[[Analysis], str]
    """Markdown, so never text from a file."""
    show: Callable[[Analysis], None]


@dataclass(frozen=True)
class Tour:
    question: str
    story: str
    found: Callable[[Analysis], str]
    """Markdown, so never text from a file."""
    evidence: Callable[[Analysis], None]
    """Of the top finding."""
    dial: Dial
    subject: str | None = None
    """What to call a finding, where the name in the file would tell an audience nothing."""


def _sifted(analysis: Analysis) -> str:
    events = counted(analysis.events.table.height, analysis.kind.event_noun)
    return (
        f"Of **{events}**, Oddsift flags **{len(analysis.flags.rows):,}**, "
        f"which make **{counted(len(analysis.findings), 'finding')}** to look at."
    )


def _fraud_caught(analysis: Analysis) -> str:
    flagged = f"The team reviews **{counted(len(analysis.flags.rows), 'payment')}** in all."
    if (merit := comparison.merit(analysis)) is None:
        return flagged
    return (
        f"{flagged} **{merit.precision:.0%}** of them are fraud, against {merit.chance:.1%} if picked at random. "
        f"That catches **{merit.recall:.0%}** of all the fraud."
    )


def _level(analysis: Analysis) -> str:
    days = status.daily(analysis)
    assert days is not None
    level = days["status"][-1]
    meaning = f" ({MEANINGS[level]})" if level in MEANINGS else ""
    return (
        f"The level on the last day is **{level}{meaning}**. "
        f"Days at the highest level: **{(days['status'] == 'Awas').sum()}**."
    )


def _quakes(analysis: Analysis) -> str:
    found = counted(len(analysis.flags.rows), "quake")
    return f"Oddsift finds **{found}** in the recording. {_level(analysis)}"


def _top(analysis: Analysis) -> tuple[Analysis, str | None, Ints]:
    return analysis, analysis.findings.table["entity"][0], analysis.findings.rows(0)


def _logins(analysis: Analysis) -> None:
    _, who, rows = _top(analysis)
    own = log_views.rows_of(analysis, who) if who else rows
    abroad = analysis.events.table["country"][own].drop_nulls().n_unique() > 1
    if abroad and (places := log_views.country_map(analysis, own)):
        reading = "A bigger mark is more logins. Orange is where flagged ones came from."
        chart("Finding 1: where this user logged in from", places.update_layout(height=280), reading)
    else:
        reading = "Blue dots are the usual logins. Orange diamonds are the flagged ones."
        chart("Finding 1, among this user's other logins", log_views.login_timeline(analysis, own), reading)


def _payments(analysis: Analysis) -> None:
    if payments := payment_views.illustrate(*_top(analysis)):
        reading = "Blue dots are this customer's usual payments. Orange diamonds are the flagged ones."
        chart("Finding 1, among the customer's other payments", payments, reading)


def _clip(analysis: Analysis) -> None:
    st.markdown("**Finding 1**")
    player(video_views.playable(analysis, analysis.findings.rows(0)), 480)
    st.caption("So that nothing is downloaded, the demo judges by movement alone.")


def _shaking(analysis: Analysis) -> None:
    if waveform := seismic_views.illustrate(*_top(analysis)):
        reading = "The wider the line swings, the stronger the shaking. Quakes with the same shape make a family."
        chart(
            "Finding 1, as the ground felt it",
            waveform.update_layout(height=280, yaxis=axis("Ground movement")),
            reading,
        )


def _scores(analysis: Analysis) -> None:
    noun = analysis.kind.event_noun
    reading = f"The odder a {noun}, the higher its score. Those right of the line are flagged."
    reading += " Each step up the side is ten times as many."
    chart(f"How odd each {noun} is", score_histogram(analysis).update_layout(dragmode=False), reading)


def _violence(analysis: Analysis) -> None:
    camera, scores = video_views.cameras(analysis)[0], analysis.verdict.scores
    timeline = video_views.score_timeline(analysis, camera, scores, "Looks violent", analysis.flags.threshold)
    reading = "The higher the curve, the more it looks like a fight. Moments above the line are flagged."
    chart("The footage from start to end", timeline.update_layout(height=340), reading)


def _activity(analysis: Analysis) -> None:
    days = status.daily(analysis)
    assert days is not None
    levels = activity_views.level_chart(days, analysis.recipe.activity).update_layout(height=340)
    chart("Activity, day by day", levels, f"Each day against the earlier quiet days. {status.CAVEAT}")


def _threshold(value: float) -> dict[str, dict[str, Any]]:
    return {"flag": {"rule": "threshold", "threshold": value}}


TOURS = {
    "logs": Tour(
        "Has someone broken in?",
        "An invented company's staff log in from the office, from home and on trips. Hidden among them are a few "
        "attackers, who guess passwords or use stolen ones.",
        _sifted,
        _logins,
        Dial(
            "Threshold",
            "How odd must a login be before someone looks at it? Slide left to miss less, and right to be "
            "bothered less.",
            (1.0, 15.0, 0.5),
            lambda analysis: analysis.flags.threshold,
            _threshold,
            _sifted,
            _scores,
        ),
    ),
    "transactions": Tour(
        "Which payments are fraud?",
        "An invented bank's customers pay by card for three months. Some cards are stolen, some are tried out with "
        "tiny amounts, and a few shops cheat. Oddsift scores the payments without knowing which are fraud.",
        _sifted,
        _payments,
        Dial(
            "Reviews a day",
            "A fraud team has only so much time. Give it more reviews a day, and see how much more fraud it "
            "catches, and how many honest payments it has to check for that.",
            (1, 20, 1),
            lambda _: 3,
            lambda value: {"flag": {"rule": "budget", "per_day": value}},
            _fraud_caught,
            _scores,
        ),
    ),
    "video": Tour(
        "Which moment is worth watching?",
        "A drawn scene stands in for a security camera. People cross a yard, and two of them come to blows. "
        "Nobody has time to watch it all.",
        _sifted,
        _clip,
        Dial(
            "Threshold",
            "How much must it look like a fight? Slide left and passers-by are flagged too. Slide right and only "
            "the wildest moments remain.",
            (0.0, 1.0, 0.05),
            lambda analysis: analysis.flags.threshold,
            _threshold,
            _sifted,
            _violence,
        ),
        subject="Yard camera",
    ),
    "seismic": Tour(
        "Is the volcano waking?",
        "An invented volcano grows restless over some weeks. There is a list of its earlier quakes, and two "
        "hours of ground movement from the last morning, recorded at two stations.",
        _quakes,
        _shaking,
        Dial(
            "Highest level from (times the usual activity)",
            "The levels are Indonesia's: Normal, Waspada, Siaga and Awas. How much busier than usual must the "
            "volcano be for the highest? Slide left to warn earlier, and right to be surer.",
            (4.5, 40.0, 0.5),
            lambda analysis: analysis.recipe.activity.awas,
            lambda value: {"activity": {"awas": value}},
            _level,
            _activity,
        ),
        subject="Quake",
    ),
}

"""Features for the published method (Huang and others, 2024), and for textbook KNN."""

import numpy as np
import polars as pl

from .layout import Layout, other

RARITY = "Rarity of the "
LOG = " (log)"


def plain_features(table: pl.DataFrame, layout: Layout, *, log_amount: bool = False) -> pl.DataFrame:
    """The columns of numbers as they are."""
    columns = [table[other(name)].alias(name) for name in layout.numbers]
    if not table["amount"].has_nulls():
        name = layout.roles.get("amount", "Amount")
        columns.append(
            table["amount"].abs().log1p().alias(f"{name}{LOG}") if log_amount else table["amount"].alias(name)
        )
    return pl.DataFrame(columns)


def paper_features(table: pl.DataFrame, layout: Layout, known: pl.DataFrame) -> pl.DataFrame:
    """K-Means needs numbers, so a name becomes its median amount in `known`, and a merchant also its rarity.

    Numbering the names in any order, as is often done, makes the three tiers come and go with the seed.
    """
    columns = plain_features(table, layout, log_amount=True).get_columns()
    for name, column in layout.category_columns.items():
        groups = known.group_by(column).agg(level=pl.col("amount").abs().log1p().median(), count=pl.len())
        found = table.select(column).join(groups, column, "left", nulls_equal=True, maintain_order="left")
        if not table["amount"].has_nulls():
            columns.append(found["level"].alias(f"Usual amount for the {name}{LOG}"))
        if column in layout.roles or table["amount"].has_nulls():
            columns.append((np.log(known.height) - found["count"].fill_null(1).log()).alias(RARITY + name))
    return pl.DataFrame(columns)

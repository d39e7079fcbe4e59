"""What the team's verdicts teach: a threshold, and labels."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from ..arrays import Ints
from ..learn.examples import UNLABELLED
from ..learn.metrics import Ranking
from ..pipeline import Analysis
from . import records
from .database import Database
from .schema import findings
from .triage import BENIGN, CONFIRMED, verdicts_of

MIN_VERDICTS = 5


@dataclass(frozen=True)
class Lesson:
    confirmed: int
    benign: int
    threshold: float | None
    """Where F1 on the verdicts is best; None with too few, or with only one sort."""


def lesson(store: Database, analysis: Analysis) -> Lesson:
    same = (findings.c.kind == analysis.kind.name, findings.c.scoring == records.scoring_of(analysis))
    judged = store.frame(
        sa.select(findings.c.score, findings.c.verdict).where(*same, findings.c.verdict.in_([CONFIRMED, BENIGN]))
    )
    real = (judged["verdict"] == CONFIRMED).to_numpy()
    enough = len(real) >= MIN_VERDICTS and 0 < real.sum() < len(real)
    return Lesson(
        int(real.sum()),
        int((~real).sum()),
        Ranking.of(real, judged["score"].to_numpy()).best_threshold if enough else None,
    )


def labels_from_verdicts(store: Database, analysis: Analysis) -> Ints:
    """1 in confirmed findings, and 0 in benign ones and where nothing was flagged. Unjudged findings have no label."""
    labels = np.zeros(analysis.events.table.height, np.int64)
    labels[analysis.flags.rows] = UNLABELLED
    for rank, verdict in enumerate(verdicts_of(store, analysis, analysis.findings)["verdict"]):
        if verdict in (CONFIRMED, BENIGN):
            labels[analysis.findings.rows(rank)] = verdict == CONFIRMED
    return labels

"""A command's summary, for a person or as JSON."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import click

PRINTED_FINDINGS = 10
PRINTED_REJECTS = 5
FIGURES = {
    "ap": "AP",
    "roc_auc": "ROC AUC",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "accuracy": "Accuracy",
}


def printable(text: str) -> str:
    """A name in a file must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _lines(summary: Mapping[str, Any]) -> Iterator[str]:
    if "read" in summary:
        counts = "Events: {events:,}, ignored: {ignored:,}, duplicates: {duplicates:,}, rejected: {rejected:,}."
        yield f"Records read: {summary['read']:,}. {counts.format(**summary)}"
    for row in summary.get("first_rejected", [])[:PRINTED_REJECTS]:
        yield f"  Rejected {row['source']} line {row['line']}: {row['cause']}"
    yield from summary["notes"]
    if "top_findings" in summary:
        yield "Flagged: {flagged:,}, scoring above {threshold:.3g}. Findings: {findings:,}.".format(**summary)
        for finding in summary["top_findings"][:PRINTED_FINDINGS]:
            who = finding["entity"] or f"{finding['source']} record {finding['record']}"
            when = finding["start"] or finding.get("at", "")
            yield f"{finding['rank']:3}. {who}  {when}  score {finding['score']:.3g}"
            yield f"     {finding['reason']}"
    if "feed" in summary:
        yield "Took {events:,} events, with {findings:,} new findings. In all: {events_total:,} events.".format(
            **summary
        )
        yield "Ignored: {ignored:,}, late: {late:,}, malformed: {malformed:,}, dropped: {dropped:,}.".format(**summary)
    if "activity" in summary:
        yield "Activity on the last day: {level} ({why}). {caveat}".format(**summary["activity"])
    if "comparison" in summary:
        yield "Tested on {tested_on} ({items:,}):".format(**summary)
        yield " " * 34 + "".join(f"{title:>10}" for title in FIGURES.values())
        for row in summary["comparison"]:
            yield f"{row['method']:34}" + "".join(
                "-".rjust(10) if row[name] is None else f"{row[name]:10.3f}" for name in FIGURES
            )
    if "model" in summary:
        yield f"Learned {summary['learned']}, and saved the model as {summary['model']}."


def show(summary: Mapping[str, Any], as_json: bool) -> None:
    click.echo(json.dumps(summary, indent=1) if as_json else "\n".join(map(printable, _lines(summary))))

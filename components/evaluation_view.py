"""Scores against labels: for a scan, a loaded model, and a method being trained."""

import polars as pl
import streamlit as st

from core import training
from core.charts import learning
from core.learn import metrics
from core.learn.evaluation import Evaluation, at_threshold
from core.pipeline import Analysis

from .theme import chart, table

COLUMNS = {
    "ap": (
        "Ranking quality",
        "Average precision: how well the ranking puts real cases first, at any threshold. 1 is perfect.",
    ),
    "precision": ("Flags that are real", "Precision: the share of those flagged that are real."),
    "recall": ("Real cases caught", "Recall: the share of the real cases that are flagged."),
    "specificity": ("Specificity", "The share of the ordinary ones that are left alone."),
    "f1": ("F1", "Precision and recall in one figure."),
    "accuracy": ("Accuracy", "The share called rightly. Where cases are rare, flagging nothing scores nearly 1."),
    "roc_auc": ("ROC AUC", "The chance that a real case outranks an ordinary one."),
    "mse": ("MSE", "The mean squared error of the scores. Lower is better."),
    "seconds": ("Seconds", "To train once, any search included."),
}
SHORT = {"ap": "AP", "recall": "Recall"}
PLAIN = ("ap", "precision", "recall", "f1", "seconds")


def comparison_table(evaluation: Evaluation) -> None:
    figures = evaluation.table()
    shown = figures.select("method", *COLUMNS)
    config = {"method": st.column_config.TextColumn("Method", pinned=True)}
    for name, (title, meaning) in COLUMNS.items():
        digits = {"seconds": 1, "mse": 4, "specificity": 4, "accuracy": 4}.get(name, 3)
        config[name] = st.column_config.NumberColumn(title, help=meaning, format=f"%.{digits}f")
    for name in (evaluation.main_figure, "recall", "specificity"):
        folds = figures.select(f"cv_{name}", f"cv_{name}_spread").iter_rows()
        spreads = [
            "" if mean is None else f"{mean:.3f}" + ("" if spread is None else f" ± {spread:.3f}")
            for mean, spread in folds
        ]
        shown = shown.with_columns(pl.Series(f"cv_{name}", spreads).replace("", None))
        meaning = "The mean and spread over cross-validation folds inside the training part."
        config[f"cv_{name}"] = st.column_config.TextColumn(
            f"{SHORT.get(name, COLUMNS[name][0])} in folds", help=meaning
        )
    filled = [column.name for column in shown if column.null_count() < shown.height]
    table(shown.select("method", *(name for name in filled if name in PLAIN)), column_config=config)
    with st.expander("More figures", key=f"figures {evaluation.token}", on_change="rerun") as panel:
        if panel.open:
            table(shown.select(name for name in filled if name not in PLAIN), column_config=config)


def outcome_charts(analysis: Analysis, evaluation: Evaluation, index: int) -> None:
    trial, test = evaluation.trials[index], evaluation.test
    matrix = evaluation.confusion(trial)
    slots = st.columns(3 if len(test.classes) == 2 and test.amounts is not None else 2)
    with slots[0]:
        chart(
            "Confusion matrix",
            learning.confusion_matrix(matrix, test.classes),
            "The diagonal is right; the rest are mistakes.",
        )
    if len(test.classes) > 2:
        with slots[1]:
            st.markdown("**By class**")
            by_class = {name.capitalize(): values.round(3) for name, values in metrics.per_class(matrix).items()}
            table(pl.DataFrame({"Class": test.classes, "Items": matrix.sum(axis=1), **by_class}))
        return
    compared = [trial, *(other for other in evaluation.trials if other.title in test.baselines)]
    rankings = analysis.derived(
        "rankings",
        f"{evaluation.token}{index}",
        lambda: {one.title: learning.ranking_of(evaluation, one) for one in compared},
    )
    with slots[1]:
        reading = "Catching more (right) costs more false alarms (down)."
        chart("Precision and recall", learning.precision_recall(rankings, trial.threshold), reading)
    if test.amounts is not None:
        with slots[2]:
            reading = "Where the curve flattens, more reviews save little."
            chart("Money caught", learning.money_caught(rankings, trial.threshold), reading)


def labels_tab(analysis: Analysis) -> None:
    evaluation = analysis.derived("evaluation", analysis.key("score"), lambda: training.evaluate(analysis))
    evaluation = at_threshold(evaluation, 0, analysis.flags.threshold)
    if analysis.learned:
        st.caption("How the model does on these files. If it was trained on them, this flatters it.")
    else:
        st.caption("The scores were made without the labels. This is how well they agree with them.")
    comparison_table(evaluation)
    outcome_charts(analysis, evaluation, 0)

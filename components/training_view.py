"""Training, for every kind that has labels: choose methods, compare them, keep one."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
import streamlit as st

from core import results, training
from core.charts import learning
from core.errors import InputError
from core.learn.evaluation import Evaluation, at_threshold
from core.learn.methods import METHODS, SWARM_METHODS
from core.mends import for_page
from core.model import Model
from core.pipeline import Analysis, Progress
from core.words import counted

from .evaluation_view import comparison_table, outcome_charts
from .jobs import Job
from .state import Request, Workspace, bound
from .theme import chart, page_named, problem, table, wrapping

RESAMPLING = {"none": "Leave as they are", "under": "Undersample the common", "over": "Oversample the rare"}
EXPLAINED_ROWS = 25
MAX_NAMED_FEATURES = 150
"""A network's hundreds of outputs have no names that would help anyone."""


@dataclass
class Run:
    """One press of Train. It lives in the session, so it goes on during a page switch."""

    request: Request
    job: Job[tuple[Analysis, Evaluation]]
    chosen: int = 0
    thresholds: dict[int, float] = field(default_factory=dict)
    generation: int | None = None


def _start(space: Workspace, analysis: Analysis, methods: list[str]) -> Run:
    own = analysis.tuned(analysis.recipe.changed(training=space.recipe.training.model_dump()))

    def work(progress: Progress) -> tuple[Analysis, Evaluation]:
        own.progress = progress
        evaluation = training.compare(own, methods)
        own.progress = None
        return own, evaluation

    return Run(space.request, Job(work))


def _form(space: Workspace, analysis: Analysis) -> list[str] | None:
    """The methods, once Train is pressed."""
    settings, key = space.recipe.training, f"{space.kind.name} methods"
    with st.sidebar.form("training", border=False):
        # Above the list, whose height changes as it loses focus: below it, the button would dodge the click.
        pressed = st.form_submit_button("Train", type="primary", width="stretch")
        methods = st.multiselect(
            "Methods to compare",
            space.kind.methods,
            space.kind.methods[:1],
            format_func=lambda name: METHODS[name].title,
            key=key,
            persist_state="session",
        )
        resampling = st.selectbox(
            "Unequal classes", list(RESAMPLING), list(RESAMPLING).index(settings.resampling), RESAMPLING.__getitem__
        )
        changes = {
            "resampling": resampling,
            "test_share": st.slider("Percent kept for the test", 5, 90, round(100 * settings.test_share), 5) / 100,
        }
        if space.kind.labels_arrive_late and analysis.examples.order is not None:
            meaning = "Past fraud rates use only labels at least this old, as it would be in real use."
            changes["label_delay_days"] = st.number_input(
                "Days until a label is known", 0.0, 365.0, settings.label_delay_days, 1.0, "%g", help=meaning
            )
        if set(SWARM_METHODS) & set(space.kind.methods):
            with st.expander("Swarm search"):
                changes["n_swarms"] = st.slider("Swarms", 1, 20, settings.n_swarms)
                changes["n_particles"] = st.slider("Particles in each", 2, 50, settings.n_particles)
                changes["n_generations"] = st.slider("Generations", 1, 100, settings.n_generations)
    if not pressed:
        return None
    space.change(training=changes)
    return methods or list(space.kind.methods[:1])


def _why(analysis: Analysis, evaluation: Evaluation, index: int) -> None:
    trial, test = evaluation.trials[index], evaluation.test
    learned, key = trial.learned, f"{evaluation.token}{index}"
    assert learned

    def top_rows() -> pl.DataFrame:
        chances = learned.chances(test)
        scores = chances[:, 1] if len(test.classes) == 2 else chances.max(axis=1)
        rows = np.argsort(-scores)[:EXPLAINED_ROWS]
        really = pl.Series(test.classes).gather(test.labels[rows])
        return test.origins[rows].with_columns(
            Score=scores[rows].round(3), Really=really, Why=pl.Series(learned.reasons(test, rows))
        )

    if learned.classifier.reads_signals or (test.descriptions is not None and len(learned.names) > MAX_NAMED_FEATURES):
        return
    left, right = st.columns(2)
    with left:
        sizes = analysis.derived("importance", key, lambda: learned.importance(test))
        chart(
            "What the model goes by", learning.importance(learned.names, sizes), "A longer bar sways the answer more."
        )
    with right:
        st.markdown("**The highest scores in the test, and why**")
        shown = analysis.derived("top test rows", key, top_rows)
        file = "File" if shown["source"].n_unique() > 1 else None
        table(shown, **wrapping(shown, "Why", 240, 5, source=file, record="Record"))


def _search(run: Run, evaluation: Evaluation) -> None:
    searches = {trial.title: trial.fit.search for trial in evaluation.trials if trial.fit and trial.fit.search}
    if not searches:
        return
    title = evaluation.trials[run.chosen].title
    title = title if title in searches else next(iter(searches))
    search, last = searches[title], max(searches[title].generations)
    generation = last if run.generation is None else min(run.generation, last)
    left, right = st.columns(2)
    with left:
        reading = "A search earns its name only by rising faster than the random one."
        chart("Convergence", learning.convergence(searches), reading)
        if search.replacements:
            replaced = ", ".join(f"swarm {swarm + 1} in generation {when + 1}" for when, swarm in search.replacements)
            st.caption(f"{title} replaced its worst swarm {counted(len(search.replacements), 'time')}: {replaced}.")
    with right:
        cost, gamma = 10**search.best
        chart(
            f"Particles of {title}",
            learning.particles(search, generation),
            f"It chose C = {cost:.3g} and gamma = {gamma:.3g}.",
        )
        if last:
            st.slider(
                "Generation",
                1,
                last + 1,
                **bound("generation", generation + 1, lambda new: setattr(run, "generation", new - 1)),
            )


def _keep(space: Workspace, analysis: Analysis, evaluation: Evaluation, index: int) -> None:
    def model() -> Model:
        key = f"{evaluation.token}{index}{evaluation.trials[index].threshold}"
        return analysis.derived("labelled model", key, lambda: training.labelled_model(analysis, evaluation, index))

    st.download_button(
        "Save model", lambda: model().content, f"{space.kind.name}.oddsift", on_click="ignore", type="primary"
    )
    if st.button("Score files with it"):
        with st.spinner("Fitting on all rows"):
            space.ask(model=model(), recipe=model().recipe)
        space.preset = None
        st.switch_page(page_named(space.kind.name))


def _results(space: Workspace, run: Run, analysis: Analysis, evaluation: Evaluation) -> None:
    for index, threshold in run.thresholds.items():
        evaluation = at_threshold(evaluation, index, threshold)
    trial, classes = evaluation.trials[run.chosen], evaluation.test.classes
    if len(classes) == 2:
        (_, false_alarms), (missed, caught) = evaluation.confusion(trial)
        st.subheader(
            f"At this threshold it catches {caught:,} of {caught + missed:,}, "
            f"with {counted(false_alarms, 'false alarm')}.",
            anchor=False,
        )
    figure = evaluation.main_figure
    best = max(
        (one for one in evaluation.trials if one.seconds is None), key=lambda one: evaluation.figures(one)[figure]
    )
    if evaluation.figures(best)[figure] >= evaluation.figures(trial)[figure]:
        st.warning(f"This model does no better than “{best.title}”. More labelled cases, over more weeks, may help.")
    st.markdown(
        f"Tested on **{evaluation.description}**: {len(evaluation.truth):,} labelled items. "
        "The last rows are what no learning achieves."
    )
    comparison_table(evaluation)
    trained = [index for index, one in enumerate(evaluation.trials) if one.learned]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choice = bound(f"trial {evaluation.token}", run.chosen, lambda new: setattr(run, "chosen", new))
        st.selectbox("Look at", trained, format_func=lambda index: evaluation.trials[index].title, **choice)
        if len(classes) == 2:
            cut = bound(
                "trained threshold", round(trial.threshold, 3), lambda new: run.thresholds.update({run.chosen: new})
            )
            st.slider(
                "Threshold", 0.0, 1.0, step=0.001, format="%.3f", help="It starts where F1 was best in training.", **cut
            )
        _keep(space, analysis, evaluation, run.chosen)
    outcome_charts(analysis, evaluation, run.chosen)
    _why(analysis, evaluation, run.chosen)
    _search(run, evaluation)
    if trial.fit and trial.fit.curves:
        for slot, figure in zip(st.columns(2), ("loss", "accuracy"), strict=True):
            with slot:
                reading = "Where the two lines part, it has begun to learn the training rows by heart."
                chart(figure.capitalize(), learning.curves(trial.fit.curves, figure), reading)


def training_bench(space: Workspace, analysis: Analysis) -> None:
    if cause := training.label_problem(analysis):
        problem("These files cannot be trained on.", InputError(f"{cause} {space.kind.label_help}"))
        return
    examples, key = analysis.examples, f"run {space.kind.name}"
    counts = ", ".join(
        f"{count:,} {name}" for name, count in zip(examples.classes, examples.class_counts(), strict=True)
    )
    left_out = results.warnings(analysis)[:5]
    st.text("\n".join([f"Labels in {space.origin}: {counts}.", *map(for_page, left_out), *examples.notes]))

    def cancel() -> None:
        if stopped := st.session_state.pop(key, None):
            stopped.job.cancel()

    if methods := _form(space, analysis):
        cancel()
        st.session_state[key] = _start(space, analysis, methods)
    run: Run | None = st.session_state.get(key)
    if run and (run.request.files, run.request.recipe.reading) != (space.request.files, space.recipe.reading):
        cancel()
        run = None
    if run is None:
        st.info("Choose the methods to compare in the sidebar, and press **Train**.")
        return
    try:
        _results(space, run, *run.job.result(on_cancel=cancel))
    except InputError as error:
        problem("Training did not finish.", error)

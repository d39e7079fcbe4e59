"""Train a model on labelled files."""

from dataclasses import replace

import streamlit as st

from components.controls import method_choice
from components.state import bound, workspace
from components.theme import page_named, problem
from components.training_view import training_bench
from components.upload import drop_zone, load_labelled_sample
from core.cases import lessons
from core.cases.database import database
from core.errors import InputError

KINDS = {"transactions": "Transactions", "video": "Video", "seismic": "Seismograms", "logs": "Access logs"}
WELCOME = """
**Teach Oddsift from cases that you have already judged.**

It learns from the earlier part of your files, and is tested on a part that it has not seen, beside what no learning
achieves. Save the model, and score later files with it.
"""


def render() -> None:
    kind = st.session_state.get("train kind", next(iter(KINDS)))
    choice = bound("train kind picker", kind, lambda new: st.session_state.update({"train kind": new}))
    st.sidebar.selectbox("Kind of data", list(KINDS), format_func=KINDS.__getitem__, **choice)
    space = workspace(kind)
    drop_zone(space, "Train a model", load_labelled_sample)
    if not space.request.files:
        st.markdown(WELCOME)
        st.text(space.kind.label_help)
        return
    if kind == "video":
        method_choice(space)
    try:
        analysis = space.analysis(for_training=True)
    except InputError as error:
        problem("This could not be read.", error)
    else:
        meaning = "Confirmed findings are the cases. Benign ones, and all that was never flagged, are ordinary."
        if st.sidebar.toggle("Use the team's verdicts as labels", kind == "logs", help=meaning):
            judged = space.analysis()
            analysis = replace(
                judged.tuned(judged.recipe), verdict_labels=lessons.labels_from_verdicts(database(), judged)
            )
        training_bench(space, analysis)
    st.page_link(page_named(kind), label="Check the columns and settings")

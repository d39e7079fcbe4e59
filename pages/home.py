"""The first page."""

import datetime as dt

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from components import keeping
from components.sign_in import me
from components.state import workspace
from components.theme import page_named, problem
from components.upload import fresh_key, load_sample, open_files, spool, take_uploads
from components.warm_up import warm_up
from core import sniff
from core.archives import unpacked
from core.cases import saved
from core.cases.database import database
from core.errors import InputError
from core.words import counted

CARDS = {
    "logs": "Who needs a closer look? Finds break-ins, guessing, impossible travel and odd hours.",
    "transactions": "Which payments to review first? Works at once, and better with past fraud labels.",
    "video": "Which moments are worth watching? Ranks hours of CCTV by how violent they look.",
    "seismic": "Is the volcano waking? Detects and classifies events, and follows activity by day.",
}
RECENT = 8


def _kind_of(upload: UploadedFile) -> str | None:
    (file,) = spool(workspace("logs"), [upload])
    try:
        inside = unpacked([file])[:20]
        return next(filter(None, map(sniff.kind_of, inside)), None) or sniff.plain_table(inside[0])
    finally:
        file.path.unlink()


def _route() -> None:
    """Each file to the page for its kind, and the visitor to the first. A file of no kind goes with the first."""
    uploads = take_uploads("home")
    kinds = list(map(_kind_of, uploads))
    first, *others = dict.fromkeys(filter(None, kinds)) or [None]
    if first is None:
        cause = "Open the page for its kind, and upload it there." if uploads[0].size else "The file is empty."
        raise InputError(f"{uploads[0].name}: Oddsift cannot tell what this is. {cause}")
    for kind in filter(None, (first, *others)):
        own = [upload for upload, found in zip(uploads, kinds, strict=True) if (found or first) == kind]
        open_files(workspace(kind), spool(workspace(kind), own), sample=False)
        if kind != first:
            st.toast(f"{counted(len(own), 'file')} went to the **{sniff.PAGES[kind]}** page.", duration="long")
    st.switch_page(page_named(first))


def _recent() -> None:
    analyses = saved.recent(database(), me()).head(RECENT)
    if analyses.height:
        st.subheader("Recent analyses", anchor=False)
    for row in analyses.iter_rows(named=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Open", key=f"open {row['id']}"):
                keeping.open_saved(row["id"])
            when = dt.datetime.fromtimestamp(row["changed_at"], dt.UTC)
            whose = f"saved by {row['owner']}" if row["shared"] else "private"
            st.text(f"{sniff.PAGES[row['kind']]}: {row['name']} ({whose}, {when:%d %b %H:%M} UTC)")


def render() -> None:
    st.title("Oddsift", anchor=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Finds the few events that matter in a pile of data, and says why in plain words.", width="stretch")
        if st.button("Start the guided demo", type="primary"):
            st.switch_page(page_named("demo"))
    if st.file_uploader(
        "Drop any log, transaction table, video or seismogram here", accept_multiple_files=True, key=fresh_key("home")
    ):
        try:
            _route()
        except InputError as error:
            problem("This could not be opened.", error)
    for slot, (kind, promise) in zip(st.columns(len(CARDS), border=True), CARDS.items(), strict=True):
        slot.subheader(sniff.PAGES[kind], anchor=False)
        slot.markdown(promise)
        if slot.button("Try the sample", key=f"sample {kind}"):
            load_sample(workspace(kind))
            st.switch_page(page_named(kind))
    _recent()
    warm_up()

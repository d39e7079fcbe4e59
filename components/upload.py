"""Getting files in: the drop zone, the sample, and the list of what is loaded."""

import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from core import folders
from core.errors import InputError
from core.files import InputFile, collect

from .state import Workspace
from .theme import problem

SAMPLES = Path(__file__).resolve().parents[1] / "sample_data"
LISTED_FILES = 30


def open_files(space: Workspace, files: Sequence[InputFile], *, sample: bool) -> None:
    """What described the last files' columns does not carry over to these."""
    if space.from_demo and not space.request.model:
        space.preset, space.from_demo = "default", False
        space.ask(recipe=space.kind.presets["default"].changed(reading={"mask_names": space.recipe.reading.mask_names}))
    elif space.request.files and not space.request.model:
        space.change(
            reading={"columns": {}, "date_order": None, "year": None, "time_unit": None, "keep": (), "leave_out": ()},
            features={"use": ()},
            extraction={"detection": {"template_onsets": ()}},
        )
    space.showing_sample = sample
    space.ask(files=tuple(files))


def load_labelled_sample(space: Workspace) -> None:
    if space.kind.labelled_sample is None:
        load_sample(space)
        return
    folder = Path(space.spool.name) / "labelled sample"
    if not folder.exists():
        with st.spinner("Drawing simulated examples"):
            space.kind.labelled_sample(folder)
    open_files(space, collect([folder]), sample=True)


def load_sample(space: Workspace) -> None:
    open_files(
        space, [InputFile.at(path) for path in sorted(SAMPLES.glob(f"simulated_{space.kind.name}*"))], sample=True
    )


def spool(space: Workspace, uploads: Sequence[UploadedFile], beside: Sequence[InputFile] = ()) -> list[InputFile]:
    """Moves uploads from memory to disk, under names of our own."""
    files = list(beside)
    for upload in uploads:
        path = Path(space.spool.name) / secrets.token_hex(8)
        path.write_bytes(upload.getbuffer())
        taken = any(file.name == upload.name for file in files)
        files.append(InputFile.at(path, f"{upload.name} ({len(files) + 1})" if taken else upload.name))
    return files


def fresh_key(name: str) -> str:
    """A key for an uploader, which `take_uploads` retires so that Streamlit lets go of the bytes."""
    key: str = st.session_state.setdefault(f"uploader {name}", secrets.token_hex(4))
    return key


def take_uploads(name: str) -> list[UploadedFile]:
    uploads = st.session_state.get(st.session_state.pop(f"uploader {name}", ""))
    return uploads if isinstance(uploads, list) else [uploads] if uploads else []


def drop_zone(space: Workspace, title: str, sample_loader: Callable[[Workspace], None] = load_sample) -> None:
    def receive() -> None:
        if uploads := take_uploads(space.kind.name):
            open_files(space, spool(space, uploads), sample=False)

    heading, zone, sample = st.columns([3, 5, 2], vertical_alignment="center")
    heading.title(title, anchor=False)
    key = fresh_key(space.kind.name)
    zone.file_uploader(
        "Your files", accept_multiple_files=True, key=key, on_change=receive, label_visibility="collapsed"
    )
    sample.button(
        "Try the sample",
        on_click=sample_loader,
        args=(space,),
        type="secondary" if space.request.files else "primary",
        width="stretch",
    )
    if folders.root():
        _from_folder(space)


def _from_folder(space: Workspace) -> None:
    with st.expander("Open files from the server's folder", key="folder", on_change="rerun") as panel:
        if panel.open:
            names = st.multiselect("Files", folders.listing(), label_visibility="collapsed")
            if st.button("Open", disabled=not names):
                try:
                    open_files(space, list(map(folders.open_file, names)), sample=False)
                except InputError as error:
                    problem("That could not be opened.", error)


def loaded_files(space: Workspace) -> None:
    def remove(file: InputFile) -> None:
        space.ask(files=tuple(other for other in space.request.files if other != file))
        if not space.request.files:
            space.forget()

    def add() -> None:
        space.ask(files=tuple(spool(space, take_uploads("more"), space.request.files)))
        space.showing_sample = False

    for file in space.request.files[:LISTED_FILES]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(file.name)
            st.button("Remove", key=f"remove {file.path}", on_click=remove, args=(file,), type="tertiary")
    st.file_uploader("Add more files to these", accept_multiple_files=True, key=fresh_key("more"), on_change=add)

"""The dashboard: `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from components import sign_in
from components.housekeeping import housekeeping, note_visit
from components.security import Gate
from components.theme import apply_theme, problem
from core.cases.database import StoreError
from pages import demo, home, logs, monitor, profile, seismic, train, transactions, triage, video


def main() -> None:
    note_visit()
    apply_theme()
    if not sign_in.person():
        sign_in.sign_in_page()
        return
    pages = [
        st.Page(home.render, title="Home", url_path="home", default=True),
        st.Page(demo.render, title="Demo", url_path="demo"),
        st.Page(logs.render, title="Access logs", url_path="logs"),
        st.Page(profile.render, title="User or address", url_path="profile"),
        st.Page(transactions.render, title="Transactions", url_path="transactions"),
        st.Page(video.render, title="Video", url_path="video"),
        st.Page(seismic.render, title="Seismograms", url_path="seismic"),
        st.Page(train.render, title="Train", url_path="train"),
        st.Page(triage.render, title="Triage", url_path="triage"),
        st.Page(monitor.render, title="Monitor", url_path="monitor"),
    ]
    st.session_state["pages"] = {page.url_path: page for page in pages}
    try:
        st.navigation(pages, position="top").run()
    except StoreError as error:
        problem("The store cannot be reached.", error)
    if sign_in.mode() == "oidc":
        st.sidebar.button("Sign out", on_click=st.logout, type="tertiary")


sign_in.refuse_unsafe_start()
# Given a function, Streamlit never runs a file in pages/ on its own, so every request passes through here.
app = st.App(main, lifespan=housekeeping, middleware=[Middleware(Gate)])

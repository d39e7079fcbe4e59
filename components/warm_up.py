"""Loading what the first result needs while the visitor is still choosing a file."""

import json
import threading
from functools import cache
from importlib import import_module
from pathlib import Path

import streamlit as st

from core.cases.database import database

SCRIPTS = ("PlotlyChart", "DataFrame", "Slider", "Metric", "Selectbox", "Multiselect", "NumberInput", "Checkbox")
MODULES = ("pandas", "pyarrow", "plotly.io", "plotly.tools", "plotly.graph_objs._figure")


@cache
def _script_addresses() -> str:
    folder = Path(st.__file__).parent / "static" / "static" / "js"
    return json.dumps([f"./static/js/{path.name}" for name in SCRIPTS for path in folder.glob(f"{name}.*.js")])


def _load() -> None:
    for name in MODULES:
        import_module(name)
    from core.kinds.logs.places import country_name

    country_name("GB")


@cache
def _load_once() -> None:
    threading.Thread(target=_load, daemon=True).start()


def warm_up() -> None:
    script = f"<script>setTimeout(() => {_script_addresses()}.forEach(address => import(address)), 200)</script>"
    st.html(script, unsafe_allow_javascript=True)
    database()
    _load_once()

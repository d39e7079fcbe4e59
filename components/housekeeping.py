"""Giving back the memory of visitors who have left. Streamlit would keep it until the next one leaves."""

import asyncio
import ctypes
import gc
import platform
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

ROUND_SECONDS = 5
QUIET_SECONDS = 20
"""A collection stops every session for a moment, so it waits for a pause, or for `OVERDUE_SECONDS`."""
OVERDUE_SECONDS = 300

_last_seen: dict[str, float] = {}
_runs: list[float] = []
"""The first and the latest run since memory was last collected."""


def note_visit() -> None:
    if context := get_script_run_ctx():
        now = _last_seen[context.session_id] = time.monotonic()
        _runs[1:] = [now]


def _close_abandoned(now: float) -> bool:
    """Just before Streamlit would stop letting them reconnect, after which it cannot be asked to."""
    runtime, closed = Runtime.instance(), False
    patience = st.get_option("server.disconnectedSessionTTL") - 3 * ROUND_SECONDS
    for session, seen in list(_last_seen.items()):
        if runtime.is_active_session(session):
            _last_seen[session] = now
        elif now - seen > patience:
            runtime.close_session(session)
            del _last_seen[session]
            closed = True
    return closed


def _collect() -> None:
    _runs.clear()
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # which keeps freed memory from the system unless told
        ctypes.CDLL(None).malloc_trim(0)


async def _rounds() -> None:
    while True:
        await asyncio.sleep(ROUND_SECONDS)
        now = time.monotonic()
        if _close_abandoned(now) or (_runs and (now - _runs[-1] > QUIET_SECONDS or now - _runs[0] > OVERDUE_SECONDS)):
            await asyncio.sleep(1)  # a closed session lets go on a later turn of the loop
            _collect()


@asynccontextmanager
async def housekeeping(_app: object) -> AsyncIterator[None]:
    rounds = asyncio.create_task(_rounds())
    yield
    rounds.cancel()

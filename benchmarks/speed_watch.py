"""A syslog feed under load, and how soon an alert arrives."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np

from core import train
from core.cases.database import database
from core.watch import health

from .browser import ODDSIFT, ROOT, serving
from .receiver import Receiver, running
from .timing import Row, memory_megabytes

LINES_A_SECOND = 20_000
SECONDS = 60
USERS = 20_000
ASA_FAILURE = "<166>%ASA-6-113005: AAA user authentication Rejected : reason = x : user = held : user IP = 192.0.2.9\n"


def _line(outcome: str, user: str, address: str) -> str:
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    return f"<38>1 {stamp} gate sshd 1 - - {outcome} password for {user} from {address} port 22 ssh2\n"


def _waited(done: Callable[[], object]) -> float:
    start = time.perf_counter()
    while not done() and time.perf_counter() - start < SECONDS:
        time.sleep(0.1)
    return time.perf_counter() - start


def syslog(folder: Path) -> Iterator[Row]:
    """Every line is a login, which is the costliest sort."""
    train("logs", ROOT / "sample_data" / "simulated_logs.csv.gz").save(folder / "model")
    command = (*ODDSIFT, "watch", "logs", "--model", str(folder / "model"))
    rng, memory = np.random.default_rng(0), []
    with (
        patch.dict(os.environ, ODDSIFT_HOME=str(folder / "watched")),
        running(Receiver()) as receiver,
        serving((*command, "--alert", receiver.url, "--syslog")) as (address, process),
        socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as sender,
    ):

        def alert_after(line: str, user: str) -> float:
            sender.sendall(line.encode() * 30)
            return _waited(lambda: any(user in alert["title"] for alert in receiver.alerts))

        idle = alert_after(_line("Failed", "victim", "198.51.100.7"), "victim")
        start = time.perf_counter()
        for second in range(SECONDS):
            lines = [_line("Accepted", f"user{n}", f"10.{n // 250}.{n % 250}.9") for n in range(USERS)]
            sender.sendall("".join(lines[n] for n in rng.integers(USERS, size=LINES_A_SECOND)).encode())
            memory.append(memory_megabytes(process))
            time.sleep(max(0, start + second + 1 - time.perf_counter()))
        sending, loaded = time.perf_counter() - start, alert_after(_line("Failed", "target", "203.0.113.7"), "target")
        held = alert_after(ASA_FAILURE, "held")
        sent = LINES_A_SECOND * SECONDS + 3 * 30
        _waited(lambda: health.feeds(database())["events_total"].sum() >= sent)
        yield {
            "Lines a second": round(sent / sending),
            "Lost": sent - health.feeds(database())["events_total"].sum(),
            "MB, seconds 20 to 40": round(max(memory[20:40])),
            "MB, 40 to 60": round(max(memory[40:])),
            "Line to receiver, s: idle": idle,
            "at the end of the load": loaded,
            "a format whose records are held": held,
        }

"""Independent pieces of work: done here in turn or, inside `cluster`, on the workers of a Dask cluster."""

import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from .arrays import Tick, no_tick
from .cache import size_of
from .errors import InputError
from .files import InputFile

Item = TypeVar("Item")
Result = TypeVar("Result")

PATIENCE_S = 15
WORKER_WAIT_S = 15.0
FETCH_S = 300
SAME_PATHS = "Every worker must see the same files under the same paths."

_client: ContextVar[Any] = ContextVar("client", default=None)


class ClusterFault(Exception):
    """`cluster` makes it an `InputError`. As one from the start, it would get a folder's file passed over."""


def _probe() -> None:
    """Whoever can run this has Oddsift."""


def _has_workers(client: Any) -> bool:
    """Waits a while, since a worker that died is usually restarted."""
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_S)
    except TimeoutError:
        return False
    return True


def _awaited(future: Any, *, fetch: bool = True) -> Any:
    """Dask itself would wait for ever for a new worker."""
    while True:
        try:
            future.exception(timeout=WORKER_WAIT_S / 10)
            return future.result(timeout=FETCH_S) if fetch else None
        except TimeoutError:
            if future.status == "error":  # the task's own
                raise
        if not (future.client.nthreads() or _has_workers(future.client)):
            raise ClusterFault(
                f"{future.client.scheduler.address}: every worker has died, and none came back. "
                "Start some with `dask worker`, and run the scan again."
            )


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """With no address, the work stays here."""
    if not address:
        yield
        return
    try:
        import dask.config
        import distributed
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'oddsift[dask]'") from error
    dask_client: Any = distributed.Client
    try:
        client = dask_client(address, timeout=PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler can be reached there. Start one, and give it as tcp://HOST:PORT."
        ) from error
    # An archive's waveforms travel inside their tasks, because scattered data would die with its worker.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        if not _has_workers(client):
            raise InputError(f"{address}: the scheduler has no workers. Start some with `dask worker`.")
        try:
            _awaited(client.submit(_probe, pure=False))
        except ClusterFault as error:
            raise InputError(str(error)) from error
        except Exception as error:  # the scheduler and the workers each fail in their own way
            raise InputError(
                f"{address}: the cluster cannot import {__name__}. "
                "Install the same version of Oddsift on the scheduler and on every worker."
            ) from error
        token = _client.set(client)
        try:
            yield
        except ClusterFault as error:
            raise InputError(str(error)) from error
        except distributed.KilledWorker as error:
            raise InputError(
                f"{address}: several workers died on the same task. Give them more memory, or split the files."
            ) from error
        except (CancelledError, distributed.comm.core.CommClosedError) as error:
            raise InputError(f"{address}: the cluster went away during the scan. Run it again.") from error
        finally:
            _client.reset(token)


def active() -> bool:
    return _client.get() is not None


def local_tick(tick: Tick) -> Tick:
    """What to give to work that may travel: a worker cannot show progress here."""
    return no_tick if active() else tick


@dataclass
class _Parcel:
    """A result on a worker. Dask places tasks and spills to disk by size, and cannot tell a dataclass's."""

    value: Any

    def __sizeof__(self) -> int:
        return size_of(self.value)


def _run(work: Callable[..., Any], *inputs: _Parcel) -> _Parcel:
    return _Parcel(work(*(parcel.value for parcel in inputs)))


def _submitted(work: Callable[..., Any], futures: Sequence[Any] = (), named_for: object = None) -> Any:
    named = named_for or work
    name = getattr(getattr(named, "func", named), "__name__", "work").strip("_")
    return _client.get().submit(partial(_run, work), *futures, key=f"oddsift-{name}-{uuid.uuid4().hex}")


@dataclass(eq=False)
class _Here:
    """How to make a result in this process, and then the result."""

    work: Callable[..., Any] | None
    inputs: Sequence["_Here"] = field(default=(), metadata={"owned": False})
    value: Any = None

    def get(self) -> Any:
        inputs, work = self.inputs, self.work
        if work:
            self.value = work(*(one.get() for one in inputs))
            self.work, self.inputs = None, ()
        return self.value


@dataclass(frozen=True, eq=False)
class Held(Generic[Result]):
    """A result that stays on its worker until it is asked for. With no cluster, or after it, it is made here then."""

    _here: _Here
    _future: Any = None

    def _is_away(self) -> bool:
        return self._future is not None and self._future.client is _client.get()

    def wait(self) -> None:
        """Has it made, without fetching it."""
        if self._is_away():
            _awaited(self._future, fetch=False)
        else:
            self._here.get()

    def get(self) -> Result:
        value: Result = _awaited(self._future).value if self._is_away() else self._here.get()
        return value

    def _on_worker(self) -> Any:
        return self._future if self._is_away() else _submitted(partial(_sent, self.get()))


def _sent(value: Result) -> Result:
    return value


def hold(work: Callable[..., Result], *inputs: Held[Any]) -> Held[Result]:
    """`work` of the inputs' values. It must change nothing, because a dead worker's tasks are run again."""
    future = _submitted(work, [one._on_worker() for one in inputs]) if active() else None
    return Held(_Here(work, [one._here for one in inputs]), future)


def gathered(waiting: Iterable[Held[Result]]) -> Iterator[Result]:
    """The values, in order. A cluster gets all the work at once; here, each piece is drawn when its turn comes."""
    return (held.get() for held in (_drained(deque(waiting)) if active() else waiting))


def _drained(waiting: deque[Item]) -> Iterator[Item]:
    """A worker keeps a result for as long as its future is held."""
    while waiting:
        yield waiting.popleft()


def each(work: Callable[[Item], Result], items: Iterable[Held[Item]]) -> Iterator[Result]:
    """`map`, done where each item is."""
    return gathered(hold(work, item) for item in items)


@lru_cache(maxsize=1024)
def _digest(path: Path, _version: tuple[int, ...]) -> str:
    """A long video comes to a worker once for each segment."""
    return InputFile.at(path).digest


def _on_same_file(work: Callable[[InputFile], Result], file: InputFile) -> Result:
    try:
        status = file.path.stat()
        digest = _digest(file.path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except (OSError, InputError) as error:
        raise ClusterFault(f"{file.path}: a worker cannot read it. {SAME_PATHS}") from error
    if digest != file.digest:
        raise ClusterFault(f"{file.path}: a worker finds other content in it, or it is still growing. {SAME_PATHS}")
    return work(file)


def on_file(work: Callable[[InputFile], Result], file: InputFile) -> Held[Result]:
    here = _Here(partial(work, file))
    if not active() or file.holder:  # an archive is unpacked into a folder that only this machine has
        return Held(here)
    checked = partial(_on_same_file, work, replace(file, path=file.path.absolute()))
    return Held(here, _submitted(checked, named_for=work))


def per_file(work: Callable[[InputFile], Result], files: Sequence[InputFile]) -> Iterator[Callable[[], Result]]:
    """For each file, a call that gives its result or raises its error, so that one bad file need not stop the rest."""
    return _drained(deque(on_file(work, file).get for file in files))

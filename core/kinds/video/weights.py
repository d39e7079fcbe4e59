"""Published weights: found or downloaded once, and kept as an ONNX graph in the user's cache."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import platformdirs

from ...arrays import Tick
from ...errors import InputError
from ...files import replacing

FILE_NAME = "model.safetensors"
FOLDER_VARIABLE = "ODDSIFT_WEIGHTS"
PATIENCE_S = 10

Begin = Callable[[str], Tick]

_SESSIONS: dict[Path, Any] = {}


class Unavailable(Exception):
    """Says why a network cannot be had, and the mend."""


@dataclass(frozen=True)
class Network:
    title: str
    repository: str
    revision: str
    build: Callable[[Path], bytes]
    edition: int
    """Raise it when `build` changes, so that no older graph is used."""

    @property
    def name(self) -> str:
        return self.repository.split("/")[1]


def graph_path(network: Network) -> Path:
    folder = Path(platformdirs.user_cache_dir("oddsift"))
    return folder / f"{network.name}-{network.revision[:8]}-{network.edition}.onnx"


def named_folder() -> Path | None:
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder).absolute() if folder else None


def load(network: Network, begin: Begin, folder: Path | None = None) -> Any:
    """An onnxruntime session, which files and threads share. `folder` is the one that a cluster's client named."""
    path = graph_path(network)
    if path not in _SESSIONS:
        _SESSIONS[path] = _kept_session(path) or _new_session(network, path, begin, folder)
    return _SESSIONS[path]


def _kept_session(path: Path) -> Any:
    try:
        return session(path) if path.is_file() else None
    except Exception:  # a damaged graph; onnxruntime's errors share no narrower base
        return None


def _new_session(network: Network, path: Path, begin: Begin, folder: Path | None) -> Any:
    weights = find(network, begin, folder=folder)
    begin(f"Preparing {network.title}")
    try:
        graph = network.build(weights)
    except Exception as error:  # those of safetensors, and of NumPy for a wrong shape
        raise Unavailable(f"{weights} is damaged, or is not from {network.repository}. Replace it.") from error
    # Where nothing can be written, the graph is built at each start.
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(graph)
    return _kept_session(path) or session(graph)


def session(graph: Path | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Threads that spin between windows would take the decoder's cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def find(network: Network, begin: Begin, file_name: str = FILE_NAME, folder: Path | None = None) -> Path:
    """Where the user names a folder, nothing is downloaded."""
    folders = [one for one in (folder, named_folder()) if one]
    if not folders:
        return _download(network, begin, file_name)
    for above, below in product(folders, (network.name, network.repository)):
        if (path := above / below / file_name).is_file():
            return path
    raise Unavailable(
        f"{FOLDER_VARIABLE} names a folder without {network.name}/{file_name}. Put it there from {network.repository}."
    )


def _download(network: Network, begin: Begin, file_name: str) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub as hub
    from tqdm import tqdm

    cached = hub.try_to_load_from_cache(network.repository, file_name, revision=network.revision)
    if isinstance(cached, str):
        return Path(cached)
    tick = begin(f"Downloading {network.title}")
    stopped: list[BaseException] = []

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, **given: Any) -> None:
            super().__init__(total=given.get("total"), initial=given.get("initial", 0), file=io.StringIO())

        def update(self, n: float = 1) -> None:
            self.n += n
            try:
                tick(min(1.0, self.n / self.total) if self.total else 0.0)
            except BaseException as cancelled:
                stopped.append(cancelled)
                raise

    try:
        # One try, because the download itself retries for a long time where there is no network.
        address = hub.hf_hub_url(network.repository, file_name, revision=network.revision)
        hub.get_hf_file_metadata(address, timeout=PATIENCE_S, token=False)
        path = hub.hf_hub_download(
            network.repository, file_name, revision=network.revision, token=False, tqdm_class=Progress
        )
    except Exception as error:  # those of the hub, of its HTTP client and of the disk
        if stopped:
            raise stopped[0] from None
        raise Unavailable(
            f"its weights could not be downloaded ({type(error).__name__}). Go online once, or put {file_name} from "
            f"{network.repository} in a folder {network.name}, and set {FOLDER_VARIABLE} to the folder above it."
        ) from error
    return Path(path)

"""Gets the published weights once, and keeps the graph that is built from them."""

import hashlib
import os
import threading
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from garosu.arrays import F32
from garosu.atomic import write_whole
from garosu.errors import InputError, ModelError
from garosu.features.codes import unit_rows
from garosu.features.dinov2 import GPU, PATCH, Dinov2

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_FILE = "model.safetensors"
_BYTES = 88_249_960
_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
# Raise it when `build_graph` changes.
_GRAPH_VERSION = 2
_LEAST_AGREEMENT = 0.95
_WAYS_OUT = (
    f"Put its {_FILE} in a folder and name that with --model or GAROSU_MODEL, or do without it: "
    "`--profile fast` for a new database, `garosu reindex --profile fast` for one that exists"
)


class Models:
    """Threads can share one. A missing model fails at once; loading it waits until it is needed."""

    def __init__(self, model_folder: Path | str | None, accelerator: str = GPU) -> None:
        self._folder, self._accelerator = model_folder, accelerator
        self._graph = graph_path(model_folder)
        self._for_queries: Dinov2 | None = None
        self._for_references: Dinov2 | None = None
        self._loading = threading.RLock()

    def for_queries(self) -> Dinov2:
        with self._loading:
            try:
                self._for_queries = self._for_queries or Dinov2(str(self._graph))
            except Exception as error:  # ONNX Runtime's errors share no base
                raise ModelError(f"{self._graph} cannot be loaded; delete it to have it rebuilt") from error
            return self._for_queries

    def for_references(self) -> Dinov2:
        """On a GPU, if ONNX Runtime finds one."""
        with self._loading:
            self._for_references = self._for_references or self._accelerated() or self.for_queries()
            return self._for_references

    def _accelerated(self) -> Dinov2 | None:
        import onnxruntime

        if self._accelerator not in onnxruntime.get_available_providers():
            return None
        from garosu.features.dinov2_graph import build_graph

        # The int8 graph's products run only on a processor.
        exact = Dinov2(build_graph(load_weights(self._folder), quantised=False), self._accelerator)
        if exact.provider != self._accelerator:
            return None
        _check_agreement(self.for_queries(), exact)
        return exact


def graph_path(model_folder: Path | str | None = None) -> Path:
    """The cached int8 graph, built first if need be."""
    # Also when the graph is cached, or a wrong folder would show only on the next machine.
    if (named := _named_file(model_folder)) and not (named.is_file() and named.stat().st_size == _BYTES):
        raise ModelError(f"{named} is missing, or is not {REPOSITORY}. {_WAYS_OUT}")
    cache = Path(os.environ.get("GAROSU_CACHE") or user_cache_path("garosu"))
    path = cache / f"dinov2-small-{REVISION[:12]}-int8-v{_GRAPH_VERSION}.onnx"
    if not path.exists():
        from garosu.features.dinov2_graph import build_graph

        weights = load_weights(model_folder)
        graph = build_graph(weights, quantised=True)
        _check_agreement(Dinov2(graph), Dinov2(build_graph(weights, quantised=False)))
        try:
            write_whole(path, graph)
        except InputError as error:
            raise ModelError(f"{error}. Name a folder that can be written with GAROSU_CACHE") from error
    return path


def load_weights(model_folder: Path | str | None = None) -> dict[str, F32]:
    from safetensors.numpy import load

    try:
        path = _named_file(model_folder) or _download()
        content = path.read_bytes()
    except Exception as error:  # the hub's client raises whatever its transport does
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].split(". ")[0]
        raise ModelError(f"The model {REPOSITORY} cannot be had ({cause}). {_WAYS_OUT}") from error
    if hashlib.sha256(content).hexdigest() != _SHA256:
        raise ModelError(f"{path} is not {REPOSITORY} at revision {REVISION[:12]}. {_WAYS_OUT}")
    return load(content)


def _named_file(model_folder: Path | str | None) -> Path | None:
    folder = model_folder or os.environ.get("GAROSU_MODEL")
    return Path(folder) / _FILE if folder else None


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(REPOSITORY, _FILE, revision=REVISION))


def probe_image(rows: int, columns: int) -> F32:
    """Windows on a shaded wall, in 0..1."""
    y, x = np.mgrid[: rows * PATCH, : columns * PATCH]
    window = (x % 37 > 17) & (y % 53 > 21)
    wall = np.stack([0.8 - y / 900, 0.5 + x / 1200, 0.4 + 0.1 * np.sin(x * y / 700)], axis=2)
    return np.where(window[..., None], wall * 0.25, wall).astype(np.float32)


def _check_agreement(quantised: Dinov2, exact: Dinov2) -> None:
    """Integer kernels differ by processor, and one that saturates would spoil every answer quietly."""
    probe = probe_image(8, 8)
    agreement = (unit_rows(quantised.run(probe)[0]) * unit_rows(exact.run(probe)[0])).sum(axis=1).mean()
    if not agreement >= _LEAST_AGREEMENT:
        raise ModelError(
            f"The int8 model agrees with the exact one only to {agreement:.2f} on this processor. "
            "Use `--profile fast`"
        )

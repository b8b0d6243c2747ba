"""The command line."""

import atexit
import gc
import os
import sys


def main() -> None:
    # Read as NumPy loads. Work is spread over the cores by image, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] != ["train"]:
        # Numba would load all of SciPy's linear algebra, which no kernel uses, just to see if it is there.
        sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]
    # What the imports make lives to the end, and tracing it would be a good part of a short run.
    gc.disable()
    from garosu_services.cli.app import run

    gc.freeze()
    # Numba and pydantic come later, and full collections are what would trace them again and again.
    gc.set_threshold(2_000, 10, 100)
    gc.enable()
    atexit.register(gc.freeze)
    run()

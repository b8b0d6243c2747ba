"""The command line."""

import atexit
import gc
import os


def main() -> None:
    # Read as NumPy loads. Work is spread over the cores by image, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What the imports make lives to the end, and tracing it would be a good part of a short run.
    gc.disable()
    from garosu_services.cli.app import run

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    run()

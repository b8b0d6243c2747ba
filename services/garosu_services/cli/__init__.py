"""The command line."""

import os


def main() -> None:
    # Read as NumPy loads. Work is spread over the cores by image, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from garosu_services.cli.app import run

    run()

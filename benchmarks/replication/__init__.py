"""The experiments of the paper, rerun. `benchmarks/paper.py` is the command."""

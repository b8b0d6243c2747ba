"""Figures 8 and 12 to 14."""

import io

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from garosu.atomic import write_whole
from garosu.evaluation.scoring import RANKS
from garosu.features.paper.tables import PaperTables
from replication import results
from replication.report import RADIUS_LABELS, TAU_LABELS
from replication.variants import BY_SELECTION, BY_TAU, LINEAR, SHORTLISTED


def _relevance(figure):
    tables = PaperTables.from_bytes(PaperTables.read())
    labels = "Peak of the scale-normalised LoG, in grey levels", "Scale, in pixels"
    curves = tables.peak_relevance, tables.scale_relevance
    for axes, (steps, chances), label in zip(figure.subplots(1, 2, sharey=True), curves, labels, strict=True):
        axes.semilogx(steps, chances, "o-")
        axes.set_xticks(steps[::3], [f"{step:.3g}" for step in steps[::3]])
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set(xlabel=label, ylim=(0, 1.1 * max(curve[1].max() for curve in curves)))
    figure.axes[0].set_ylabel("Probability of a correct match")


def _recalls(figure, labels, series):
    """A panel for each rank, and in it a row for each label."""
    rows = np.arange(len(labels))
    for axes, rank in zip(figure.subplots(1, len(RANKS), sharex=True, sharey=True), RANKS, strict=True):
        measure = f"view_recall_at_{rank}"
        for number, (name, variants) in enumerate(series.items()):
            found = [results.read("accuracy", variant.name) for variant in variants]
            low, high, share = (
                100
                * np.array([(*r["intervals"][measure], r[measure]) if r else [np.nan] * 3 for r in found]).T
            )
            offset = 0.25 * (number - (len(series) - 1) / 2)
            axes.errorbar(
                share, rows + offset, xerr=[share - low, high - share], fmt="o", elinewidth=1, label=name
            )
        axes.set(
            xlabel=f"Recall@{rank} by views, %",
            yticks=rows,
            yticklabels=labels,
            ylim=(len(labels) - 0.5, -0.5),
        )
    if len(series) > 1:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)


def draw_all(folder):
    figures = {
        8: _relevance,
        12: lambda f: _recalls(
            f, RADIUS_LABELS, {"Shortlist of 1,500": SHORTLISTED, "Linear search": LINEAR}
        ),
        13: lambda f: _recalls(f, TAU_LABELS, {"": BY_TAU}),
        14: lambda f: _recalls(f, [variant.name for variant in BY_SELECTION], {"": BY_SELECTION}),
    }
    for number, draw in figures.items():
        draw(figure := Figure((9, 2.9), 100, layout="constrained"))
        for axes in figure.axes:
            axes.grid(alpha=0.25)
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(file := io.BytesIO(), format="png")
        write_whole(folder / f"figure-{number}.png", file.getvalue())

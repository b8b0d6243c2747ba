"""The results as Markdown, each beside the published figure. What has not been measured is a dash."""

import re

import harness
import numpy as np

from replication import published, results
from replication.districts import FULL, SMALL
from replication.profiles import POOLED, PROFILES, name_at_full_size
from replication.variants import BY_SELECTION, BY_TAU, LINEAR, PER_BUILDING, PS, RADII_M, SHORTLISTED

RADIUS_LABELS = [f"{radius} m" if radius else "No GPS" for radius in RADII_M]
TAU_LABELS = ["Every view", "τ = 0.15", "τ = 0.20", "τ = 0.25"]
_ALL, _, _B_ID_1, _B_ID, _, _PLUS_PLUS, _VLAD, _VLAD_PCA = BY_SELECTION
_COMPARISONS = [
    ("R = 60 m over no GPS", SHORTLISTED[0], SHORTLISTED[-1], "A gain"),
    ("R = 60 m over R = 100 m", SHORTLISTED[0], SHORTLISTED[1], "A gain"),
    ("Linear over shortlist, R = 60 m", LINEAR[0], SHORTLISTED[0], ""),
    ("Linear over shortlist, no GPS", LINEAR[-1], SHORTLISTED[-1], ""),
    ("τ = 0.25 over every view", PS, SHORTLISTED[0], "Up to +3.4"),
    ("B-ID over PS", _B_ID, PS, "Up to +2.7"),
    ("N = 30 over N = 1", _B_ID, _B_ID_1, ""),
    ("Per building over PS", PER_BUILDING, PS, "Up to +5.8"),
    ("Per building over B-ID", PER_BUILDING, _B_ID, "Up to +3.7"),
    ("Per building over All", PER_BUILDING, _ALL, "Better or similar at 3 and 5"),
    ("++ over per building", _PLUS_PLUS, PER_BUILDING, "A gain"),
    ("Dense VLAD over per building", _VLAD, PER_BUILDING, "A gain"),
    ("Dense VLAD+PCA over per building", _VLAD_PCA, PER_BUILDING, "A gain"),
]


def _cell(step, names, show):
    """`show` is given the result of each name. A time by the processor's clock is marked."""
    found = [results.read(step, name) for name in ([names] if isinstance(names, str) else names)]
    if None in found:
        return "-"
    return show(*found) + "†" * any(step == "timing" and each["busy"] for each in found)


def _accuracy(names, show):
    return _cell("accuracy", names, show)


def _time(names, show):
    return _cell("timing", names, show)


def _recalls(result, measure="view_recall"):
    return " / ".join(f"{100 * result[f'{measure}_at_{rank}']:.1f}" for rank in (1, 3, 5))


def _with_interval(result, name):
    low, high = result["intervals"][name]
    return f"{100 * result[name]:.1f} ({100 * low:.0f}-{100 * high:.0f})"


def _retrieval_ms(variant):
    return _time(variant.name, lambda t: f"{t['mean_ms'] - t['stages']['describe']['mean_ms']:,.0f}")


def _beside(ours, theirs, scale=1, digits=0):
    return f"{ours} ({theirs * scale:,.{digits}f})"


def _table_1():
    header = "R", "Views compared: small", "Paper's size", "Shortlist: recall", "ms", "Linear: recall", "ms"
    return header, [
        (
            RADIUS_LABELS[n],
            _accuracy(f"squares, {SMALL}", lambda counts, n=n: f"{counts[n]:,.0f}"),
            _beside(_accuracy(f"squares, {FULL}", lambda counts, n=n: f"{counts[n]:,.0f}"), compared),
            _accuracy(SHORTLISTED[n].name, _recalls),
            _beside(_retrieval_ms(SHORTLISTED[n]), shortlist_s, 1e3),
            _accuracy(LINEAR[n].name, _recalls),
            _beside(_retrieval_ms(LINEAR[n]), linear_s, 1e3),
        )
        for n, (compared, shortlist_s, linear_s) in enumerate(published.TABLE_1)
    ]


def _table_2():
    labels, variants = [*TAU_LABELS, "Per building, τ = 0.25"], [*BY_TAU, PER_BUILDING]
    theirs = [(published.TABLE_1[-1][0], 0, published.TABLE_1[0][1]), *published.TABLE_2]
    return ("", "Descriptors", "Views removed, %", "Recall", "Retrieval, ms"), [
        (
            label,
            _beside(_accuracy(variant.name, lambda r: f"{r['descriptors']:,}"), descriptors),
            _beside(_accuracy(variant.name, lambda r: f"{100 * r['removed']:.1f}"), removed, digits=1),
            _accuracy(variant.name, _recalls),
            _beside(_retrieval_ms(variant), seconds, 1e3),
        )
        for label, variant, (descriptors, removed, seconds) in zip(labels, variants, theirs, strict=True)
    ]


def _table_3():
    return ("", "Keypoints of a reference", "Recall", "Describing, ms", "Retrieval, ms"), [
        (
            variant.name,
            _beside(_accuracy(variant.name, lambda r: f"{r['keypoints']:,.0f}"), keypoints),
            _accuracy(variant.name, _recalls),
            _beside(
                _time(variant.name, lambda t: f"{t['stages']['describe']['mean_ms']:.0f}"), describe_s, 1e3
            ),
            _beside(_retrieval_ms(variant), retrieve_s, 1e3),
        )
        for variant, (keypoints, describe_s, retrieve_s) in zip(BY_SELECTION, published.TABLE_3, strict=True)
    ]


def _gain(first, second, place):
    """In points, on the same photos. Its 95% margin takes each building's photos as one sample."""
    gains = np.subtract(first["hits"][place], second["hits"][place], dtype=float)
    by_building = np.bincount(np.unique(first["buildings"], return_inverse=True)[1], gains - gains.mean())
    return f"{100 * gains.mean():+.1f} ± {196 * np.linalg.norm(by_building) / len(gains):.1f}"


def _gains():
    return ("Gain in points", "Rank 1", "Rank 3", "Rank 5", "Published"), [
        (label, *(_accuracy([a.name, b.name], lambda *r, n=n: _gain(*r, n)) for n in range(3)), claim)
        for label, a, b, claim in _COMPARISONS
    ]


def _spread(times):
    return " / ".join(f"{times[name]:.0f}" for name in ("median_ms", "mean_ms", "p95_ms"))


def _outcomes(result):
    return " / ".join(f"{100 * result[name]:.1f}" for name in ("answered", "wrong", "unknown"))


def _full_size():
    header = (
        "Profile",
        "Search",
        "Recall by views",
        "By building",
        "Right / wrong / unknown",
        "ms: median / mean / p95",
    )
    return header, [
        (
            f"`{profile}`",
            RADIUS_LABELS[0 if use_gps else -1],
            _accuracy(name := name_at_full_size(profile, use_gps), _recalls),
            _accuracy(name, lambda r: _recalls(r, "recall")),
            _accuracy(name, _outcomes),
            _time(name, _spread),
        )
        for profile in PROFILES
        for use_gps in (True, False)
    ]


def _real_sets():
    header = (
        "Profile",
        *harness.SETS,
        "All three",
        "Right / wrong / unknown",
        "Strangers named",
        "ms: median / mean / p95",
    )
    return header, [
        (
            f"`{profile}`",
            *(
                _accuracy(f"{profile}, {name}", lambda r: f"{100 * r['recall_at_1']:.1f}")
                for name in harness.SETS
            ),
            _accuracy(pooled := f"{profile}, {POOLED}", lambda r: _recalls(r, "recall")),
            _accuracy(pooled, _outcomes),
            _accuracy(pooled, lambda r: f"{r['strangers_answered']} of {r['strangers']}"),
            _time(pooled, _spread),
        )
        for profile in PROFILES
    ]


def _misses(measure):
    def show(*both):
        ours, theirs = (round((1 - result[measure]) * result["queries"]) for result in both)
        return f"{ours} against {theirs}: {ours / max(theirs, 1):.2f}x"

    return show


def _headline():
    paper, fast, default = (name_at_full_size(profile, True) for profile in PROFILES)
    small = f"fast, {POOLED}"

    def ratio(large, small):
        return f"{large['median_ms'] / small['median_ms']:.2f}x"

    def stages(times):
        return ", ".join(f"{stage} {each['median_ms']:.0f}" for stage, each in times["stages"].items())

    def against_faiss(t):
        return (
            f"{t['ours_ms']:.0f} ms against {t['faiss_ms']:,.0f}: {t['faiss_ms'] / t['ours_ms']:.1f}x faster"
        )

    def kilobytes(result):
        return f"{result['bytes'] / 1e3:.1f}"

    rows = [
        (
            "`paper`: recall@5 by views, % (95% interval)",
            _accuracy(paper, lambda r: _with_interval(r, "view_recall_at_5")),
            f"Published: {100 * published.RECALL_AT_5:.1f}",
        ),
        (
            "`paper`: median ms a query",
            _time(paper, lambda t: f"{t['median_ms']:.0f} ({stages(t)})"),
            f"About 60. Published: {1e3 * published.SECONDS:,.0f}",
        ),
        ("Matching 1,500 views, against faiss", _time("faiss", against_faiss), "At least 4x"),
        (
            "Wrong building at rank 1: `default` against `paper`",
            _accuracy([default, paper], _misses("recall_at_1")),
            "At most 0.33x",
        ),
        (
            "...on the real sets",
            _accuracy([f"default, {POOLED}", f"paper, {POOLED}"], _misses("recall_at_1")),
            "",
        ),
        ("`fast`: median against that on the 1,000-image sets", _time([fast, small], ratio), "At most 1.3x"),
        ("...without GPS", _time([name_at_full_size("fast", False), small], ratio), "At most 3x"),
        ("`paper`: KB a descriptor, in memory", _accuracy(paper, kilobytes), "At most 8"),
        ("`default`: KB a descriptor, in memory", _accuracy(default, kilobytes), "At most 40"),
    ]
    return ("", "Measured", "Aim"), rows


def tables():
    makers = {
        "headline": _headline,
        "full size": _full_size,
        "real sets": _real_sets,
        "table 1": _table_1,
        "table 2": _table_2,
        "table 3": _table_3,
        "gains": _gains,
    }
    return {name: harness.markdown_table(*make()) for name, make in makers.items()}


def put_into(page, tables):
    """Each replaces the table that follows its `<!-- name -->`."""
    marked = re.compile(r"(<!-- (.+) -->\n)(?:\|.*\n)*")
    page.write_text(marked.sub(lambda found: found[1] + tables[found[2]], page.read_text("utf-8")), "utf-8")

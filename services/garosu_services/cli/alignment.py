"""What the commands say of automatic alignment."""

import math
from collections import Counter
from collections.abc import Sequence

from garosu import Alignment
from garosu.store.events import CaptureRecord
from garosu_services.cli.console import complain_of_some, say

_AS_GIVEN = {
    "fits": "it fits the site",
    "unsure": "there is too little to go by",
    "misfit": "it does not fit the site",
}
_COUNTED = {"aligned": "aligned", "fits": "fit as given", "unsure": "left as given", "misfit": "not fitting"}


def in_brief(record: CaptureRecord) -> str | None:
    if record.pose is None:
        return None
    if (alignment := record.alignment) is None:
        return "by hand" if record.correction else "as given"
    if alignment.status != "aligned":
        return alignment.status
    moved_m = math.hypot(alignment.east_m, alignment.north_m, alignment.up_m)
    return f"aligned {alignment.turn_deg:+.1f}°, {moved_m:.1f} m"


def in_full(record: CaptureRecord) -> str:
    if (alignment := record.alignment) is None:
        return "Set by hand" if record.correction else "As given: alignment was not tried"
    if alignment.status != "aligned":
        return f"As given: {_AS_GIVEN[alignment.status]}"
    return f"Aligned with the site: {_offset_in_words(alignment)} from the pose as given"


def _offset_in_words(alignment: Alignment) -> str:
    metres = {"east": alignment.east_m, "north": alignment.north_m, "up": alignment.up_m}
    parts = [f"{alignment.turn_deg:+.1f}°"] if alignment.turn_deg else []
    return ", ".join(parts + [f"{value:+.1f} m {name}" for name, value in metres.items() if value])


def say_alignments(records: Sequence[CaptureRecord]) -> None:
    statuses = [(record.name, record.alignment.status) for record in records if record.alignment]
    advice = "it could give wrong names, so check it with `garosu preview`"
    complain_of_some("does not fit the site", [f"{name}: {advice}" for name, s in statuses if s == "misfit"])
    if counts := Counter(status for _, status in statuses):
        say(
            "Poses: " + ", ".join(f"{count:,} {_COUNTED[status]}" for status, count in sorted(counts.items()))
        )

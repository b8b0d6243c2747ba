"""Which parts of a match are sure, and worth changing a pose for."""

import math

from garosu.captures.alignment.search import REACH_DEG, REACH_M, REACH_UP_M, Agreement, Match
from garosu.captures.capture import Alignment

_LEAST_SPAN_DEG = 30.0
# One building's roof cannot tell a low camera from a wrong height in the site.
_LEAST_SPAN_TO_LIFT_DEG = 90.0
# Smaller offsets are as likely to be errors of the site, and masks hardly feel them.
_LEAST_TURN_DEG, _LEAST_MOVE_M, _LEAST_LIFT_M = 1.5, 1.0, 2.0
_LEAST_GAIN, _LEAST_LEAD = 0.15, 0.08
# About half of what true poses reach on a true site.
_SURE_WALLS, _SURE_CORNERS, _SURE_SKYLINE = 0.1, 0.3, 0.4
_MISFIT_WALLS, _MISFIT_SKY, _MISFIT_OUTLINE = 0.06, 0.4, 0.5


def judge(match: Match, may_lift: bool) -> Alignment:
    if match.span_deg < _LEAST_SPAN_DEG:
        return Alignment("unsure")
    if _is_backwards(match.agreement):
        return Alignment("misfit", is_backwards=True)
    is_placed = _knows_position(match)
    if not is_placed and _contradicts(match.agreement):
        return Alignment("misfit")
    # Before one wall, a step aside mimics a turn to the other cues, so they need gain only a little.
    turns = (
        _knows_heading(match)
        and abs(match.turn_deg) >= _LEAST_TURN_DEG
        and match.turn_by_walls.gain >= _LEAST_GAIN
        and match.turn.gain >= _LEAST_GAIN / 2
    )
    moves = (
        is_placed
        and math.hypot(match.east_m, match.north_m) >= _LEAST_MOVE_M
        and min(match.move.gain, match.move_by_corners.gain) >= _LEAST_GAIN
    )
    lifts = (
        may_lift
        and _knows_height(match)
        and abs(match.up_m) >= _LEAST_LIFT_M
        and match.lift.gain >= _LEAST_GAIN
    )
    if not (turns or moves or lifts):
        return Alignment("fits" if is_placed else "unsure")
    return Alignment(
        "aligned",
        turn_deg=round(match.turn_deg, 2) if turns else 0.0,
        east_m=match.east_m if moves else 0.0,
        north_m=match.north_m if moves else 0.0,
        up_m=match.up_m if lifts else 0.0,
    )


def _knows_heading(match: Match) -> bool:
    """Nothing is known at the edge of the search, since something better may lie beyond it."""
    return (
        match.span_deg >= _LEAST_SPAN_DEG
        and match.agreement.walls >= _SURE_WALLS
        and match.turn_by_walls.lead >= 2 * _LEAST_LEAD
        and abs(match.turn_deg) < REACH_DEG
    )


def _knows_position(match: Match) -> bool:
    return (
        _knows_heading(match)
        and match.agreement.corners >= _SURE_CORNERS
        and min(match.move.lead, match.move_by_corners.lead) >= _LEAST_LEAD
        and math.hypot(match.east_m, match.north_m) < REACH_M
    )


def _knows_height(match: Match) -> bool:
    return (
        _knows_position(match)
        and match.span_deg >= _LEAST_SPAN_TO_LIFT_DEG
        and match.agreement.skyline >= _SURE_SKYLINE
        and match.lift.lead >= _LEAST_LEAD
        and abs(match.up_m) < REACH_UP_M
    )


def _is_backwards(agreement: Agreement) -> bool:
    """A street's walls run the same both ways, so a camera mounted backwards seems half right."""
    # Corners can coincide by chance, so a skyline that fits speaks for the heading as given.
    return agreement.corners_backwards > max(agreement.corners + agreement.skyline / 2, _SURE_CORNERS)


def _contradicts(agreement: Agreement) -> bool:
    return (
        agreement.walls < _MISFIT_WALLS
        or agreement.sky > _MISFIT_SKY
        or agreement.skyline + agreement.corners < _MISFIT_OUTLINE
    )

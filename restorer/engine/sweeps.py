"""How a pass is cut into bands, spans and sweeps. None of this changes a bit of the result.

A band is a stretch of the flat array. In a stack with large planes, though, the planes that a
stencil reads would not fit in cache, so there a band is a strip: the same stretch of every plane.
"""

import math
from typing import NamedTuple

from .graph import Sum
from .layout import BLOCK, LINE, Space, rounded_up
from .schedule import Pass
from .stages import Stage, is_filter
from .sums import stride_of

# Floats that pass through all stages together: small enough to stay in the first-level cache.
_SPAN = 1024
# A filter reads each row once for all the rows of a span, which is worth a longer one.
_ROWS_A_SPAN, _LONGEST_SPAN = 7, 16_384
# Below this, sharing the work costs more than it saves.
_LEAST_WORK_A_BAND = 100_000
_RUN_UPS_A_BAND, _MOST_BANDS_EACH = 4, 4
# A strip is this many floats wide, or this many times the margin that it computes twice. It is made
# narrower to give each thread one.
_STRIP, _RUN_UPS_A_STRIP, _NARROWEST_STRIP = 24_576, 4, 4096
# A pass over more than this waits on main memory, and gains from fetching ahead.
_FLOATS_IN_CACHE = 6_000_000
# A band is at least twice as long as the two seams that a sweep leaves.
MOST_STEPS_A_SWEEP, _SKEWS_A_STEP = 8, 4


class Halo(NamedTuple):
    """How far before and after its band a stage must be computed, in floats and in planes."""

    lag: int = 0
    lead: int = 0
    behind: int = 0
    ahead: int = 0


class Bands(NamedTuple):
    # The floats in a plane where bands are strips, or else zero.
    period: int
    # Where the bands meet, and the planes that they cover.
    edges: list[int]
    planes: range
    halos: dict[Stage, Halo]

    def split(self, shift: int) -> tuple[int, int]:
        return _split(shift, self.period)

    @property
    def run_up(self) -> int:
        return _run_up(self.halos)


class Cuts(NamedTuple):
    # Operands times elements, in one step.
    work: int
    bands: Bands
    span: int
    # The most steps in a sweep, and how far each trails the last, in floats and in planes.
    depth: int
    skew: int
    plane_skew: int
    # The lines of each stored array that each stage fetches ahead.
    prefetched: int


def cut(fused: Pass, stages: list[Stage], threads: int, alone: bool) -> Cuts:
    space = fused.space
    work = space.length * sum(len(node.inputs) + node.outputs for node in fused.nodes)
    # Nothing reads what a pass that is alone would write to ghost cells.
    skipped = space.ghost if alone else space.here
    bands = _stretches(space, stages, skipped, work, threads)
    if len(space.shape) == 3:
        bands = _strips(space, stages, skipped, threads, len(bands.edges) - 1) or bands

    reach = plane_skew = 0
    for stage, halo in bands.halos.items():
        for planes, floats in (bands.split(shift) for _, shift in stage.reads):
            reach = max(reach, halo.lag - floats, halo.lead + floats)
            plane_skew = max(plane_skew, halo.behind - planes, halo.ahead + planes)
    if any(space.ghost):
        # A slab's ghost cells are filled only once it is whole.
        reach = max(reach, space.ghost[0] * space.strides[0]) + space.strides[0]
    # The ends of a band are rounded to blocks.
    skew = rounded_up(reach, BLOCK) + BLOCK
    room = (bands.edges[1] - bands.edges[0]) // (_SKEWS_A_STEP * skew)
    depth = min(max(room, 1), MOST_STEPS_A_SWEEP) if alone else 1
    span = _span(stages)
    outgrows_cache = space.length * len(fused.homes) > _FLOATS_IN_CACHE
    prefetched = -(-span // LINE // (len(stages) * depth)) if outgrows_cache else 0
    return Cuts(work, bands, span, depth, skew, plane_skew, prefetched)


def _stretches(
    space: Space, stages: list[Stage], skipped: tuple[int, ...], work: int, threads: int
) -> Bands:
    """With spare bands, a thread that keeps its core takes over from one that has lost it."""
    halos = _halos(stages, 0)
    run_up = _run_up(halos)
    each = space.length // (_RUN_UPS_A_BAND * threads * (run_up + 20 * _SPAN))
    wanted = threads * min(max(each, 1), _MOST_BANDS_EACH) if threads > 1 else 1
    count = max(min(wanted, work // _LEAST_WORK_A_BAND, space.length // (run_up + _SPAN)), 1)
    ghosts = skipped[0] * space.strides[0]
    first, last = ghosts // BLOCK, rounded_up(math.prod(space.padded) - ghosts, BLOCK) // BLOCK
    edges = [(first + (last - first) * band // count) * BLOCK for band in range(count + 1)]
    return Bands(0, edges, range(1), halos)


def _strips(
    space: Space, stages: list[Stage], skipped: tuple[int, ...], threads: int, rivals: int
) -> Bands | None:
    """None if they would be too narrow, or busy fewer threads than so many stretches."""
    period, ghosts = space.strides[0], skipped[1] * space.strides[1]
    halos = _halos(stages, period)
    # Ends are rounded up to blocks as the strip moves from plane to plane.
    first, last = (ghosts - BLOCK, period - ghosts) if ghosts > BLOCK else (0, period)
    most = (last - first) // max(2 * _run_up(halos), _NARROWEST_STRIP)
    crosses = any(_split(shift, period)[0] for stage in stages for _, shift in stage.reads)
    if not crosses or most < min(threads, rivals):
        return None
    wanted = (last - first) // max(_STRIP, _RUN_UPS_A_STRIP * _run_up(halos))
    count = min(rounded_up(max(wanted, 1), threads), most)
    edges = [first + (last - first) * band // count for band in range(count + 1)]
    # The plane past the last is for the seam that lies between planes.
    low, high = (skipped[0] - (first == 0), -skipped[0]) if skipped[0] else (0, 1)
    return Bands(period, edges, range(low, space.padded[0] + high), halos)


def _split(shift: int, period: int) -> tuple[int, int]:
    """Into whole planes, and floats within a plane."""
    planes = round(shift / period) if period else 0
    return planes, shift - planes * period


def _halos(stages: list[Stage], period: int) -> dict[Stage, Halo]:
    maker = {one: stage for stage in stages for one in stage.writes}
    halos = dict.fromkeys(stages, Halo())
    for stage in reversed(stages):
        lag, lead, behind, ahead = halos[stage]
        for one, shift in stage.reads:
            if earlier := maker.get(one):
                planes, floats = _split(shift, period)
                # Blocks fall differently in another plane.
                slack = BLOCK if planes else 0
                ends = (rounded_up(end + slack, BLOCK) for end in (lag - floats, lead + floats))
                needed = *ends, behind - planes, ahead + planes
                halos[earlier] = Halo(*map(max, halos[earlier], needed))
    return halos


def _run_up(halos: dict[Stage, Halo]) -> int:
    """How far before its band the cursor starts."""
    return max(halo.lag + halo.lead for halo in halos.values())


def _span(stages: list[Stage]) -> int:
    nodes = [stage.nodes[0] for stage in stages]
    strides = [stride_of(node) for node in nodes if isinstance(node, Sum) and is_filter(node)]
    row = max((stride for stride in strides if 2 * stride <= _LONGEST_SPAN), default=0)
    return rounded_up(min(max(_ROWS_A_SPAN * row, _SPAN), _LONGEST_SPAN), BLOCK)

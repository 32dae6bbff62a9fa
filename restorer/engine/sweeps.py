"""How a pass is cut into bands, spans and sweeps. None of this changes a bit of the result."""

import math
from typing import NamedTuple

from .graph import Field, Sum
from .layout import BLOCK, LINE, rounded_up
from .schedule import Pass
from .stages import Stage, is_filter
from .sums import stride_of

# Floats that pass through all stages together: small enough to stay in the first-level cache.
_SPAN = 1024
# A filter reads each row once for all the rows of a span, which is worth a longer one.
_ROWS_A_SPAN, _LONGEST_SPAN = 8, 16_384
# Below this, sharing the work costs more than it saves.
_LEAST_WORK_A_BAND = 100_000
_RUN_UPS_A_BAND, _MOST_BANDS_EACH = 4, 4
# A pass over more than this waits on main memory, and gains from fetching ahead.
_FLOATS_IN_CACHE = 6_000_000
# A band is at least twice as long as the two seams that a sweep leaves.
_MOST_STEPS_A_SWEEP, _SKEWS_A_STEP = 8, 4


class Cuts(NamedTuple):
    # Operands times elements, in one step.
    work: int
    # Where the bands meet.
    edges: list[int]
    span: int
    # How far before its band the first stage starts.
    run_up: int
    # The most steps in a sweep, and how far each trails the last.
    depth: int
    skew: int
    # The lines of each stored array that each stage fetches ahead.
    prefetched: int


def cut(fused: Pass, stages: list[Stage], threads: int, alone: bool) -> Cuts:
    space = fused.space
    work = space.length * sum(len(node.inputs) + node.outputs for node in fused.nodes)
    run_up = max(stage.lag + stage.lead for stage in stages)
    count = _band_count(space.length, run_up, work, threads)
    # Nothing reads what a pass that is alone would write to the first axis's ghost cells.
    ghosts = space.ghost[0] * space.strides[0]
    skipped = ghosts if alone else 0
    first, last = skipped // BLOCK, rounded_up(math.prod(space.padded) - skipped, BLOCK) // BLOCK
    edges = [(first + (last - first) * band // count) * BLOCK for band in range(count + 1)]

    reach = max((max(s.lag - at, s.lead + at) for s in stages for _, at in s.reads), default=0)
    # A slab's ghost cells are filled only once it is whole, and a band may end among them.
    skew = rounded_up(max(reach, ghosts) + (space.strides[0] + BLOCK) * any(space.ghost), BLOCK)
    room = (edges[1] - edges[0]) // (_SKEWS_A_STEP * max(skew, BLOCK))
    depth = min(max(room, 1), _MOST_STEPS_A_SWEEP) if alone else 1
    span = _span(stages)
    outgrows_cache = space.length * len(fused.homes) > _FLOATS_IN_CACHE
    prefetched = -(-span // LINE // (len(stages) * depth)) if outgrows_cache else 0
    return Cuts(work, edges, span, run_up, depth, skew, prefetched)


def _span(stages: list[Stage]) -> int:
    nodes = [stage.nodes[0] for stage in stages]
    strides = [stride_of(node) for node in nodes if isinstance(node, Sum) and is_filter(node)]
    wanted = max((_ROWS_A_SPAN * one for one in strides if 2 * one <= _LONGEST_SPAN), default=0)
    return rounded_up(min(max(wanted, _SPAN), _LONGEST_SPAN), BLOCK)


def _band_count(length: int, run_up: int, work: int, threads: int) -> int:
    """With spare bands, a thread that keeps its core takes over from one that has lost it."""
    each = length // (_RUN_UPS_A_BAND * threads * (run_up + 20 * _SPAN))
    wanted = threads * min(max(each, 1), _MOST_BANDS_EACH) if threads > 1 else 1
    return max(min(wanted, work // _LEAST_WORK_A_BAND, length // (run_up + _SPAN)), 1)


def windows(
    stages: list[Stage], history: dict[Field, int], cuts: Cuts
) -> tuple[dict[Field, tuple[int, ...]], int]:
    """Lays out the scratch memory. A window with no history is reused once it has been read."""
    last_reader = {one: stage for stage in stages for one, _ in stage.reads}
    laid_out: dict[Field, tuple[int, ...]] = {}
    free: list[int] = []
    size = 0
    for stage in stages:
        for one in stage.writes:
            if one not in history:
                continue
            capacity = history[one] + max(cuts.span, rounded_up(history[one], cuts.span))
            # The gap keeps equal positions of different windows in different cache sets.
            room = capacity + 5 * LINE
            if history[one]:
                start, spacing, size = size, room, size + room * cuts.depth
            elif free:
                start, spacing = free.pop(), 0
            else:
                start, spacing, size = size, 0, size + room
            laid_out[one] = start, spacing, capacity, history[one], stage.lead
        free += [
            laid_out[one][0]
            for one, reader in last_reader.items()
            if history.get(one) == 0 and reader is stage
        ]
    return laid_out, size

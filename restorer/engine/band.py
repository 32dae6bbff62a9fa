"""The compiled loops that take one band of an array through the stages of a pass.

A band moves through all stages a span at a time, keeping intermediate values in small sliding
windows. It can take several steps in one sweep, each trailing the last by `skew`, so that arrays
too large for the cache are fetched once for all of them. Each further step must leave out another
`skew` at both ends, where it would need the neighbouring band. Those seams are closed afterwards.
"""

from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from .cache import OPTIONS
from .layout import BLOCK, LINE
from .native import call, integers, move_floats, prefetch, record, record_reader, zero_floats

# A stage computes its outputs over its band and its `sweeps.Halo`. `links` points to a
# (slot, offset) pair for each of its operands, of which the last `outputs` are written.
STAGE = record("function settings links operands outputs lag lead behind ahead")
# A window holds `capacity` floats of a slot, and keeps the newest `history` when it slides. Each
# step of a sweep has its own, `spacing` after that of the last.
WINDOW = record("slot start spacing capacity history lead ahead")
# A ring holds a strip of each of `count` planes. The slot is the one `ahead` of the cursor's.
RING = record("slot start spacing room count ahead lag")
# `previous` is where the band before it stops: for the first band, the last.
BAND = record("start stop previous claimed _a _b _c _d")
# A thread's own memory. `bases` holds, for each slot, where its position zero would lie.
DESK = record("scratch bases operands")
# `homes` holds, for even and odd steps, the address of each slot that lives in a buffer.
# A `slab` is the floats that share a place on the first axis, and `ghost` of them wrap round.
PLAN = record(
    "stages stage_count windows window_count rings ring_count bands band_count desks workers "
    "homes home_count slot_count length span run_up depth skew leads prefetched "
    "period first_plane last_plane plane_run_up plane_skew "
    "wrapped wrapped_count slab slabs ghost ny nx gy gx pitch yield_function sleep_function "
    "first_step steps parity _a _b _c _d _e _f _g _h finished current failed"
)
_stage, _window, _ring = map(record_reader, (STAGE, WINDOW, RING))
# Not a literal, for which numba would compile a function anew.
_ONE: Any = np.int64(1)
_STAGE_SIZE, _WINDOW_SIZE, _RING_SIZE = STAGE.itemsize, WINDOW.itemsize, RING.itemsize
_Function = TypeVar("_Function")


def _compiled(function: _Function) -> _Function:
    compiler: Any = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)
    return cast(_Function, compiler(function))


@_compiled
def _homes(plan: Any, step: int) -> Any:
    return integers(plan.homes + 8 * plan.home_count * ((plan.parity + step) & 1))


@_compiled
def _placed(plan: Any, plane: int, position: int) -> Any:
    return (plane * plan.period + position + BLOCK - 1) & -BLOCK


@_compiled
def _run_span(
    plan: Any, desk: Any, start: int, stop: int, plane: int, cursor: int, step: int, level: int
) -> None:
    """The work at the cursor towards `start` to `stop`. `level` counts the sweep's steps."""
    homes, span, operands = _homes(plan, step), plan.span, integers(desk.operands)
    bases = integers(desk.bases + 8 * level * plan.slot_count)
    fresh = cursor <= start - plan.run_up
    for slot in range(plan.home_count if fresh else 0):
        bases[slot] = homes[slot]
    for index in range(plan.ring_count if fresh else 0):
        ring = _ring(plan.rings + index * _RING_SIZE)
        memory = ring.start + level * ring.spacing + (plane + ring.ahead) % ring.count * ring.room
        first = _placed(plan, plane + ring.ahead, start - ring.lag)
        bases[ring.slot] = desk.scratch + 4 * (memory - first)
    for index in range(plan.window_count):
        window = _window(plan.windows + index * _WINDOW_SIZE)
        memory = desk.scratch + 4 * (window.start + level * window.spacing)
        newest = _placed(plan, plane + window.ahead, cursor + window.lead)
        held = (bases[window.slot] + 4 * newest - memory) >> 2
        if fresh or held + span > window.capacity:
            if window.history and not fresh:
                move_floats(memory, memory + 4 * (held - window.history), window.history)
            bases[window.slot] = memory - 4 * (newest - window.history)

    # The first step of the sweep is the one that waits for memory.
    if plan.period and plan.depth > 1:
        fetched = (plane + level * plan.plane_skew + 1) * plan.period + cursor - level * plan.skew
    else:
        fetched = plane * plan.period + cursor + level * plan.skew + span
    fetching = plan.prefetched if cursor + span >= start and plane >= plan.first_plane else 0
    for index in range(plan.stage_count):
        stage = _stage(plan.stages + index * _STAGE_SIZE)
        # Memory is idle while stages compute, so each fetches its share of what comes next.
        share = (level * plan.stage_count + index) * fetching
        for line in range(share, min(share + fetching, span // LINE)):
            for slot in range(plan.home_count):
                prefetch(homes[slot] + 4 * (fetched + line * LINE + integers(plan.leads)[slot]))
        if plane + stage.ahead < plan.first_plane - stage.behind:
            continue
        links = integers(stage.links)
        low = _placed(plan, plane + stage.ahead, max(cursor + stage.lead, start - stage.lag))
        high = _placed(plan, plane + stage.ahead, min(cursor + span, stop) + stage.lead)
        first, last = max(low, 0), min(high, plan.length)
        if low < high and (first > low or last < high):
            for operand in range(stage.operands - stage.outputs, stage.operands):
                if links[2 * operand] >= plan.home_count:
                    zero_floats(bases[links[2 * operand]] + 4 * low, high - low)
        if first < last:
            for operand in range(stage.operands):
                operands[operand] = bases[links[2 * operand]] + 4 * (first + links[2 * operand + 1])
            number = plan.first_step + step
            if not call(
                stage.function, (desk.operands, stage.settings, first, last - first, number)
            ):
                plan.failed = index + 1
                return


@_compiled
def _wrap(address: int, size: int, ghost: int, unit: int) -> None:
    """Fills the ghost cells along one axis, whose cells are `unit` floats long."""
    if ghost:
        move_floats(address, address + 4 * size * unit, ghost * unit)
        move_floats(address + 4 * (size + ghost) * unit, address + 4 * ghost * unit, ghost * unit)


@_compiled
def _wrap_slabs(plan: Any, first: int, last: int, step: int) -> None:
    for index in range(plan.wrapped_count if plan.gx or plan.gy else 0):
        array = _homes(plan, step)[integers(plan.wrapped)[index]]
        for slab in range(first, min(last, plan.slabs + 2 * plan.ghost)):
            address = array + 4 * slab * plan.slab
            for row in range(plan.gy, plan.gy + plan.ny):
                _wrap(address + 4 * row * plan.pitch, plan.nx, plan.gx, _ONE)
            _wrap(address, plan.ny, plan.gy, plan.pitch)


@_compiled
def _sweep_stretch(plan: Any, desk: Any, start: int, stop: int, step: int, steps: int) -> None:
    skew, slab = plan.skew, plan.slab
    for front in range(start - plan.run_up, stop, plan.span):
        for level in range(steps):
            low, high, cursor = start + level * skew, stop - level * skew, front - level * skew
            if cursor + plan.span > low - plan.run_up and not plan.failed:
                _run_span(plan, desk, low, high, plan.first_plane, cursor, step + level, level)
                if plan.wrapped_count:
                    first = max((low + slab - 1) // slab, cursor // slab)
                    _wrap_slabs(plan, first, min(cursor + plan.span, high) // slab, step + level)


@_compiled
def _sweep_strip(plan: Any, desk: Any, start: int, stop: int, step: int, steps: int) -> None:
    first = plan.first_plane - plan.plane_run_up
    for front in range(first, plan.last_plane + (steps - 1) * plan.plane_skew):
        for level in range(steps):
            low, high = start + level * plan.skew, stop - level * plan.skew
            plane = front - level * plan.plane_skew
            if first <= plane < plan.last_plane and not plan.failed:
                for cursor in range(low - plan.run_up, high, plan.span):
                    _run_span(plan, desk, low, high, plane, cursor, step + level, level)


@_compiled
def sweep(plan: Any, desk: Any, start: int, stop: int, step: int, steps: int) -> None:
    if start < stop and plan.period:
        _sweep_strip(plan, desk, start, stop, step, steps)
    elif start < stop:
        _sweep_stretch(plan, desk, start, stop, step, steps)


@_compiled
def _fill(plan: Any, desk: Any, start: int, stop: int, step: int) -> None:
    sweep(plan, desk, start, stop, step, _ONE)
    for edge in (start, stop):
        if not plan.period:
            _wrap_slabs(plan, edge // plan.slab, edge // plan.slab + 1, step)


@_compiled
def close_seam(plan: Any, desk: Any, band: Any, first_step: int, steps: int) -> None:
    """Computes what the sweeps left out before this band's start, and fills its ghost cells."""
    for level in range(steps):
        step, width = first_step + level, level * plan.skew
        if band.previous == band.start:
            _fill(plan, desk, band.start - width, band.start + width, step)
            continue
        if plan.period:
            # One plane's end lies just before the next one's start.
            _fill(plan, desk, band.start - width, band.start + width, step)
            _wrap_slabs(plan, plan.ghost, plan.ghost + plan.slabs, step)
        else:
            _fill(plan, desk, band.start, band.start + width, step)
            _fill(plan, desk, band.previous - width, band.previous, step)
        for index in range(plan.wrapped_count):
            array = _homes(plan, step)[integers(plan.wrapped)[index]]
            _wrap(array, plan.slabs, plan.ghost, plan.slab)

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
from .layout import LINE
from .native import call, integers, move_floats, prefetch, record, record_reader, zero_floats

# A stage computes its outputs from `lag` before a band to `lead` after it. `links` points to a
# (slot, offset) pair for each of its operands, of which the last `outputs` are written.
STAGE = record("function settings links operands outputs lag lead")
# A window holds `capacity` floats of a slot, and keeps the newest `history` when it slides. Each
# step of a sweep has its own, `spacing` after that of the last.
WINDOW = record("slot start spacing capacity history lead")
# `previous` is where the band before it stops: for the first band, the last.
BAND = record("start stop previous scratch bases operands claimed _a")
# `homes` holds, for even and odd steps, the address of each slot that lives in a buffer.
# A `slab` is the floats that share a place on the first axis, and `ghost` of them wrap round.
PLAN = record(
    "stages stage_count windows window_count bands band_count homes home_count "
    "length span run_up depth skew leads prefetched "
    "wrapped wrapped_count slab slabs ghost ny nx gy gx pitch yield_function sleep_function "
    "first_step steps parity _a _b _c _d _e _f _g _h finished current failed"
)
_stage, _window = record_reader(STAGE), record_reader(WINDOW)
# Not a literal, for which numba would compile a function anew.
_ONE: Any = np.int64(1)
_STAGE_SIZE, _WINDOW_SIZE = STAGE.itemsize, WINDOW.itemsize
_Function = TypeVar("_Function")


def _compiled(function: _Function) -> _Function:
    compiler: Any = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)
    return cast(_Function, compiler(function))


@_compiled
def _homes(plan: Any, step: int) -> Any:
    return integers(plan.homes + 8 * plan.home_count * ((plan.parity + step) & 1))


@_compiled
def _run_span(
    plan: Any, band: Any, start: int, stop: int, cursor: int, step: int, level: int
) -> None:
    """The stages' work at `cursor`, towards the values from `start` to `stop`."""
    homes, span, operands = _homes(plan, step), plan.span, integers(band.operands)
    bases = integers(band.bases + 8 * level * (plan.home_count + plan.window_count))
    fresh = cursor <= start - plan.run_up
    for slot in range(plan.home_count if fresh else 0):
        bases[slot] = homes[slot]
    for index in range(plan.window_count):
        window = _window(plan.windows + index * _WINDOW_SIZE)
        memory = band.scratch + 4 * (window.start + level * window.spacing)
        newest = cursor + window.lead
        held = (bases[window.slot] + 4 * newest - memory) >> 2
        if fresh or held + span > window.capacity:
            if window.history and not fresh:
                move_floats(memory, memory + 4 * (held - window.history), window.history)
            bases[window.slot] = memory - 4 * (newest - window.history)

    for index in range(plan.stage_count):
        stage = _stage(plan.stages + index * _STAGE_SIZE)
        # Memory is idle while stages compute, so each fetches its share of the next span.
        share = (level * plan.stage_count + index) * plan.prefetched
        for line in range(share, min(share + plan.prefetched, span // LINE)):
            ahead = cursor + level * plan.skew + span + line * LINE
            for slot in range(plan.home_count):
                prefetch(homes[slot] + 4 * (ahead + integers(plan.leads)[slot]))
        links = integers(stage.links)
        low = max(cursor + stage.lead, start - stage.lag)
        high = min(cursor + span, stop) + stage.lead
        first, last = max(low, 0), min(high, plan.length)
        if low < high and (first > low or last < high):
            for operand in range(stage.operands - stage.outputs, stage.operands):
                zero_floats(bases[links[2 * operand]] + 4 * low, high - low)
        if first < last:
            for operand in range(stage.operands):
                operands[operand] = bases[links[2 * operand]] + 4 * (first + links[2 * operand + 1])
            number = plan.first_step + step
            if not call(
                stage.function, (band.operands, stage.settings, first, last - first, number)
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
def sweep(plan: Any, band: Any, start: int, stop: int, first_step: int, steps: int) -> None:
    skew, slab = plan.skew, plan.slab
    for front in range(start - plan.run_up, stop, plan.span):
        for level in range(steps):
            low, high, cursor = start + level * skew, stop - level * skew, front - level * skew
            if cursor + plan.span > low - plan.run_up and not plan.failed:
                _run_span(plan, band, low, high, cursor, first_step + level, level)
                if plan.wrapped_count:
                    first = max((low + slab - 1) // slab, cursor // slab)
                    last = min(cursor + plan.span, high) // slab
                    _wrap_slabs(plan, first, last, first_step + level)


@_compiled
def _fill(plan: Any, band: Any, start: int, stop: int, step: int) -> None:
    if start < stop:
        sweep(plan, band, start, stop, step, _ONE)
    for edge in (start, stop):
        _wrap_slabs(plan, edge // plan.slab, edge // plan.slab + 1, step)


@_compiled
def close_seam(plan: Any, band: Any, first_step: int, steps: int) -> None:
    """Computes what the sweeps left out before this band's start, and fills its ghost cells."""
    for level in range(steps):
        step, width = first_step + level, level * plan.skew
        if band.previous == band.start:
            _fill(plan, band, band.start - width, band.start + width, step)
            continue
        _fill(plan, band, band.start, band.start + width, step)
        _fill(plan, band, band.previous - width, band.previous, step)
        for index in range(plan.wrapped_count):
            array = _homes(plan, step)[integers(plan.wrapped)[index]]
            _wrap(array, plan.slabs, plan.ghost, plan.slab)

"""The compiled loop that takes many steps of a fused pass, on any number of threads.

A step is cut into bands. Each band moves through all stages a span at a time, keeping
intermediate values in small sliding windows. Threads claim bands as they come free, so one that
starts late or is descheduled holds nobody up for longer than a band.
"""

from typing import Any

import numpy as np
from numba import njit

from .cache import OPTIONS
from .layout import LINE, SPAN
from .native import (
    atomic_add,
    atomic_read,
    atomic_swap_if,
    call,
    integers,
    move_floats,
    prefetch,
    record,
    record_reader,
    zero_floats,
)

# A stage computes its outputs from `lag` before a band to `lead` after it. `links` points to a
# (slot, offset) pair for each of its operands, of which the last `outputs` are written.
STAGE = record("function settings links operands outputs lag lead")
# A window holds `capacity` floats of a slot, and keeps the newest `history` when it slides.
WINDOW = record("slot start capacity history lead")
BAND = record("start stop scratch bases operands claimed _a _b")
# `homes` holds, for even and odd steps, the address of each slot that lives in a buffer.
PLAN = record(
    "stages stage_count windows window_count bands band_count homes slot_count length run_up "
    "leads prefetched wrapped wrapped_count nz ny nx gz gy gx rows pitch "
    "yield_function sleep_function "
    "first_step steps parity _a _b _c _d _e _f _g _h finished current failed"
)
_stage, _window, _band, _plan = map(record_reader, (STAGE, WINDOW, BAND, PLAN))
_STAGE_SIZE, _WINDOW_SIZE, _BAND_SIZE = STAGE.itemsize, WINDOW.itemsize, BAND.itemsize
_CLAIMED, _FINISHED, _CURRENT = (
    8 * (table.names or ()).index(name)
    for table, name in ((BAND, "claimed"), (PLAN, "finished"), (PLAN, "current"))
)
_SPINS_BEFORE_YIELDING = 20_000
_SPINS_BEFORE_SLEEPING = _SPINS_BEFORE_YIELDING + 400
_NAP_MICROSECONDS = 30


def _run_band(plan: Any, band: Any, homes: Any, step: int) -> None:
    bases, operands = integers(band.bases), integers(band.operands)
    for slot in range(plan.slot_count):
        bases[slot] = homes[slot]
    begin = band.start - plan.run_up
    for cursor in range(begin, band.stop, SPAN):
        for index in range(plan.window_count):
            window = _window(plan.windows + index * _WINDOW_SIZE)
            memory = band.scratch + 4 * window.start
            newest = cursor + window.lead
            held = (bases[window.slot] + 4 * newest - memory) >> 2
            if cursor == begin or held + SPAN > window.capacity:
                if cursor != begin and window.history:
                    move_floats(memory, memory + 4 * (held - window.history), window.history)
                bases[window.slot] = memory - 4 * (newest - window.history)

        for index in range(plan.stage_count):
            stage = _stage(plan.stages + index * _STAGE_SIZE)
            # Memory is idle while stages compute, so each fetches its share of the next span.
            first = index * plan.prefetched
            for line in range(first, min(first + plan.prefetched, SPAN // LINE)):
                ahead = cursor + SPAN + line * LINE
                for slot in range(plan.slot_count):
                    prefetch(homes[slot] + 4 * (ahead + integers(plan.leads)[slot]))
            links = integers(stage.links)
            start = max(cursor + stage.lead, band.start - stage.lag)
            stop = min(cursor + SPAN, band.stop) + stage.lead
            first, last = max(start, 0), min(stop, plan.length)
            if start < stop and (first > start or last < stop):
                for operand in range(stage.operands - stage.outputs, stage.operands):
                    zero_floats(bases[links[2 * operand]] + 4 * start, stop - start)
            if first < last:
                for operand in range(stage.operands):
                    place = first + links[2 * operand + 1]
                    operands[operand] = bases[links[2 * operand]] + 4 * place
                if not call(
                    stage.function, (band.operands, stage.settings, first, last - first, step)
                ):
                    plan.failed = index + 1
                    return


def _wrap(address: int, lines: int, spacing: int, size: int, ghost: int, unit: int) -> None:
    """Fills the ghost cells along one axis, whose cells are `unit` floats long."""
    for line in range(lines if ghost else 0):
        start = address + 4 * line * spacing
        move_floats(start, start + 4 * size * unit, ghost * unit)
        move_floats(start + 4 * (size + ghost) * unit, start + 4 * ghost * unit, ghost * unit)


_compiled: Any = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)
_compiled_band, _compiled_wrap = _compiled(_run_band), _compiled(_wrap)


def run_steps(address: int, worker: int) -> int:
    plan = _plan(address)
    while True:
        current = atomic_read(address + _CURRENT)
        if current >= plan.steps:
            return 1
        homes = integers(plan.homes + 8 * plan.slot_count * ((plan.parity + current) & 1))
        for turn in range(plan.band_count):
            band = plan.bands + (worker + turn) % plan.band_count * _BAND_SIZE
            if not atomic_swap_if(band + _CLAIMED, current, current + 1):
                continue
            _compiled_band(plan, _band(band), homes, plan.first_step + current)
            if atomic_add(address + _FINISHED, 1) + 1 == (current + 1) * plan.band_count:
                planes, plane = plan.nz + 2 * plan.gz, plan.rows * plan.pitch
                for index in range(plan.wrapped_count):
                    array = homes[integers(plan.wrapped)[index]]
                    _compiled_wrap(
                        array, planes * plan.rows, plan.pitch, plan.nx, plan.gx, np.int64(1)
                    )
                    _compiled_wrap(array, planes, plane, plan.ny, plan.gy, plan.pitch)
                    _compiled_wrap(array, np.int64(1), plane, plan.nz, plan.gz, plane)
                atomic_add(address + _CURRENT, plan.steps if plan.failed else 1)
                break
        spins = 0
        while atomic_read(address + _CURRENT) == current:
            spins += 1
            if spins > _SPINS_BEFORE_SLEEPING:
                # The other thread has lost its core, and the system moves it only to an idle one.
                call(plan.sleep_function, (np.int64(_NAP_MICROSECONDS),))
            elif spins > _SPINS_BEFORE_YIELDING:
                call(plan.yield_function, (address,))

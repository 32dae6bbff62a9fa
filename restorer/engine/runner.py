"""The compiled loop that takes many steps of a fused pass, on any number of threads.

Threads claim bands as they come free, so one that starts late or is descheduled holds nobody up
for longer than a band.
"""

import numpy as np

from .band import BAND, DESK, PLAN, close_seam, sweep
from .native import atomic_add, atomic_read, atomic_swap_if, call, record_reader

_band, _desk, _plan = map(record_reader, (BAND, DESK, PLAN))
_BAND_SIZE, _DESK_SIZE = BAND.itemsize, DESK.itemsize
_CLAIMED, _FINISHED, _CURRENT = (
    8 * (table.names or ()).index(name)
    for table, name in ((BAND, "claimed"), (PLAN, "finished"), (PLAN, "current"))
)
_SPINS_BEFORE_YIELDING = 20_000
_SPINS_BEFORE_SLEEPING = _SPINS_BEFORE_YIELDING + 400
_NAP_MICROSECONDS = 30


def run_steps(address: int, worker: int) -> int:
    """Rounds alternate: in even ones all bands are swept, and in odd ones their seams closed."""
    plan = _plan(address)
    count, desk = plan.band_count, _desk(plan.desks + worker * _DESK_SIZE)
    while True:
        current = atomic_read(address + _CURRENT)
        step = (current >> 1) * plan.depth
        steps = min(plan.depth, plan.steps - step)
        if steps <= 0:
            return 1
        # After a single step, seams hold only ghost cells, which are not worth a round.
        following = current + (2 if steps == 1 else 1)
        for turn in range(count):
            band = plan.bands + (worker * count // plan.workers + turn) % count * _BAND_SIZE
            if not atomic_swap_if(band + _CLAIMED, current, following):
                continue
            if current & 1:
                close_seam(plan, desk, _band(band), step, steps)
            else:
                sweep(plan, desk, _band(band).start, _band(band).stop, step, steps)
            if atomic_add(address + _FINISHED, 1) + 1 == count:
                # The first band's comes last, as it copies from the others.
                for index in range(count - 1 if steps == 1 and plan.wrapped_count else -1, -1, -1):
                    close_seam(plan, desk, _band(plan.bands + index * _BAND_SIZE), step, steps)
                atomic_add(address + _FINISHED, -count)
                skipped = 2 * plan.steps if plan.failed else 0
                atomic_add(address + _CURRENT, following - current + skipped)
                break
        spins = 0
        while atomic_read(address + _CURRENT) == current:
            spins += 1
            if spins > _SPINS_BEFORE_SLEEPING:
                # The other thread has lost its core, and the system moves it only to an idle one.
                call(plan.sleep_function, (np.int64(_NAP_MICROSECONDS),))
            elif spins > _SPINS_BEFORE_YIELDING:
                call(plan.yield_function, (address,))

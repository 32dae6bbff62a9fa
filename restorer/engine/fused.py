"""Writes a scheduled pass into the tables that the compiled runner reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.errors import PluginError
from restorer.model.plugin import Plugin

from .band import BAND, PLAN, STAGE, WINDOW
from .cache import builtin
from .graph import Field, Map, Stored
from .kernels import Kernel, kernel_of, mapping
from .layout import LINE, aligned_zeros
from .runner import run_steps
from .schedule import Pass
from .stages import Stage, histories, staged
from .sweeps import cut, windows
from .threads import together, waiting_functions

# Below this, sharing the work costs more than it saves.
_LEAST_WORK_A_CALL = 6_000_000


class FusedPass:
    def __init__(self, fused: Pass, threads: int, alone: bool) -> None:
        """A pass that is `alone` in its step has no later one reading its ghost cells."""
        space = fused.space
        self._stages = stages = staged(fused, lambda node: mapping(node)[0].vectorises)
        self._threads = threads
        self._homes = list(fused.homes.values())
        self._alive: list[object] = []
        self._run = builtin(run_steps).call

        cuts = cut(fused, stages, threads, alone)
        self._work = cuts.work
        history = histories(stages, fused)
        slots = {one: slot for slot, one in enumerate([*fused.homes, *history])}
        table = np.array(
            [self._stage(s, kernel_of(s, fused.homes, cuts.span), slots) for s in stages],
            STAGE,
        )
        laid_out, scratch = windows(stages, history, cuts)
        self._bands = np.zeros(len(cuts.edges) - 1, BAND)
        self._bands["start"], self._bands["stop"] = cuts.edges[:-1], cuts.edges[1:]
        self._bands["previous"] = [cuts.edges[-1], *cuts.edges[1:-1]]
        for band in self._bands:
            band["scratch"] = self._address(aligned_zeros(scratch))
            band["bases"] = self._address(aligned_zeros(cuts.depth * len(slots) + LINE, np.int64))
            band["operands"] = self._address(aligned_zeros(max(table["operands"]) + LINE, np.int64))

        self._addresses = np.zeros((2, len(self._homes)), np.int64)
        wrapped = [
            slots[one] for one, home in fused.homes.items() if home.next and any(space.ghost)
        ]
        ny, nx = (1, 1, *space.shape[1:])[-2:]
        gy, gx = (0, 0, *space.ghost[1:])[-2:]
        self._plan = filled_record(
            PLAN,
            stages=self._address(table),
            stage_count=len(stages),
            windows=self._address(np.array([(slots[f], *w) for f, w in laid_out.items()], WINDOW)),
            window_count=len(laid_out),
            bands=self._address(self._bands),
            band_count=len(self._bands),
            homes=self._address(self._addresses),
            home_count=len(self._homes),
            length=space.length,
            span=cuts.span,
            run_up=cuts.run_up,
            depth=cuts.depth,
            skew=cuts.skew,
            leads=self._address(np.array(_leads(stages, fused), np.int64)),
            prefetched=cuts.prefetched,
            wrapped=self._address(np.array(wrapped, np.int64)),
            wrapped_count=len(wrapped),
            slab=space.strides[0],
            slabs=space.shape[0],
            ghost=space.ghost[0],
            ny=ny,
            nx=nx,
            gy=gy,
            gx=gx,
            pitch=space.padded[-1],
            yield_function=waiting_functions()[0],
            sleep_function=waiting_functions()[1],
        )
        self._plan_address = self._plan.ctypes.data
        self._words = self._plan.view(np.int64)
        self._claims = self._bands["claimed"]

    def locate(self, stepped: Sequence[Stored]) -> None:
        """Notes where the stored arrays are now. Stepped ones swap buffers on every step."""
        for slot, home in enumerate(self._homes):
            now = home.stored.buffer
            then = home.stored.spare if home.stored in stepped and home.stored.spare else now
            even, odd = (then, now) if home.next else (now, then)
            self._addresses[:, slot] = even.addresses[home.component], odd.addresses[home.component]

    def run(self, first_step: int, steps: int, parity: int) -> None:
        self._words[_FIRST_STEP:] = 0
        self._words[_FIRST_STEP : _FIRST_STEP + 3] = first_step, steps, parity
        self._claims[...] = 0
        if len(self._bands) > 1 and self._work * steps >= _LEAST_WORK_A_CALL:
            workers = min(self._threads, len(self._bands))
            apart = len(self._bands) // workers
            together(lambda worker: self._run(self._plan_address, worker * apart), workers)
        else:
            self._run(self._plan_address, 0)
        if failed := self._words[-1]:
            (node,) = self._stages[failed - 1].nodes
            assert isinstance(node, Map)
            names = [f"{a.kind} {a.name!r}" for a in node.arguments if isinstance(a, Plugin)]
            culprit = names[0] if names else f"function {node.function.__name__!r}"
            raise PluginError(f"The {culprit} raised an exception while running.")

    def _address(self, array: Array) -> int:
        self._alive.append(array)
        return array.ctypes.data

    def _stage(self, stage: Stage, kernel: Kernel, slots: dict[Field, int]) -> tuple[int, ...]:
        self._alive.append(kernel)
        links = [(slots[one], shift) for one, shift in kernel.reads]
        links += [(slots[one], 0) for one in stage.writes]
        return (
            kernel.function.address,
            kernel.settings.ctypes.data,
            self._address(np.array(links, np.int64)),
            len(links),
            len(stage.writes),
            stage.lag,
            stage.lead,
        )


_FIRST_STEP = (PLAN.names or ()).index("first_step")


def filled_record(dtype: np.dtype[Any], **values: int) -> Array:
    return np.array([tuple(values.get(name, 0) for name in dtype.names or ())], dtype)


def _leads(stages: list[Stage], fused: Pass) -> list[int]:
    """How far ahead of the cursor each stored field is first touched."""
    leads = dict.fromkeys(fused.homes, 0)
    for stage in stages:
        for one, shift in stage.reads:
            if one in leads:
                leads[one] = max(leads[one], stage.lead + shift)
    return list(leads.values())

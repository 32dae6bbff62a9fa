"""Writes a scheduled pass into the tables that the compiled runner reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from restorer.model.arrays import Array, Shape
from restorer.model.errors import PluginError
from restorer.model.plugin import Plugin

from .band import BAND, DESK, PLAN, RING, STAGE, WINDOW
from .cache import builtin
from .graph import Map, Stored
from .kernels import Kernel, kernel_of, mapping
from .layout import LINE, aligned_zeros
from .runner import run_steps
from .schedule import Pass
from .scratch import Scratch
from .stages import Stage, staged
from .sweeps import Bands, cut
from .threads import together, waiting_functions

# Below this, sharing the work costs more than it saves.
_LEAST_WORK_A_CALL = 6_000_000


class FusedPass:
    def __init__(self, fused: Pass, threads: int, alone: bool) -> None:
        """A pass that is `alone` in its step has no later one reading its ghost cells."""
        space = fused.space
        self._stages = stages = staged(fused, lambda node: mapping(node)[0].vectorises)
        self._homes = list(fused.homes.values())
        self._alive: list[object] = []
        self._run = builtin(run_steps).call

        cuts = cut(fused, stages, threads, alone)
        self._work = cuts.work
        bands, scratch = cuts.bands, Scratch(fused, stages, cuts)
        kernels = {stage: kernel_of(stage, fused.homes, cuts.span) for stage in stages}
        table = np.array([self._stage(*pair, bands, scratch) for pair in kernels.items()], STAGE)
        self._bands = np.zeros(len(bands.edges) - 1, BAND)
        self._bands["start"], self._bands["stop"] = bands.edges[:-1], bands.edges[1:]
        self._bands["previous"] = [bands.edges[-1], *bands.edges[1:-1]]
        # Each thread has its own memory, whichever band it takes.
        self._workers = min(threads, len(self._bands))
        bases, operands = cuts.depth * scratch.slot_count, max(table["operands"])
        desks = [
            (
                self._address(aligned_zeros(scratch.size)),
                self._address(aligned_zeros(bases + LINE, np.int64)),
                self._address(aligned_zeros(operands + LINE, np.int64)),
            )
            for _ in range(self._workers)
        ]

        self._addresses = np.zeros((2, len(self._homes)), np.int64)
        wrapped = [slot for slot, home in enumerate(self._homes) if home.next and any(space.ghost)]
        ny, nx = (1, 1, *space.shape[1:])[-2:]
        gy, gx = (0, 0, *space.ghost[1:])[-2:]
        self._plan = filled_record(
            PLAN,
            stages=self._address(table),
            stage_count=len(stages),
            windows=self._address(np.array(scratch.windows, WINDOW)),
            window_count=len(scratch.windows),
            rings=self._address(np.array(scratch.rings, RING)),
            ring_count=len(scratch.rings),
            slot_count=scratch.slot_count,
            desks=self._address(np.array(desks, DESK)),
            workers=self._workers,
            bands=self._address(self._bands),
            band_count=len(self._bands),
            homes=self._address(self._addresses),
            home_count=len(self._homes),
            length=space.length,
            span=cuts.span,
            run_up=bands.run_up,
            period=bands.period,
            first_plane=bands.planes.start,
            last_plane=bands.planes.stop,
            plane_run_up=max(halo.behind + halo.ahead for halo in bands.halos.values()),
            plane_skew=cuts.plane_skew,
            depth=cuts.depth,
            skew=cuts.skew,
            leads=self._address(np.array(_leads(bands, fused), np.int64)),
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
        if self._workers > 1 and self._work * steps >= _LEAST_WORK_A_CALL:
            together(lambda worker: self._run(self._plan_address, worker), self._workers)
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

    def _stage(self, stage: Stage, kernel: Kernel, bands: Bands, scratch: Scratch) -> Shape:
        self._alive.append(kernel)
        operands = [*kernel.reads, *((one, 0) for one in stage.writes)]
        links = [(scratch.slot(stage, one, shift), shift) for one, shift in operands]
        return (
            kernel.function.address,
            kernel.settings.ctypes.data,
            self._address(np.array(links, np.int64)),
            len(links),
            len(stage.writes),
            *bands.halos[stage],
        )


_FIRST_STEP = (PLAN.names or ()).index("first_step")


def filled_record(dtype: np.dtype[Any], **values: int) -> Array:
    return np.array([tuple(values.get(name, 0) for name in dtype.names or ())], dtype)


def _leads(bands: Bands, fused: Pass) -> list[int]:
    """How far ahead of the cursor each stored field is first touched."""
    leads = dict.fromkeys(fused.homes, 0)
    for stage, halo in bands.halos.items():
        for one, shift in stage.reads:
            if one in leads:
                leads[one] = max(leads[one], halo.ahead * bands.period + halo.lead + shift)
    return list(leads.values())

"""Writes a scheduled pass into the tables that the compiled runner reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.errors import PluginError
from restorer.model.plugin import Plugin

from . import runner, sums
from .cache import Native, builtin
from .graph import STEP, Field, Lazy, Map, Node, Normal, Stored, Sum
from .layout import BLOCK, LINE, SPAN, aligned_zeros, rounded_up
from .methods import form_of, numbers_of
from .random import normal_stage
from .scalar import stage_of
from .schedule import Home, Pass, reads
from .threads import together, waiting_functions

# Below these, sharing the work costs more than it saves. Work is in operands times elements.
_LEAST_WORK_A_BAND = 100_000
_LEAST_WORK_A_CALL = 6_000_000
_RUN_UPS_A_BAND, _MOST_BANDS_EACH = 4, 4
# A pass over more than this waits on main memory, and gains from fetching ahead.
_FLOATS_IN_CACHE = 6_000_000


class FusedPass:
    def __init__(self, fused: Pass, threads: int, alone: bool) -> None:
        """A pass that is `alone` in its step has no later one reading its ghost cells."""
        self._space = space = fused.space
        self._nodes = fused.nodes
        self._threads = threads
        self._homes = list(fused.homes.values())
        self._alive: list[object] = []
        self._run = builtin(runner.run_steps).call

        slots = {one: slot for slot, one in enumerate([*fused.homes, *fused.history])}
        stages = [self._stage(node, fused, slots) for node in fused.nodes]
        windows, scratch = _windows(fused, slots)
        operands = [len(node.inputs) + node.outputs for node in fused.nodes]
        self._work = space.length * sum(operands)
        run_up = max(fused.lag[node] + fused.lead[node] for node in fused.nodes)
        count = _band_count(space.length, run_up, self._work, threads)
        skipped = space.ghost[0] * space.strides[0] // BLOCK * alone
        last = space.length // BLOCK - max(skipped - 1, 0)
        edges = np.linspace(skipped, last, count + 1).astype(int) * BLOCK
        self._bands = np.zeros(len(edges) - 1, runner.BAND)
        self._bands["start"], self._bands["stop"] = edges[:-1], edges[1:]
        for band in self._bands:
            band["scratch"] = self._address(aligned_zeros(scratch))
            band["bases"] = self._address(aligned_zeros(len(slots) + LINE, np.int64))
            band["operands"] = self._address(aligned_zeros(max(operands) + LINE, np.int64))

        self._addresses = np.zeros((2, len(self._homes)), np.int64)
        wrapped = [
            slots[one] for one, home in fused.homes.items() if home.next and any(space.ghost)
        ]
        outgrows_cache = space.length * len(self._homes) > _FLOATS_IN_CACHE
        (nz, ny, nx), (gz, gy, gx), (_, rows, pitch) = space.volume
        self._plan = filled_record(
            runner.PLAN,
            stages=self._address(np.array(stages, runner.STAGE)),
            stage_count=len(stages),
            windows=self._address(np.array(windows, runner.WINDOW)),
            window_count=len(windows),
            bands=self._address(self._bands),
            band_count=len(self._bands),
            homes=self._address(self._addresses),
            slot_count=len(self._homes),
            length=space.length,
            run_up=run_up,
            leads=self._address(np.array(_leads(fused), np.int64)),
            prefetched=-(-SPAN // LINE // len(stages)) if outgrows_cache else 0,
            wrapped=self._address(np.array(wrapped, np.int64)),
            wrapped_count=len(wrapped),
            nz=nz,
            ny=ny,
            nx=nx,
            gz=gz,
            gy=gy,
            gx=gx,
            rows=rows,
            pitch=pitch,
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
            node = self._nodes[failed - 1]
            assert isinstance(node, Map)
            names = [f"{a.kind} {a.name!r}" for a in node.arguments if isinstance(a, Plugin)]
            culprit = names[0] if names else f"function {node.function.__name__!r}"
            raise PluginError(f"The {culprit} raised an exception while running.")

    def _address(self, array: Array) -> int:
        self._alive.append(array)
        return array.ctypes.data

    def _stage(self, node: Node, fused: Pass, slots: dict[Field, int]) -> tuple[int, ...]:
        outputs = Lazy.of(node).fields
        shifts = [0] * len(node.inputs)
        if isinstance(node, Sum):
            function, settings, shifts = builtin(sums.sum_stage), self._sum(node), node.shifts
        elif isinstance(node, Normal):
            function, settings = builtin(normal_stage), np.array([node.seed, node.stream], np.int64)
        else:
            assert isinstance(node, Map)
            function, settings = _mapping(node, outputs, fused.homes)
        links = [(slots[one], shift) for one, shift in zip(node.inputs, shifts, strict=True)]
        links += [(slots[one], 0) for one in outputs]
        return (
            function.address,
            self._address(settings),
            self._address(np.array(links, np.int64)),
            len(links),
            len(outputs),
            fused.lag[node],
            fused.lead[node],
        )

    def _sum(self, node: Sum) -> Array:
        weights = self._address(np.array(node.weights, np.float32))
        if node.box is None:
            return filled_record(sums.SETTINGS, terms=len(node.weights), weights=weights)
        planes, rows, columns = ((0, 1),) * (3 - len(node.box)) + node.box
        padded = self._space.volume[2]
        return filled_record(
            sums.SETTINGS,
            terms=len(node.weights),
            weights=weights,
            mask=self._address(self._space.column_mask(columns)),
            pitch=padded[2],
            rows=padded[1],
            first_row=rows[0],
            last_row=rows[1],
            first_plane=planes[0],
            last_plane=planes[1],
        )


_FIRST_STEP = (runner.PLAN.names or ()).index("first_step")


def filled_record(dtype: np.dtype[Any], **values: int) -> Array:
    return np.array([tuple(values.get(name, 0) for name in dtype.names or ())], dtype)


def _mapping(node: Map, outputs: Sequence[Field], homes: dict[Field, Home]) -> tuple[Native, Array]:
    forms: list[Any] = []
    numbers: list[float] = []
    for argument in node.arguments:
        if isinstance(argument, Lazy):
            forms.append("array")
        elif isinstance(argument, list):
            forms.append(len(argument))
        elif argument is STEP:
            forms.append("step")
        elif isinstance(argument, Plugin):
            forms.append(form_of(argument))
            numbers += numbers_of(argument)
        elif isinstance(argument, np.ndarray):
            assert argument.dtype == np.float32 and argument.flags.c_contiguous
            forms.append("address")
            numbers.append(argument.ctypes.data)
        else:
            forms.append("float64" if isinstance(argument, np.float64) else "float32")
            numbers.append(float(argument))
    read = [homes.get(one) for one in node.inputs]
    overwritten = tuple(
        read.index(homes[one]) if one in homes and homes[one] in read else None for one in outputs
    )
    return stage_of(node.function, tuple(forms), overwritten), np.array(numbers, np.float64)


def _band_count(length: int, run_up: int, work: int, threads: int) -> int:
    """With spare bands, a thread that keeps its core takes over from one that has lost it."""
    each = np.clip(
        length // (_RUN_UPS_A_BAND * threads * (run_up + 20 * SPAN)), 1, _MOST_BANDS_EACH
    )
    wanted = threads * int(each) if threads > 1 else 1
    return max(min(wanted, work // _LEAST_WORK_A_BAND, length // (run_up + SPAN)), 1)


def _leads(fused: Pass) -> list[int]:
    """How far ahead of the cursor each stored field is first touched."""
    leads = dict.fromkeys(fused.homes, 0)
    for node in fused.nodes:
        for one, shift in reads(node):
            if one in leads:
                leads[one] = max(leads[one], fused.lead[node] + shift)
    return list(leads.values())


def _windows(fused: Pass, slots: dict[Field, int]) -> tuple[list[tuple[int, ...]], int]:
    """Lays out the scratch memory. A window with no history is reused once it has been read."""
    last_reader = {one: node for node in fused.nodes for one in node.inputs}
    windows: list[tuple[int, ...]] = []
    free: list[int] = []
    starts: dict[Field, int] = {}
    size = 0
    for node in fused.nodes:
        for one in Lazy.of(node).fields:
            if one not in fused.history:
                continue
            history = fused.history[one]
            capacity = history + max(SPAN, rounded_up(history, SPAN))
            if history == 0 and free:
                starts[one] = free.pop()
            else:
                # The gap keeps equal positions of different windows in different cache sets.
                starts[one], size = size, size + capacity + 5 * LINE
            windows.append((slots[one], starts[one], capacity, history, fused.lead[node]))
        free += [
            starts[one]
            for one in dict.fromkeys(node.inputs)
            if fused.history.get(one) == 0 and last_reader[one] is node
        ]
    return windows, size

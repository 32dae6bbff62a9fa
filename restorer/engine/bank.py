"""The prior term of a filter bank, whose coefficients are too many to store at every step."""

from collections.abc import Callable

import numpy as np

from restorer.model.arrays import Array
from restorer.model.filter_bank import FULL_GAIN, MARGIN, Family, FilterBank, Knee
from restorer.model.problem import Problem

from .bank_kernel import LEVEL, PLAN, ROWS, join_bands, run_band
from .fused import filled_record
from .graph import Lazy, call
from .layout import LINE, aligned_zeros, rounded_up
from .prior import Prior, Smoothed
from .products import RUN, compiled, packed
from .threads import together
from .workspace import Workspace

_LEAST_PIXELS_A_THREAD = 8000


class BankPrior(Prior):
    def __init__(self, problem: Problem, workspace: Workspace, threads: int) -> None:
        super().__init__(problem, workspace)
        bank, penalty = problem.transform.linear, problem.penalties[0]
        assert isinstance(bank, FilterBank) and isinstance(penalty, Knee)
        self._height = problem.weight * (penalty.knee / penalty.unit) ** 2
        steepness = workspace.scale / penalty.knee
        emphasis = workspace.emphasis
        families = bank.families if emphasis is None else bank.weakened(emphasis.values[0])
        self._plans = [
            _Plan(bank, family, steepness, self._height, penalty.tail) for family in families
        ]
        height, width = bank.shape
        self._tops = range(0, height, ROWS)
        workers = min(threads, len(self._tops), 1 + height * width // _LEAST_PIXELS_A_THREAD)
        size = max(plan.scratch for plan in self._plans)
        self._scratch = [aligned_zeros(size) for _ in range(workers)]
        slab = (ROWS + 2 * MARGIN) * width
        self._slabs = np.empty((len(self._tops), slab), np.float32)

    @staticmethod
    def suits(problem: Problem) -> bool:
        return isinstance(problem.transform.linear, FilterBank) and all(
            isinstance(penalty, Knee) and penalty is problem.penalties[0]
            for penalty in problem.penalties
        )

    def gradient(self, x: Lazy) -> Lazy:
        return call(self._gradient, x)

    def smoothed(self, smoothing: float) -> Smoothed:
        return Smoothed(self.gradient, self.lipschitz, None)

    def costs(self, x: Lazy) -> Lazy:
        return call(lambda values: np.array(self._cost(values) / values.size), x)

    def _gradient(self, x: Array) -> Array:
        gradient = np.zeros(x.shape, np.float32)
        slabs, stride = self._slabs.ctypes.data, self._slabs.strides[0]
        for plan in self._plans:
            self._each_band(plan, x, lambda band: (slabs + band * stride, 0))
            compiled(join_bands)(plan.address, slabs, gradient.ctypes.data)
        return gradient

    def _cost(self, x: Array) -> float:
        totals = np.zeros((len(self._tops), RUN))
        for plan in self._plans:
            self._each_band(plan, x, lambda band: (0, totals[band].ctypes.data))
        return self._height * float(totals.sum())

    def _each_band(
        self, plan: "_Plan", x: Array, outputs: Callable[[int], tuple[int, int]]
    ) -> None:
        assert x.dtype == np.float32 and (x.strides[2] == 4 or x.shape[2] == 1)
        run, source = compiled(run_band), (x.ctypes.data, *x.strides[:2])
        # Taking the next item of one iterator is atomic, so each band goes to one worker.
        bands = iter(range(len(self._tops)))

        def work(worker: int) -> None:
            scratch = self._scratch[worker].ctypes.data
            for band in bands:
                run(plan.address, self._tops[band], *source, scratch, *outputs(band))

        together(work, len(self._scratch))


class _Plan:
    """One family of a bank, as the kernel reads it."""

    def __init__(
        self, bank: FilterBank, family: Family, steepness: float, height: float, tail: float
    ) -> None:
        self._alive: list[Array] = []
        rows, width = bank.shape
        pitch = rounded_up(width, RUN) + LINE
        # A row to spare at both ends, for the smoothing.
        plane = (ROWS + 2 * MARGIN + 3) * pitch
        groups = sum(map(len, bank.levels))
        filters = rounded_up(max(level.shape[0] * level.shape[1] for level in bank.levels), 4)
        self.scratch = 4 * plane + RUN * (groups + filters)

        levels = []
        for level, taps in enumerate(bank.levels):
            count, members, side, _ = taps.shape
            # Column by column, so that neighbouring stores of the adjoint do not overlap.
            matrix = steepness * taps.astype(float).transpose(1, 0, 3, 2).reshape(-1, side * side)
            steps = (np.arange(side) - side // 2) << level
            shifts = np.pad((steps[:, None] + pitch * steps).ravel(), (0, 5))
            tables = shifts, packed(matrix, 4), packed(height * matrix.T, 5)
            levels.append((count, members, side * side, *map(self._kept, tables)))
        gains = _by_runs(family.gains, groups, width)
        plan = filled_record(
            PLAN,
            height=rows,
            width=width,
            pitch=pitch,
            plane=plane,
            channels=bank.channels,
            mixing=self._kept(np.ascontiguousarray(family.mixing, np.float32)),
            rows=self._kept(bank.mirrors[0]),
            columns=self._kept(bank.mirrors[1]),
            tail=self._kept(np.array([tail], np.float32)),
            levels=self._kept(np.array(levels, LEVEL)),
            level_count=len(levels),
            gains=self._kept(gains),
            gain_pitch=gains.strides[0] if len(gains) > 1 else 0,
            groups=groups,
            places=self._kept(np.arange(filters) * RUN),
        )
        self.address = self._kept(plan)

    def _kept(self, array: Array) -> int:
        self._alive.append(array)
        return array.ctypes.data


def _by_runs(gains: Array | None, groups: int, width: int) -> Array:
    """(rows, runs, groups, pixels), with zeros past the edge. Full gains need only one row."""
    if gains is None:
        gains = np.full((groups, 1, width), FULL_GAIN, np.uint8)
    runs = np.zeros((gains.shape[1], -(-width // RUN), groups, RUN), np.uint8)
    for run, start in enumerate(range(0, width, RUN)):
        runs[:, run, :, : width - start] = gains[:, :, start : start + RUN].swapaxes(0, 1)
    return runs

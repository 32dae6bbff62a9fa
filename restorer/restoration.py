"""A whole restoration: its parts run in turn, as one stream of snapshots."""

import math
import time
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from restorer.engine.threads import thread_count
from restorer.inputs import Parts, load
from restorer.model.arrays import Array
from restorer.model.errors import InputError
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.model.result import Region, Result, Snapshot
from restorer.report import region_table, report, summary
from restorer.run import Run
from restorer.tuning.defaults import with_preset
from restorer.view import View

# Copying for a snapshot may take at most a share this small of the time.
_WORK_FOR_EACH_COPY = 12


class Restoration:
    def __init__(
        self,
        parts: Parts,
        recipe: Recipe,
        threads: int | None = None,
        truth: Any = None,
        regions: Any = None,
        keep_draws: bool = False,
    ) -> None:
        self._parts = parts
        self._recipe = with_preset(recipe)
        self._threads = thread_count(threads)
        self._truth = None if truth is None else np.asarray(load(truth).data)
        self._regions = _named_masks(regions)
        self._keep_draws = keep_draws
        self._began = time.perf_counter()
        # Bound now, so that a wrong call fails where it is made.
        self._first: Run | None = self._run(0)

    def snapshots(self, watch: bool) -> Iterator[Snapshot]:
        done: list[View] = []
        for position in range(len(self._parts.indices)):
            run, self._first = self._first or self._run(position), None
            last, phase, due = None, None, 0.0
            for _ in run:
                now = time.perf_counter()
                if now < due and run.phase == phase:
                    continue
                view = run.view(pictures=watch)
                due = now + (time.perf_counter() - now) * _WORK_FOR_EACH_COPY
                if run.course is None:
                    due = now + 0.05
                yield self._snapshot(run, [*done, view], last)
                last, phase = view, run.phase
            done.append(run.view())
            if position + 1 < len(self._parts.indices):
                done[-1].settle()
            yield self._snapshot(run, list(done), last)

    def _run(self, position: int) -> Run:
        operator = self._recipe.operator
        assert operator is not None
        measurement = self._parts.measurement(self._parts.indices[position], operator)
        if self._truth is not None:
            self._share(self._truth, position, measurement, "truth")
        masks = [
            self._share(m, position, measurement, f"region {n!r}") for n, m in self._regions.items()
        ]
        return Run(
            measurement, self._recipe, self._threads, self._parts.precision, masks, self._keep_draws
        )

    def _share(self, array: Array, position: int, measurement: Measurement, what: str) -> Array:
        linear = measurement.linear
        shape = (linear.channels, *(part.stop - part.start for part in linear.frame))
        return self._parts.part_of(array, position, shape, what)

    def _snapshot(self, run: Run, views: list[View], last: View | None) -> Snapshot:
        view, total = views[-1], len(self._parts.indices)
        change = None
        if last is not None and last.probed is not None and view.probed is not None:
            change = float(np.sqrt(np.mean((view.probed - last.probed) ** 2)))
        seconds = time.perf_counter() - self._began
        phase = run.phase
        if phase == "done" and len(views) < total and run.course is not None:
            phase = run.course.phase
        return Snapshot(
            phase=phase,
            step=view.step,
            progress=(len(views) - 1 + run.progress) / total,
            energy=view.energy,
            change=change,
            converged=view.converged,
            verdict=view.verdict,
            recipe=view.recipe,
            part=len(views) - 1,
            parts=total,
            _array=lambda name: self._assembled(views, name),
            _error=lambda: self._scores(views, len(views) - 1),
            _result=lambda: self._result(views, seconds),
        )

    def _assembled(self, views: list[View], name: str) -> Array | None:
        pieces = [piece for view in views if (piece := getattr(view, name)) is not None]
        return self._parts.assembled(pieces) if pieces else None

    def _scores(self, views: list[View], first: int = 0) -> tuple[float, float] | None:
        if self._truth is None:
            return None
        squares = [
            np.nanmean(
                np.square(
                    view.estimate - self._share(self._truth, n, view.measurement, "truth"),
                    dtype=float,
                )
            )
            for n, view in list(enumerate(views))[first:]
        ]
        error = math.sqrt(np.mean(squares))
        peak = np.nanmax(self._truth).item() - np.nanmin(self._truth).item()
        if self._truth.dtype in (np.uint8, np.uint16):
            peak = np.iinfo(self._truth.dtype).max
        return error, 20 * math.log10(max(peak, 1e-300) / max(error, 1e-300))

    def _result(self, views: list[View], seconds: float) -> Result:
        total = len(self._parts.indices)
        recipe = views[0].recipe if total == 1 else self._recipe
        record = report(list(map(summary, views)), total, recipe, seconds)
        if scores := self._scores(views):
            record["error"], record["psnr"] = scores
        sampled = [view for view in views if view.std is not None]
        columns = zip(*(view.regions() for view in sampled), strict=True)
        regions = {
            name: reduce(add, column) for name, column in zip(self._regions, columns, strict=False)
        }
        if regions:
            record["regions"] = region_table(regions)

        def measure(mask: Array) -> Region:
            (mask,) = _named_masks([mask]).values()
            shares = (
                self._share(mask, n, v.measurement, "the region") for n, v in enumerate(sampled)
            )
            return reduce(add, map(View.region, sampled, shares))

        estimate = self._parts.assembled([view.estimate for view in views])
        keeps = self._keep_draws and sampled
        return Result(
            estimate,
            self._assembled(views, "std"),
            record,
            recipe,
            regions,
            measure if keeps else None,
        )


def _named_masks(regions: Any) -> dict[str | int, Array]:
    if regions is None:
        return {}
    if isinstance(regions, np.ndarray):
        regions = [regions]
    named = regions.items() if isinstance(regions, Mapping) else enumerate(regions)
    masks: dict[str | int, Array] = {name: np.asarray(mask) != 0 for name, mask in named}
    for name, mask in masks.items():
        if not mask.any():
            raise InputError(f"region {name!r} is empty")
    return masks

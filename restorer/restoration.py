"""A whole restoration: its pieces run in turn, as one stream of snapshots."""

import time
from collections.abc import Generator, Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from restorer.engine.regions import bytes_of_draws
from restorer.engine.threads import thread_count
from restorer.inputs import opened
from restorer.model.arrays import Array
from restorer.model.recipe import Recipe
from restorer.model.result import Phase, Result, Snapshot
from restorer.parts import Parts
from restorer.pieces.budget import Budget
from restorer.pieces.choices import Choices
from restorer.pieces.cutting import layout_for
from restorer.pieces.plan import Plan
from restorer.pieces.shelf import Shelf
from restorer.pieces.so_far import SoFar, named_masks
from restorer.run import Run
from restorer.tuning.defaults import with_preset
from restorer.view import View

# Copying for a snapshot may take at most a share this small of the time.
_WORK_FOR_EACH_COPY = 6
_SECONDS_BETWEEN_TUNING_SNAPSHOTS = 0.05
_SECONDS_BETWEEN_LARGE_SNAPSHOTS = 0.04
_MOST_SECONDS_LATE = 0.04
# The energy costs more than the copy, so for larger data only every fourth snapshot has it.
_LARGE = 500_000


class Restoration:
    """`shelf` may hold pieces already, and `shared` has each channel's choices for a series."""

    def __init__(
        self,
        parts: Parts,
        recipe: Recipe,
        threads: int | None = None,
        truth: Any = None,
        regions: Any = None,
        keep_draws: bool = False,
        memory: Budget | int | str | None = None,
        shelf: Shelf | None = None,
        shared: Sequence[Choices] = (),
    ) -> None:
        self._began = time.perf_counter()
        recipe, threads, budget = with_preset(recipe), thread_count(threads), Budget.of(memory)
        self.shelf = shelf = shelf or Shelf(budget.for_results)
        layout, bound = (shelf.layout, None) if shelf.layout else layout_for(parts, recipe, budget)
        shelf.layout = layout
        if truth is not None and not isinstance(truth, np.ndarray):
            truth = opened(truth).data
        self.plan = Plan(parts, recipe, layout, threads, truth, named_masks(regions))
        if shared:
            self.plan.check_shared(shared)
            shelf.choices.update(enumerate(shared))
        self._later_regions, self._room = keep_draws, budget.size - layout.need
        draws = len(parts.indices) * bytes_of_draws(parts.grid(parts.indices[0]).size)
        # Where draws do not fit, a region chosen later has its pieces run again.
        self._keep_draws = keep_draws and layout.count == 1 and draws <= self._room
        self._drawn: dict[int, View] = {}
        self._first: Run | None = None
        # Bound now, so that a wrong call fails where it is made.
        if self.plan.choices_for(0) is None and 0 not in shelf.pieces:
            self._first = self.plan.run(0, None, keep_draws=self._keep_draws, measurement=bound)
        elif layout.surveyed:
            self.plan.check_shapes()

    def snapshots(self, watch: bool) -> Iterator[Snapshot]:
        plan, shelf = self.plan, self.shelf
        self._began -= shelf.seconds
        for number in range(plan.count):
            if number not in shelf.pieces:
                choices = yield from self._choices(number)
                yield from self._piece(number, choices, watch)

    def result(self) -> Result:
        """Of pieces that are all finished. Arrays that wait on the disk stay there."""
        return self._so_far(self.plan.count, None).result(lazy=True)

    def _choices(self, number: int) -> Generator[Snapshot, None, Choices | None]:
        key, known = self.plan.choices_for(number), self.shelf.choices
        if key is None or key in known:
            return None if key is None else known[key]

        def choosing() -> Iterator[None]:
            known[key] = yield from self.plan.choose(key)

        due = 0.0
        for _ in choosing():
            self.shelf.pause(number, None)
            if (now := time.perf_counter()) >= due:
                due = now + _SECONDS_BETWEEN_TUNING_SNAPSHOTS
                yield self._snapshot(number, "tuning", 0.0, None)
        return known[key]

    def _piece(self, number: int, choices: Choices | None, watch: bool) -> Iterator[Snapshot]:
        plan, shelf = self.plan, self.shelf
        is_last = number + 1 == plan.count
        run = self._first or plan.run(number, choices, keep_draws=self._keep_draws)
        self._first = None
        if run is None:
            assert choices is not None
            shelf.put(number, plan.blank(number, choices), is_last)
            yield self._snapshot(number, "done" if is_last else "sampling", 1.0, None)
            return
        shelf.resume(number, run)
        probed, phase, due = None, None, 0.0
        large = run.measurement.data.size > _LARGE
        weighing = cycle([True] + [False] * 3 * large)
        for _ in run:
            shelf.pause(number, run)
            now = time.perf_counter()
            if now < due and run.phase == phase:
                continue
            # The thread's own time: on a busy machine, the clock's would starve the viewer.
            spent = time.thread_time()
            view = run.view(pictures=watch, energy=run.phase != phase or next(weighing))
            # Time by which this pause came late counts towards the next snapshot.
            earned = min(max(due, now - _MOST_SECONDS_LATE), now)
            cost = (time.thread_time() - spent) * _WORK_FOR_EACH_COPY
            due = earned + max(cost, _SECONDS_BETWEEN_LARGE_SNAPSHOTS * large)
            if run.course is None:
                due = now + _SECONDS_BETWEEN_TUNING_SNAPSHOTS
            phase = run.phase
            yield self._snapshot(number, phase, run.progress, view, probed)
            probed = view.probed

        assert run.course is not None
        view, phase = run.view(), "done" if is_last else run.course.phase
        del run
        names = ("estimate", "std", "residual")[: 2 + (watch and not is_last)]
        shelf.put(number, plan.piece(view, number, choices, names), is_last)
        shelf.pause(number, None)
        if self._keep_draws:
            self._drawn[number] = view
        yield self._snapshot(number, phase, 1.0, view, probed)
        if self._keep_draws and not is_last:
            view.settle()

    def _so_far(self, finished: int, present: tuple[int, View] | None) -> SoFar:
        seconds = time.perf_counter() - self._began
        drawn = self._drawn if self._later_regions else None
        return SoFar(self.plan, self.shelf, finished, present, drawn, self._room, seconds)

    def _snapshot(
        self,
        number: int,
        phase: Phase,
        progress: float,
        view: View | None,
        probed: Array | None = None,
    ) -> Snapshot:
        plan, change = self.plan, None
        if view is not None and view.probed is not None and probed is not None:
            change = float(np.sqrt(np.mean((view.probed - probed) ** 2)))
        so_far = self._so_far(number + (progress == 1), (number, view) if view else None)
        step, converged, verdict, recipe = 0, False, View.verdict, plan.recipe
        if view is not None:
            step, converged, verdict, recipe = view.step, view.converged, view.verdict, view.recipe
        if plan.layout.count > 1:
            # Each tile has a seed of its own, and a verdict that says nothing of the others.
            recipe = so_far.recipe(number)
            if phase == "done":
                converged, verdict = (so_far.summary()[key] for key in ("converged", "verdict"))
        return Snapshot(
            phase=phase,
            step=step,
            progress=(number + progress) / plan.count,
            energy=view.energy if view else None,
            change=change,
            converged=converged,
            verdict=verdict,
            recipe=recipe,
            part=number // plan.layout.count,
            parts=len(plan.parts.indices),
            _array=so_far.array,
            _error=so_far.present_scores,
            _result=so_far.result,
            pictured=phase != "tuning" or (view is not None and view.x is not None),
        )

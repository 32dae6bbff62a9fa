"""The way of one measurement: tune, minimise, sample."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from restorer.engine import saving
from restorer.engine.driver import Chain, Course, Descent
from restorer.engine.regions import RegionTracer, spread
from restorer.engine.target import Target
from restorer.engine.walker import Walker
from restorer.model.arrays import Array
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.model.result import Phase
from restorer.recipes import recipe_from, recipe_table
from restorer.tuning.defaults import minimiser
from restorer.tuning.start import convex_start
from restorer.tuning.tune import Tuned, tune
from restorer.view import View

# A chain forgets the last of the minimiser's error during its burn-in.
_START_TOLERANCE = 5e-3
_MOST_STEPS_TO_START = 1000


class Run:
    """Advanced by iterating over it, and looked at through `view`."""

    def __init__(
        self,
        measurement: Measurement,
        recipe: Recipe,
        threads: int,
        precision: Any = np.float64,
        masks: Sequence[Array] = (),
        keep_draws: bool = False,
    ) -> None:
        self.measurement = measurement
        self.recipe = recipe
        self.threads = measurement.linear.threads = threads
        self.precision = precision
        self.masks = masks
        self.tracer = (
            RegionTracer(measurement.linear, masks, keep_draws) if masks or keep_draws else None
        )
        self.tuned: Tuned | None = None
        self.course: Course | None = None
        self.finished = False
        self._saved: tuple[dict[str, Any], Any] | None = None

    def saved(self) -> tuple[dict[str, Any], list[Array]] | None:
        """What `resume` takes: a tree fit for JSON, and arrays. None while tuning."""
        if self.course is None or self.tuned is None:
            return None
        course, arrays = saving.saved(self.course)
        return {
            "recipe": recipe_table(self.recipe),
            "remarks": self.tuned.remarks,
            "own": self.own_course is not None,
            "course": course,
        }, arrays

    def resume(self, tree: dict[str, Any], arrays: Any) -> None:
        """Before the first step: go on from where a run of the same measurement was saved."""
        self.recipe, self._saved = recipe_from(tree["recipe"]), (tree, arrays)

    def __iter__(self) -> Iterator[None]:
        yield
        self.tuned = yield from tune(self.measurement, self.recipe, self.threads)
        if self._saved is not None:
            self.tuned = replace(self.tuned, remarks=self._saved[0]["remarks"])
        recipe = self.recipe = self.tuned.recipe
        sampler = recipe.sampler
        assert sampler is not None
        target = Target(
            self.tuned.problem, recipe.temperature or 1.0, recipe.seed or 0, self.threads
        )
        if sampler.stochastic:
            Walker.vet(sampler, target)
            start = yield from self._start_of_chain(target)
            self.course = Chain(Walker(sampler, target, start), recipe.steps, self.tracer)
            del start
        else:
            start = yield from convex_start(target, minimiser())
            self.course = Descent(Walker(sampler, target, start), recipe.steps)
        yield from self._resumed(self.course).run()
        self.finished = True

    def _start_of_chain(self, target: Target) -> Generator[None, None, Array | None]:
        if self._saved is not None and self._saved[0]["own"]:
            return None
        first = yield from convex_start(target, minimiser())
        self.course = Descent(Walker(minimiser(), target, first), tolerance=_START_TOLERANCE)
        self.course.limit = _MOST_STEPS_TO_START
        yield from self._resumed(self.course).run()
        # The descent's memory goes before the chain's is taken.
        start, self.course = self.course.walker.x, None
        return start

    def _resumed(self, course: Course) -> Course:
        if self._saved is not None:
            saving.resume(course, self._saved[0]["course"], self._saved[1])
            self._saved = None
        return course

    @property
    def phase(self) -> Phase:
        if self.course is None:
            return "tuning"
        return "done" if self.finished else self.course.phase

    @property
    def own_course(self) -> Course | None:
        """The recipe's sampler's, as opposed to the descent that finds a chain its start."""
        return (
            self.course
            if self.course and self.course.walker.sampler is self.recipe.sampler
            else None
        )

    @property
    def progress(self) -> float:
        if self.finished or self.course is None:
            return float(self.finished)
        done = min(self.course.walker.step / max(self.course.expected_steps, 1), 0.99)
        return 0.2 + 0.8 * done if self.own_course else 0.1 + 0.1 * done

    def view(self, pictures: bool = True, energy: bool = True) -> View:
        """The present state, copied."""
        view = View(self.measurement, self.precision, self.recipe, self.tuned)
        if self.course is None:
            if pictures and (trial := Walker.latest(self.measurement.linear)):
                view.units, view.x = trial.target.workspace.units, trial.x.copy()
            return view
        walker, own = self.course.walker, self.own_course
        if own is not None:
            view.step, view.converged, view.verdict = walker.step, own.converged, own.verdict()
            view.diagnostics = own.diagnostics()
        if pictures:
            walker.check()
            view.units = walker.target.workspace.units
            view.x = walker.x.copy()
            view.energy = sum(walker.energies()) if energy else None
            view.probed = walker.probed_estimate(self.course.probes) * view.units[0]
            if walker.moments is not None and walker.moments.count > 0:
                view.sums = walker.moments.frozen()
            if self.tracer is not None:
                view.spreads, view.draws = (
                    list(map(spread, self.tracer.traces)),
                    list(self.tracer.draws),
                )
            view.masks = self.masks
        return view

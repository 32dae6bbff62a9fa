"""Chooses the layout that fits a budget, or refuses the problem before any work is done."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from restorer.files.families import READ_IN_PIECES
from restorer.model.arrays import Shape
from restorer.model.errors import InputError
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.parts import Parts

from .budget import OVERHEAD, Budget
from .demand import LEAST_FOR_A_VALUE, Demand
from .layout import GRAIN, Layout
from .part import LARGE, IndivisibleError, Part

# No model needs more for each value, so a picture that is small at this rate is not examined.
_MOST_FOR_A_VALUE, _UNEXAMINED = 2000, 100_000_000
# With no stated budget, work is tiled from here on, so that what else the machine is doing does
# not change the tiles, and with them the bits.
_USUAL = 2_000_000_000
# Smaller tiles stay in the processor's cache, and are preferred while their margins cost little.
_QUICK_VALUES = 1_300_000
_CHEAP_EFFORT = 1.35
# Results are joined and written in blocks, which take this much.
_TO_WRITE = 70_000_000
# Formats that are decoded and encoded whole take so many times the picture's size.
_COPIES_TO_ENCODE = 4


def layout_for(parts: Parts, recipe: Recipe, budget: Budget) -> tuple[Layout, Measurement | None]:
    """With the first part's measurement, if all of it had to be bound to find out."""
    assert recipe.operator is not None
    scan, first = parts.scan, Part(parts, 0, recipe.operator)
    shape, size = first.grid.shape, first.grid.size
    sides = _asked_sides(recipe, shape)
    held = 0 if scan.format in (None, *READ_IN_PIECES) else scan.data.nbytes
    fixed = OVERHEAD + held
    results = 2 * scan.data.size * np.dtype(parts.precision).itemsize

    def total(work: int, pieces: int) -> int:
        waiting = min(results, budget.for_results) if pieces * len(parts.indices) > 1 else 0
        work = max(work, min(4 * results, _TO_WRITE))
        return max(fixed + work + waiting, OVERHEAD + _COPIES_TO_ENCODE * held)

    whole = first.survey() if size <= LARGE else None
    if whole is not None and sides in (None, shape):
        roomy = total(max(size, whole.unknown.size) * _MOST_FOR_A_VALUE, 1)
        if roomy <= min(budget.size, OVERHEAD + _UNEXAMINED):
            return Layout.whole(shape, roomy), whole

    def refuse(work: int, pieces: int, why: str) -> InputError:
        # A larger budget keeps more results in memory, too.
        return budget.refusal(total(work + work // 10, pieces), why)

    try:
        # Each channel may have a PSF of its own.
        others = (Part(parts, n, recipe.operator) for n in range(1, first.grid.channel_count))
        demands, work = [], 0
        for part in (first, *others):
            survey = whole if part is first and whole is not None else part.survey()
            demands.append(Demand.of(survey, recipe))
            if survey.grid.shape == shape:
                work = max(work, demands[-1].of_whole(survey))
        obstacle = demands[0].obstacle
    except IndivisibleError as error:
        obstacle = str(error)
        work = size * 2 * LEAST_FOR_A_VALUE
        if total(work, 1) <= budget.size:
            whole = parts.measurement(parts.indices[0], recipe.operator)
            work = Demand.of(whole, recipe).of_whole(whole)
    else:
        fixed += 0 if first.observed is None else math.prod(shape)
        work = work or max(demand.of_window(shape) for demand in demands)

    if obstacle is not None:
        if total(work, 1) > budget.size:
            raise refuse(work, 1, f"It cannot be cut into tiles: {obstacle}.")
        if sides not in (None, shape):
            raise InputError(f"tile is given, but this cannot be cut into tiles: {obstacle}")
        return Layout.whole(shape, total(work, 1)), whole

    def work_of(layout: Layout) -> int:
        return max(max(d.of_window(layout.largest), d.tuning) for d in demands)

    def need(layout: Layout) -> int:
        return total(work_of(layout), layout.count)

    margins = tuple(np.max([demand.margins for demand in demands], axis=0).tolist())
    layout = uncut = Layout(shape, sides or shape, margins, demands[0].zoom)
    if sides is None:
        layout = _fitted(uncut, need, budget.size if budget.stated else min(budget.size, _USUAL))
        if layout.effort > _CHEAP_EFFORT or need(layout) > _USUAL:
            layout = _fitted(uncut, need, budget.size)
        if layout.count > 1:
            layout = _quickened(layout, demands[0].channels)
    if need(layout) > budget.size:
        which = "the recipe's" if sides else "the smallest"
        raise refuse(work_of(layout), layout.count, f"That is with {which} tiles.")
    return replace(layout, surveyed=size > LARGE or layout.count > 1, need=need(layout)), whole


def _asked_sides(recipe: Recipe, shape: Shape) -> Shape | None:
    if recipe.tile is None:
        return None
    if len(recipe.tile) not in (1, len(shape)):
        raise InputError(f"tile has {len(recipe.tile)} sides, for {len(shape)} axes")
    grain = GRAIN[len(shape)]
    sides = np.minimum(np.ceil(np.divide(recipe.tile, grain)) * grain, shape)
    return tuple(sides.astype(int).tolist())


def _next(layout: Layout) -> Layout | None:
    """The cut that shrinks the window most for the work that it adds."""

    def worth(finer: Layout) -> float:
        saved = math.log(math.prod(layout.largest) / math.prod(finer.largest))
        return saved / (math.log(finer.effort / layout.effort) + 1e-9)

    return max(layout.finer(), key=worth, default=None)


def _fitted(layout: Layout, need: Callable[[Layout], int], room: int) -> Layout:
    """The first that fits, or else the finest."""
    while need(layout) > room and (finer := _next(layout)):
        layout = finer
    return layout


def _quickened(layout: Layout, channels: int) -> Layout:
    while channels * math.prod(layout.largest) * math.prod(layout.zoom) > _QUICK_VALUES:
        finer = _next(layout)
        if finer is None or finer.effort > _CHEAP_EFFORT:
            break
        layout = finer
    return layout

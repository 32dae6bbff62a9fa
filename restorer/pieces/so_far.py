"""All that a restoration has made by one moment, as arrays, scores and a report."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from restorer.files.lazy import LazyArray, as_data
from restorer.model.arrays import Array
from restorer.model.errors import InputError
from restorer.model.recipe import Recipe
from restorer.model.result import Region, Result
from restorer.recipes import recipe_from
from restorer.report import chosen, over_tiles, region_table, report
from restorer.view import View

from .choices import Choices
from .joining import joined, mapped
from .piece import Piece
from .plan import Plan
from .shelf import Shelf, scratch_home


@dataclass(frozen=True)
class SoFar:
    plan: Plan
    shelf: Shelf
    # The pieces before this one are on the shelf.
    finished: int
    # The piece in hand, by number. It may be the last of the finished ones.
    present: tuple[int, View] | None
    # Views with draws in them. None unless regions may be chosen after the run.
    drawn: Mapping[int, View] | None
    # Bytes to spare.
    room: int
    seconds: float

    def array(self, name: str) -> Array | None:
        """In memory, and in the caller's axes."""
        return self._arranged(self._joined(name))

    def result(self, lazy: bool = False) -> Result:
        """With `lazy`, arrays are put together only as they are sliced."""
        arrays = [self._joined(name) for name in ("estimate", "std")]
        size = sum(array.nbytes for array in arrays if array is not None and self.plan.count > 1)
        if not lazy:
            if size > self.room + self.plan.layout.need // 3:
                arrays = [
                    a if a is None else mapped(LazyArray.of(a), scratch_home()) for a in arrays
                ]
            arrays = [self._arranged(array) for array in arrays]
        estimate, std = arrays
        assert estimate is not None

        parts = len(self.plan.parts.indices)
        one_for_all = parts == 1 or (self.plan.recipe.share_tuning and self.plan.channels == 1)
        recipe = self.recipe(0) if one_for_all else self.plan.recipe
        record = report(self._summaries, parts, recipe, self.seconds)
        if scores := self._scores([piece.errors for piece in self._pieces]):
            record["error"], record["psnr"] = scores
        columns = zip(*(piece.regions for piece in self._pieces if piece.regions), strict=True)
        named = zip(self.plan.regions, columns, strict=False)
        regions = {name: reduce(add, column) for name, column in named}
        if regions:
            record["regions"] = region_table(regions)
        measure = None if self.drawn is None or std is None else self._region
        return Result(estimate, std, record, recipe, regions, measure)

    def recipe(self, number: int) -> Recipe:
        """What repeats the part that this piece belongs to."""
        plan, choices = self.plan, self._choices(number)
        if len(plan.parts.indices) > 1 or plan.layout.count > 1:
            return choices.recipe.replace(tile=plan.recipe.tile) if choices else plan.recipe
        if self.present is not None:
            return self.present[1].recipe
        return recipe_from(self._pieces[0].record["recipe"])

    def summary(self) -> dict[str, Any]:
        """Of the latest part."""
        return self._summaries[-1]

    def present_scores(self) -> tuple[float, float] | None:
        if self.plan.truth is None:
            return None
        first = (len(self._pieces) - 1) // self.plan.layout.count * self.plan.layout.count
        return self._scores([piece.errors for piece in self._pieces[first:]])

    def _choices(self, number: int) -> Choices | None:
        key = self.plan.choices_for(number)
        return None if key is None else self.shelf.choices.get(key)

    @cached_property
    def _pieces(self) -> list[Piece]:
        pieces = [self.shelf.pieces[number] for number in range(self.finished)]
        if self.present is not None and self.present[0] == self.finished:
            number, view = self.present
            pieces.append(self.plan.piece(view, number, self._choices(number)))
        return pieces or [self.plan.unbegun()]

    @cached_property
    def _summaries(self) -> list[dict[str, Any]]:
        records, tiles = [piece.record for piece in self._pieces], self.plan.layout.count
        summaries = []
        for first in range(0, len(records), tiles):
            summary = over_tiles(records[first : first + tiles], tiles)
            if tiles > 1:
                summary |= chosen(self.recipe(first), summary["noise_sigma"])
            summaries.append(summary)
        return summaries

    def _joined(self, name: str) -> Array | None:
        plan, layout = self.plan, self.plan.layout
        latest, view = self.present or (None, None)
        own = None if view is None or latest is None else plan.array(view, latest, name)

        def piece(number: int) -> Array | None:
            if number == latest:
                return own
            if number < self.finished:
                arrays = self.shelf.pieces[number].arrays
                return arrays.get("estimate" if name == "iterate" else name)
            # As before any run's first step, the rest of the present picture shows its data.
            waiting = number // layout.count == self.finished // layout.count
            return plan.unrestored(number) if waiting and name in ("iterate", "estimate") else None

        example = piece(0) if own is None else own
        if example is None and name != "std":
            example = plan.unrestored(0, zoomed=name != "residual")
        if example is None:
            return None
        if plan.count == 1 and own is not None and not any(plan.parts.apart_lengths):
            return plan.parts.channels_last(own)
        zoom = (1,) * len(layout.zoom) if name == "residual" else layout.zoom
        return as_data(joined(plan.parts, layout, piece, example, zoom))

    def _arranged(self, array: Array | None) -> Array | None:
        axis = self.plan.parts.channel_axis
        if array is None:
            return None
        array = np.asanyarray(array)
        return array if axis is None else np.moveaxis(array, -1, axis)

    def _scores(self, errors: list[Any]) -> tuple[float, float] | None:
        truth = self.plan.truth
        if truth is None:
            return None
        squares, counts, lows, highs = zip(*errors, strict=True)
        error = math.sqrt(sum(squares) / max(sum(counts), 1))
        peak = max(highs) - min(lows)
        if truth.dtype in (np.uint8, np.uint16):
            peak = np.iinfo(truth.dtype).max
        return error, 20 * math.log10(max(peak, 1e-300) / max(error, 1e-300))

    def _region(self, mask: Array) -> Region:
        (mask,) = named_masks([mask]).values()
        plan, views = self.plan, dict(self.drawn or {})
        if self.present is not None and self.present[1].draws:
            views.setdefault(*self.present)
        found = []
        for number, piece in enumerate(self._pieces):
            if "std" not in piece.arrays:
                continue
            if (view := views.get(number)) is not None:
                found.append(view.region(plan.mask(mask, number, view.measurement, "the region")))
            elif plan.layout.count == 1 or plan.share(mask, number, None, "the region").any():
                # The same seed gives the same chain, this time with the region followed.
                run = plan.run(number, self._choices(number), {0: mask})
                if run is not None and run.masks[0].any():
                    deque(run, maxlen=0)
                    found += run.view().regions()
        if not found:
            raise InputError("no value in the region has been sampled")
        return reduce(add, found)


def named_masks(regions: Any) -> dict[str | int, Array]:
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

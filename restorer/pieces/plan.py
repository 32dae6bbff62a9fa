"""The pieces of a restoration. Each can be run alone, anywhere, and gives the same bits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.errors import InputError
from restorer.model.pausing import Pausing
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.parts import Parts
from restorer.report import chosen, summary, wording
from restorer.run import Run
from restorer.view import View

from .choices import Choices, choose, typical
from .layout import Layout, lengths
from .part import Part
from .piece import Piece

# Far apart, so that no tile of one seed shares its random numbers with a tile of the next.
_SEED_STRIDE, _SEEDS = 0x13C6EF372FE94F, 1 << 53


class Plan:
    """Pieces are numbered through the tiles of each part in turn."""

    def __init__(
        self,
        parts: Parts,
        recipe: Recipe,
        layout: Layout,
        threads: int,
        truth: Array | None = None,
        regions: Mapping[str | int, Array] | None = None,
    ) -> None:
        assert recipe.operator is not None
        self.parts, self.layout, self.threads = parts, layout, threads
        self.recipe = recipe.replace(tile=layout.sides) if layout.count > 1 else recipe
        self.truth, self.regions = truth, regions or {}
        self.count = len(parts.indices) * layout.count
        self.channels = parts.grid(parts.indices[0]).channel_count
        self._operator = recipe.operator
        self._open: tuple[int, Part] | None = None

    def choices_for(self, number: int) -> int | None:
        """The key of the choices that a piece is given. None if it tunes itself."""
        position = number // self.layout.count
        if self.recipe.share_tuning:
            return position % self.channels
        return position if self.layout.surveyed else None

    def choose(self, key: int) -> Pausing[Choices]:
        if self.recipe.share_tuning:
            return typical(range(key, len(self.parts.indices), self.channels), self._choose)
        return self._choose(key)

    def _choose(self, position: int) -> Pausing[Choices]:
        part = self._part(position)
        if not self.layout.surveyed:
            survey = self.parts.measurement(self.parts.indices[position], self._operator)
        else:
            survey = part.survey()
        if self.layout.count > 1 and self.parts.scan.data.dtype.kind in "fc":
            for tile in range(self.layout.count):
                # Infinite values are refused now, and not hours later.
                part.values(self.layout.tile(tile).core)
                yield
        return (yield from choose(survey, self.recipe, self.threads))

    def _part(self, position: int) -> Part:
        if self._open is None or self._open[0] != position:
            self._open = position, Part(self.parts, position, self._operator)
        return self._open[1]

    def run(
        self,
        number: int,
        choices: Choices | None,
        regions: Mapping[str | int, Array] | None = None,
        keep_draws: bool = False,
        measurement: Measurement | None = None,
    ) -> Run | None:
        """None for a tile in which nothing was observed. Give `measurement` if it is at hand."""
        position, tile = divmod(number, self.layout.count)
        recipe = self.recipe if choices is None else choices.recipe.replace(tile=self.recipe.tile)
        assert recipe.operator is not None
        if self.layout.count == 1:
            index = self.parts.indices[position]
            measurement = measurement or self.parts.measurement(index, recipe.operator)
        else:
            part = self._part(position)
            data = part.values(self.layout.tile(tile).window)
            if np.isnan(data).all():
                return None
            measurement = part.measurement(data, recipe.operator)
            recipe = recipe.replace(seed=((recipe.seed or 0) + tile * _SEED_STRIDE) % _SEEDS)
        if self.truth is not None:
            self.share(self.truth, number, measurement, "truth")
        masks = [
            self.mask(mask, number, measurement, f"region {name!r}")
            for name, mask in (self.regions if regions is None else regions).items()
        ]
        return Run(measurement, recipe, self.threads, self.parts.precision, masks, keep_draws)

    def share(self, array: Array, number: int, measurement: Measurement | None, what: str) -> Array:
        """What a piece keeps of a truth or a region, channels first."""
        position, tile = divmod(number, self.layout.count)
        parts, layout = self.parts, self.layout
        if layout.count == 1 and measurement is not None:
            shape = (measurement.linear.channels, *lengths(measurement.linear.frame))
        else:
            shape = (self._part(position).grid.channels, *np.multiply(layout.shape, layout.zoom))
        index, box = parts.indices[position], layout.zoomed(layout.tile(tile).core)
        alike = array.shape == parts.scan.data.shape and shape[1:] == layout.shape
        if alike and parts.channel_axis is None:
            return parts.channels_first(array[parts.within(index, box)])
        whole = parts.part_of(np.asarray(array), position, tuple(map(int, shape)), what)
        return whole if layout.count == 1 else whole[(slice(None), *box)]

    def mask(self, mask: Array, number: int, measurement: Measurement, what: str) -> Array:
        """A region, on the piece's window. The margins belong to other pieces."""
        share = self.share(mask, number, measurement, what)
        if self.layout.count == 1:
            return share
        window = np.zeros((len(share), *lengths(measurement.linear.frame)), bool)
        self.kept(window, number)[...] = share
        return window

    def kept(self, array: Array, number: int, zoomed: bool = True) -> Array:
        """Without the margins."""
        if self.layout.count == 1:
            return array
        box = self.layout.tile(number % self.layout.count).kept
        return array[(slice(None), *(self.layout.zoomed(box) if zoomed else box))]

    def array(self, view: View, number: int, name: str) -> Array | None:
        array = getattr(view, name)
        return None if array is None else self.kept(array, number, name != "residual")

    def unrestored(self, number: int, zoomed: bool = True) -> Array:
        """A piece's data, on the estimate's grid."""
        position, tile = divmod(number, self.layout.count)
        index = self.parts.within(self.parts.indices[position], self.layout.tile(tile).core)
        values = np.real(self.parts.values(index))
        for axis, factor in enumerate(self.layout.zoom if zoomed else (), 1):
            values = values.repeat(factor, axis) if factor > 1 else values
        return values

    def piece(
        self,
        view: View,
        number: int,
        choices: Choices | None,
        names: Sequence[str] = ("estimate", "std"),
    ) -> Piece:
        found = {name: self.array(view, number, name) for name in names}
        arrays = {name: np.ascontiguousarray(a) for name, a in found.items() if a is not None}
        return Piece(
            arrays,
            self._record(summary(view), number, choices),
            self.errors(arrays["estimate"], number, view.measurement),
            view.regions() if "std" in arrays else [],
        )

    def unbegun(self) -> Piece:
        """The first piece, while the choices for it are still being made."""
        estimate = self.unrestored(0)
        record = chosen(self.recipe) | {"steps": 0, "converged": False, "verdict": View.verdict}
        errors = self.errors(estimate, 0, None) if self.layout.surveyed else (0.0, 0, 0.0, 0.0)
        return Piece({"estimate": estimate}, record | {"remarks": []}, errors)

    def blank(self, number: int, choices: Choices) -> Piece:
        """For a tile with no data: the picture's typical value, and its spread as the error bar."""
        box = self.layout.zoomed(self.layout.tile(number % self.layout.count).core)
        known = {"estimate": choices.levels, "std": choices.spreads}
        if choices.recipe.sampler is None or not choices.recipe.sampler.stochastic:
            del known["std"]
        arrays = {
            name: np.multiply.outer(values, np.ones(lengths(box))).astype(self.parts.precision)
            for name, values in known.items()
        }
        record = chosen(choices.recipe) | {
            "steps": 0,
            "converged": True,
            "remarks": ["Tiles in which nothing was observed hold the picture's median."],
        }
        errors = self.errors(arrays["estimate"], number, None)
        return Piece(arrays, self._record(record, number, choices), errors)

    def _record(
        self, record: dict[str, Any], number: int, choices: Choices | None
    ) -> dict[str, Any]:
        if number % self.layout.count:
            # The first tile's stands for all.
            del record["recipe"]
        if choices is not None:
            record["noise_sigma"] = choices.noise_sigma
            own = set(map(wording, record["remarks"]))
            earlier = [remark for remark in choices.remarks if wording(remark) not in own]
            record["remarks"] = earlier + record["remarks"]
        return record

    def errors(
        self, estimate: Array, number: int, measurement: Measurement | None
    ) -> tuple[float, int, float, float] | None:
        if self.truth is None:
            return None
        truth = self.share(self.truth, number, measurement, "truth")
        known = ~np.isnan(truth)
        if not known.any():
            return 0.0, 0, np.inf, -np.inf
        squares = np.square(estimate - truth, dtype=float)[known].sum()
        return float(squares), int(known.sum()), float(np.nanmin(truth)), float(np.nanmax(truth))

    def check_shapes(self) -> None:
        """Of the truth and the regions, where the estimate's is known before any run."""
        named = {f"region {name!r}": mask for name, mask in self.regions.items()}
        for what, array in (named | {"truth": self.truth}).items():
            if array is not None:
                self.share(array, 0, None, what)

    def check_shared(self, shared: Sequence[Choices]) -> None:
        channels = self._part(0).grid.channels
        if len(shared) != self.channels or len(shared[0].levels) != channels:
            raise InputError("its channels are not those of the series whose tuning it is to share")

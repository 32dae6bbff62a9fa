"""D is a bank of filters trained on clean pictures, each with a gain at every pixel.

A plain bank gives a first estimate. The guide reads the gains off that, and they then stay fixed,
so the prior is one explicit energy, Σ w(gain·‖filters ⋆ x‖).
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

import restorer

from ._guide import gains
from ._prior_file import read_prior
from ._shared import OPPONENT


@dataclass(frozen=True)
class Learned(restorer.GuidedAnalysis):
    """Filters trained on photographs, or on your own clean images. For 2-D pictures."""

    name = "learned"
    file: Annotated[
        restorer.Source | None,
        restorer.Param(help="A prior from --train-prior. By default, the one for photographs."),
    ] = None
    scale: Annotated[
        float | None,
        restorer.Param(above=0.0, unit="data", help="The size of the errors to be removed."),
    ] = None
    hints: Annotated[
        restorer.Numbers | None,
        restorer.Param(min=0.0, max=1.0, help="Three shares that tell how much was lost."),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hints is not None and len(self.hints) != 3:
            raise restorer.InputError("learned: hints must be three numbers, as in 0x0x0")

    def matched(self, conditions: restorer.Conditions) -> Self:
        return self.replace(
            scale=self.scale or conditions.scale, hints=self.hints or conditions.hints
        )

    def bind(self, grid: restorer.Grid) -> restorer.Transform:
        if grid.ndim != 2:
            raise restorer.InputError(
                f"the learned prior is for 2-D pictures, but these data are {grid.ndim}-D. "
                "Choose another preset or analysis."
            )
        mixings = OPPONENT if grid.channels == 3 else np.eye(grid.channels)
        return self._transform("plain", grid, [restorer.Family(mixing) for mixing in mixings])

    def rebind(
        self, grid: restorer.Grid, estimate: restorer.Array, threads: int
    ) -> restorer.Transform:
        prior, hints = read_prior(self.file), self.hints or (0.0, 0.0, 0.0)
        centred = estimate - estimate.mean(axis=(1, 2), keepdims=True, dtype=np.float64)
        planes = (centred / self._unit(grid)).astype(np.float32)
        families = [
            restorer.Family(mixing, gains(prior, _mixed(mixing, planes), hints, threads))
            for mixing in _principal_colours(planes)
        ]
        return self._transform("guided", grid, families)

    def _unit(self, grid: restorer.Grid) -> float:
        return self.scale or grid.noise_level or 1.0

    def _transform(
        self, bank: str, grid: restorer.Grid, families: list[restorer.Family]
    ) -> restorer.Transform:
        prior, unit = read_prior(self.file), self._unit(grid)
        levels = [taps for name, taps in prior.items() if name.startswith(f"{bank}.level")]
        knee, tail = float(prior[f"{bank}.knee"]), float(prior[f"{bank}.tail"])
        penalty = restorer.Knee(knee * unit, tail, unit)
        return restorer.FilterBank(grid.shape, levels, families).transform(penalty)


def _principal_colours(planes: restorer.Array) -> restorer.Array:
    """The orthonormal mixtures of channels whose edges are uncorrelated."""
    if len(planes) == 1:
        return np.ones((1, 1))
    # Differences over two pixels hold less of the noise that the first estimate has left.
    sample = planes[:, ::2, ::2].astype(float)
    edges = np.hstack([np.diff(sample, axis=axis).reshape(len(planes), -1) for axis in (1, 2)])
    return np.linalg.eigh(np.einsum("ai,bi->ab", edges, edges))[1].T


def _mixed(mixing: restorer.Array, planes: restorer.Array) -> restorer.Array:
    return np.asarray(np.einsum("c,cyx->yx", mixing.astype(np.float32), planes))


@restorer.hookimpl
def restorer_analyses() -> list[type[restorer.Analysis]]:
    return [Learned]

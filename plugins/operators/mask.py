"""X keeps the observed pixels."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

import restorer

from .identity import Identity


@dataclass(frozen=True)
class Mask(Identity):
    """Some pixels are missing, and are filled in."""

    name = "mask"
    file: Annotated[restorer.Source, restorer.Param(help="Non-zero where a pixel was observed.")]

    @classmethod
    def examples(cls) -> "list[Mask]":
        return [cls(np.random.default_rng(0).random(shape) < 0.7) for shape in (37, (12, 15))]

    def observed(self, grid: restorer.Grid) -> restorer.Array:
        scan = restorer.load(self.file)
        kept: restorer.Array = np.nan_to_num(scan.data) != 0
        if scan.axes.endswith("C") or kept.shape == (
            *grid.shape,
            grid.channels * grid.channel_count,
        ):
            if kept.shape[-1] == grid.channel_count > 1:
                kept = kept[..., grid.channel]
            elif kept.shape[:-1] == grid.shape and kept.shape[-1] == grid.channels:
                return np.moveaxis(kept, -1, 0)
            else:
                kept = np.asarray(kept.any(axis=-1))
        # One plane's mask serves every plane of a stack.
        if kept.shape != grid.shape[grid.ndim - kept.ndim :]:
            raise restorer.InputError(
                f"{scan.path or 'the mask'} has shape {kept.shape}, but the data have {grid.shape}"
            )
        return np.broadcast_to(kept, (grid.channels, *grid.shape))


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Mask]

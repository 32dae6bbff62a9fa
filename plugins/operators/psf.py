"""X convolves with a measured point spread function."""

import contextlib
import math
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np

import restorer

from ._blur import Boundary, by_channel
from ._preparing import cleaned, displacement, resampled, trimmed

# Pixel sizes that differ by less than this are the same.
_SAME = 0.01
_FINEST, _COARSEST = 64.0, 1 / 8

Prepared = tuple[list[restorer.Array], list[str]]


@dataclass(frozen=True)
class Psf(restorer.Operator):
    """A blur whose point spread function is in a file."""

    name = "psf"
    file: Annotated[restorer.Source, restorer.Param(help="The PSF. Index n//2 is its centre.")]
    oversampling: Annotated[
        restorer.Numbers | None,
        restorer.Param(
            min=_COARSEST, max=_FINEST, help="PSF pixels across one of the data's. From the files."
        ),
    ] = None
    boundary: Boundary = "open"
    _prepared: dict[object, Prepared] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def examples(cls) -> "list[Psf]":
        random = np.random.default_rng(0)
        return [cls(random.random((4, 3))), cls(random.random((11, 9)), boundary="periodic")]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        return restorer.convolution(self._for(grid)[0], grid, self.boundary)

    def remarks(self, grid: restorer.Grid) -> list[str]:
        return list(self._for(grid)[1])

    def _for(self, grid: restorer.Grid) -> Prepared:
        scan = loaded(self.file)
        key = scan if scan.path else None, grid.ndim, grid.spacing, grid.spacing_unit
        channels = grid.channel, grid.channels, grid.channel_count
        if (key, channels) not in self._prepared:
            self._prepared[key, channels] = self._prepare(scan, grid)
        return self._prepared[key, channels]

    def _prepare(self, scan: restorer.Scan, grid: restorer.Grid) -> Prepared:
        label = scan.path.name if scan.path else "the PSF"
        kernels, remarks = [], []
        for kernel in channels_of(scan, grid, label):
            if np.isinf(kernel).any() or np.isnan(kernel).all():
                raise restorer.InputError(f"{label} must hold finite numbers")
            done = []
            if missing := int(np.isnan(kernel).sum()):
                kernel = restorer.filled(kernel[None])[0]
                done.append(f"{missing} missing entries were filled from their neighbours")
            factors, doubts = scale_factors(scan, grid, kernel.ndim, self.oversampling, label)
            kernel, steps = cleaned(kernel)
            done += steps
            if not kernel.sum() > 0:
                raise restorer.InputError(f"{label} has no positive entry")
            if (offset := displacement(kernel)) is not None:
                doubts.append(
                    f"The peak of {label} is {tuple(offset.tolist())} px from its centre, "
                    "index n//2. It was not moved, so the result may be shifted."
                )
            if not math.isclose(kernel.sum(), 1, rel_tol=1e-4):
                done.append(f"it was normalised from a sum of {kernel.sum():.6g}")
            if any(factor != 1 for factor in factors):
                kernel = resampled(kernel, factors)
                ratios = " × ".join(f"{factor:.4g}" for factor in factors)
                done.append(f"it was resampled to pixels {ratios} times as wide")
            kernels.append(trimmed(kernel))
            remarks += [f"PSF: {'; '.join(done)}."] * bool(done) + doubts
        return kernels, list(dict.fromkeys(remarks))


def loaded(source: restorer.Source) -> restorer.Scan:
    """A file is read again only when it has changed."""
    if isinstance(source, str):
        with contextlib.suppress(OSError):
            status = Path(source).stat()
            return _read(Path(source).absolute(), status.st_mtime_ns, status.st_size)
    return restorer.load(source)


@lru_cache(maxsize=2)
def _read(path: Path, *version: int) -> restorer.Scan:
    return restorer.load(path)


def channels_of(scan: restorer.Scan, grid: restorer.Grid, label: str) -> list[restorer.Array]:
    """The scan's share for each of the grid's channels."""
    if np.iscomplexobj(scan.data):
        raise restorer.InputError(f"{label} must be real, not complex")
    values = np.asarray(scan.data, np.float64)
    count = grid.channels * grid.channel_count
    if scan.axes.endswith("C") or (values.ndim > grid.ndim and values.shape[-1] == count > 1):
        if scan.colour and values.shape[-1] != count:
            values = values.mean(axis=-1, keepdims=True)
    else:
        values = values[..., None]
    while values.ndim - 1 > grid.ndim and 1 in values.shape[:-1]:
        values = values.squeeze(values.shape.index(1))
    if values.ndim - 1 > grid.ndim:
        raise restorer.InputError(
            f"{label} has {values.ndim - 1} axes, but the data have only {grid.ndim}"
        )
    return by_channel(list(np.moveaxis(values, -1, 0)), grid, label)


def scale_factors(
    scan: restorer.Scan,
    grid: restorer.Grid,
    ndim: int,
    given: restorer.Numbers | None,
    label: str,
) -> tuple[list[float], list[str]]:
    """How many of the scan's pixels lie across one of the grid's, and any doubt about it."""
    if given is not None:
        if len(given) not in (1, ndim):
            raise restorer.InputError(f"oversampling has {len(given)} numbers, for {ndim} axes")
        return list(given * (ndim // len(given))), []
    own = [scan.spacing.get(axis) for axis in "ZYX"[-ndim:]]
    if not any(own):
        return [1.0] * ndim, []
    if grid.spacing is None or grid.spacing_unit != scan.spacing_unit:
        return [1.0] * ndim, [
            f"The pixel size of {label} cannot be compared with the data's, so they were taken "
            "to be the same."
        ]
    ratios = [a / b if b else 1.0 for a, b in zip(grid.spacing[-ndim:], own, strict=True)]
    if not all(_COARSEST <= ratio <= _FINEST for ratio in ratios):
        raise restorer.InputError(
            f"{label} has pixels of {own} {scan.spacing_unit} and the data of "
            f"{list(grid.spacing)}, which cannot both be right"
        )
    return [1.0 if abs(ratio - 1) < _SAME else ratio for ratio in ratios], []


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Psf]

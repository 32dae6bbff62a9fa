"""The samples of a TIFF series as they are stored, checked and read whole or in pieces."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files.lazy import Box, LazyArray, slices, stored, touched
from restorer.files.limits import DEFLATE_RATIO, check_array, check_length
from restorer.model.errors import InputError

# The most that data can shrink, by compression code: none, LZW, deflate, PackBits, Zstandard.
_RATIOS = {1: 1, 5: 4096, 8: DEFLATE_RATIO, 32946: DEFLATE_RATIO, 32773: 64, 50000: 2**15}


def samples(series: Any, path: Path, *, lazy: bool) -> tuple[LazyArray, str]:
    """The series without its axes of length 1, other than Y and X, and tifffile's axis letters."""
    check_array(series.shape, series.dtype, lazy=lazy)
    if series.dataoffset is not None and series.transform is None:
        dtype = series.dtype.newbyteorder(series.parent.byteorder)
        data = stored(path, series.dataoffset, series.shape, dtype)
    else:
        _check_pages(series)
        data = (_paged(series) if lazy else None) or _loaded(series)
    last = data.ndim - 2
    kept = [
        i
        for i, (axis, side) in enumerate(zip(series.axes, data.shape, strict=True))
        if side > 1 or axis in "YX" or (axis == "Q" and i >= last and "X" not in series.axes)
    ]
    return data.arranged(kept), "".join(series.axes[i] for i in kept)


def _loaded(series: Any) -> LazyArray:
    check_array(series.shape, series.dtype)
    return LazyArray.of(series.asarray())


def _check_pages(series: Any) -> None:
    """tifffile puts zeros where data are missing, so look for the gaps first."""
    key = series.keyframe
    for page in series:
        if page is None:
            raise InputError("planes are missing: it is truncated, or other files belong with it")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        check_length(max(ends, default=0), page.parent.filehandle.size)
        if len(page.dataoffsets) < math.prod(key.chunked):
            raise InputError("it is damaged: its header claims more pixels than it has data for")
        if key.compression in _RATIOS and all(page.databytecounts) and not key.is_subsampled:
            needed = key.size * np.min(key.bitspersample) // 8 // _RATIOS[key.compression]
            check_length(int(needed), sum(page.databytecounts))


def _paged(series: Any) -> LazyArray | None:
    """Decode only the strips or tiles that a box touches. None if the pages do not tile it."""
    key = series.keyframe
    shape, count = tuple(series.shape), len(series)
    split = next((i for i in range(len(shape) + 1) if math.prod(shape[:i]) == count), None)
    long_axes = [axis for axis, side in enumerate(key.shaped) if side > 1]
    if split is None or series.transform is not None:
        return None
    inner = [axis for axis in range(split, len(shape)) if shape[axis] > 1]
    if [shape[axis] for axis in inner] != [key.shaped[axis] for axis in long_axes]:
        return None
    pages = [_Page(page, key) for page in series]

    def fetch(box: Box) -> NDArray[Any]:
        within = [range(1)] * len(key.shaped)
        for page_axis, axis in zip(long_axes, inner, strict=True):
            within[page_axis] = box[axis]
        positions = list(itertools.product(*box[:split]))
        out = np.zeros((len(positions), *map(len, within)), series.dtype)
        for target, position in zip(out, positions, strict=True):
            number = int(np.ravel_multi_index(position, shape[:split])) if split else 0
            pages[number].fill(target, tuple(within))
        return out.reshape(tuple(map(len, box)))

    return LazyArray(shape, series.dtype, fetch)


class _Page:
    """Where one page's segments lie. Its axes are plane, depth, row, column and sample."""

    def __init__(self, page: Any, key: Any) -> None:
        self.path = Path(page.parent.filehandle.path)
        self.offsets, self.lengths = page.dataoffsets, page.databytecounts
        self.shape, self.decode = key.shaped, key.decode
        self.tables = {"jpegtables": page.jpegtables, "jpegheader": key.jpegheader}
        self.plain = key.dtype.newbyteorder(key.parent.byteorder) if key.is_final else None
        if key.is_tiled:
            self.segment = (1, key.tiledepth, key.tilelength, key.tilewidth)
        else:
            self.segment = (1, 1, key.rowsperstrip, key.imagewidth)

    def fill(self, out: NDArray[Any], box: Box) -> None:
        if self.plain is not None and self._is_one_run():
            out[...] = stored(self.path, self.offsets[0], self.shape, self.plain).fetch(box)
            return
        grid = [-(-side // step) for side, step in zip(self.shape, self.segment, strict=False)]
        with self.path.open("rb") as file:
            for segment in itertools.product(*map(touched, box, self.segment)):
                position, target, source = zip(*segment, strict=True)
                index = int(np.ravel_multi_index(position, grid))
                if self.lengths[index]:
                    file.seek(self.offsets[index])
                    values = self.decode(file.read(self.lengths[index]), index, **self.tables)[0]
                    out[target] = values[None][slices((*source, box[-1]))]

    def _is_one_run(self) -> bool:
        return bool((np.diff(self.offsets) == self.lengths[:-1]).all())

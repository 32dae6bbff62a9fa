"""The guide: a small network that reads a first estimate and gives each filter a gain per pixel."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product

import numpy as np

import restorer

from ._prior_file import Numbers

# No gain depends on a pixel further away, so tiles join without seams.
_HALO = 20
_TILE = 256
_STRIP = 32
# The guide halves the picture twice.
_CELL = 4


def gains(
    prior: Numbers, picture: restorer.Array, hints: restorer.Numbers, threads: int
) -> restorer.Array:
    """Bytes of shape (groups, height, width), for a picture in units of the prior's scale."""
    shape = picture.shape
    picture = np.pad(picture, [(0, -n % _CELL) for n in shape], "symmetric")
    network = _Network(prior, hints, np.pad(picture, 2, "reflect"))
    tiles = list(product(*map(_spans, picture.shape)))
    with ThreadPoolExecutor(min(threads, len(tiles))) as pool:
        list(pool.map(network.fill, *zip(*tiles, strict=True)))
    return network.gains[:, : shape[0], : shape[1]]


def _spans(length: int) -> list[slice]:
    cells = np.linspace(0, length // _CELL, math.ceil(length / _TILE) + 1).astype(int)
    return [slice(*ends) for ends in pairwise((cells * _CELL).tolist())]


def _strips(rows: slice) -> list[slice]:
    return [slice(a, min(a + _STRIP, rows.stop)) for a in range(rows.start, rows.stop, _STRIP)]


def _widened(span: slice, by: int, length: int) -> slice:
    return slice(max(span.start - by, 0), min(span.stop + by, length))


def _within(inner: slice, outer: slice, divisor: int = 1) -> slice:
    return slice((inner.start - outer.start) // divisor, (inner.stop - outer.start) // divisor)


class _Network:
    """Full-resolution layers run strip by strip: fetching them from memory would cost more."""

    def __init__(self, prior: Numbers, hints: restorer.Numbers, mirrored: restorer.Array) -> None:
        told = (np.array(hints, np.float32)[:, None] * prior["guide.hints"]).sum(axis=0)
        self._prior = prior | {"guide.enter.bias": prior["guide.enter.bias"] + told}
        self._mirrored = mirrored
        self._height, self._width = (n - 4 for n in mirrored.shape)
        self.gains = np.empty((len(prior["guide.leave.bias"]), self._height, self._width), np.uint8)

    def fill(self, rows: slice, columns: slice) -> None:
        """Sets the gains of one tile."""
        far_rows = _widened(rows, _HALO, self._height)
        far_columns = _widened(columns, _HALO, self._width)
        context = self._context(far_rows, far_columns)
        near_columns = _widened(columns, 2, self._width)
        context = context[:, :, _within(near_columns, far_columns, 2)]
        for strip in _strips(rows):
            near_rows = _widened(strip, 2, self._height)
            features, fine = self._fine(near_rows, near_columns)
            fine = _positive(_with_doubled(fine, context[:, _within(near_rows, far_rows, 2)]))
            logits = self._layer("leave", fine)
            logits += self._layer("shortcut", features)
            inner = logits[:, _within(strip, near_rows), _within(columns, near_columns)]
            self.gains[:, strip, columns] = _stored(inner)

    def _context(self, rows: slice, columns: slice) -> restorer.Array:
        """What the wider surroundings say, at half the resolution."""
        half = np.concatenate([_halved(self._fine(s, columns)[1]) for s in _strips(rows)], axis=1)
        half = _positive(self._layer("down", half))
        quarter = _positive(self._layer("deep", _halved(half)))
        quarter = _positive(self._layer("deeper", quarter))
        half = _positive(self._layer("up", _with_doubled(half, quarter)))
        return self._layer("narrow", half)

    def _fine(self, rows: slice, columns: slice) -> tuple[restorer.Array, restorer.Array]:
        crop = self._mirrored[rows.start : rows.stop + 4, columns.start : columns.stop + 4]
        features = _features(self._prior, crop)
        return features, _positive(self._layer("enter", features))

    def _layer(self, name: str, x: restorer.Array) -> restorer.Array:
        weight, bias = (self._prior[f"guide.{name}.{part}"] for part in ("weight", "bias"))
        return restorer.correlate(x, weight, bias)


def _stored(logits: restorer.Array) -> restorer.Array:
    """255·√sigmoid, ready to be cut to bytes."""
    x = np.negative(logits)
    np.exp(np.minimum(x, 30, out=x), out=x)
    x += 1
    np.divide(255, np.sqrt(x, out=x), out=x)
    x += 0.5
    return x


def _features(prior: Numbers, mirrored: restorer.Array) -> restorer.Array:
    """How strongly the picture responds to each probe."""
    probes = prior["guide.probes"].reshape(-1, 1, 5, 5)
    size: restorer.Array = np.abs(restorer.correlate(mirrored[None], probes)[:, 2:-2, 2:-2])
    size += 1
    np.log(size, out=size)
    size -= 0.5
    return size


def _positive(x: restorer.Array) -> restorer.Array:
    np.maximum(x, 0, out=x)
    return x


def _halved(x: restorer.Array) -> restorer.Array:
    rows = x[:, ::2] + x[:, 1::2]
    return np.asarray((rows[..., ::2] + rows[..., 1::2]) / 4)


def _with_doubled(x: restorer.Array, coarse: restorer.Array) -> restorer.Array:
    wide = coarse.repeat(2, axis=2)
    x[:, ::2] += wide
    x[:, 1::2] += wide
    return x

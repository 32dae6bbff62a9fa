"""The guide: a small network that reads a first estimate and gives each filter a gain per pixel."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product

import numpy as np

import restorer

from ._prior_file import Numbers

# No gain depends on a pixel further away, so tiles join without seams.
_HALO = 24
_TILE = 400
# The guide halves the picture twice.
_CELL = 4


def gains(
    prior: Numbers, planes: restorer.Array, hints: restorer.Numbers, threads: int
) -> restorer.Array:
    """Bytes of shape (groups, height, width), for planes in units of the prior's scale."""
    shape = planes.shape[1:]
    planes = np.pad(planes, [(0, 0), *((0, -n % _CELL) for n in shape)], "symmetric")
    mirrored = np.pad(planes, [(0, 0), (2, 2), (2, 2)], "reflect")
    result = np.empty((len(prior["guide.leave.bias"]), *planes.shape[1:]), np.uint8)

    def fill(tile: tuple[tuple[int, int], ...]) -> None:
        (top, bottom), (left, right) = tile
        up, back = min(top, _HALO), min(left, _HALO)
        crop = mirrored[:, top - up : bottom + _HALO + 4, left - back : right + _HALO + 4]
        logits = _logits(prior, crop, hints)[:, up:, back:][:, : bottom - top, : right - left]
        for logit, stored in zip(logits, result[:, top:bottom, left:right], strict=True):
            stored[...] = 255 / np.sqrt(1 + np.exp(-np.maximum(logit, -30))) + 0.5

    tiles = list(product(*map(_spans, planes.shape[1:])))
    with ThreadPoolExecutor(min(threads, len(tiles))) as pool:
        list(pool.map(fill, tiles))
    return result[:, : shape[0], : shape[1]]


def _spans(length: int) -> list[tuple[int, int]]:
    cells = np.linspace(0, length // _CELL, math.ceil(length / _TILE) + 1).astype(int)
    return list(pairwise((cells * _CELL).tolist()))


def _logits(prior: Numbers, planes: restorer.Array, hints: restorer.Numbers) -> restorer.Array:
    def layer(name: str, x: restorer.Array) -> restorer.Array:
        x = restorer.correlate(x, prior[f"guide.{name}.weight"])
        x += prior[f"guide.{name}.bias"][:, None, None]
        return x

    features = _features(prior, planes)
    fine = layer("enter", features)
    fine += (np.array(hints, np.float32)[:, None] * prior["guide.hints"]).sum(0)[:, None, None]
    fine = _positive(fine)
    half = _positive(layer("down", _halved(fine)))
    quarter = _positive(layer("deeper", _positive(layer("deep", _halved(half)))))
    half = _positive(layer("up", _with_doubled(half, quarter)))
    logits = layer("leave", _positive(_with_doubled(fine, layer("narrow", half))))
    logits += layer("shortcut", features)
    return logits


def _features(prior: Numbers, planes: restorer.Array) -> restorer.Array:
    """How strongly the planes together respond to each probe."""
    probes = prior["guide.probes"].reshape(-1, 1, 5, 5)
    size, *others = (restorer.correlate(plane[None], probes)[:, 2:-2, 2:-2] for plane in planes)
    if others:
        size = np.sqrt((size**2 + sum(other**2 for other in others)) / len(planes))
    size = np.abs(size)
    size += 1
    np.log(size, out=size)
    size -= 0.5
    return size


def _positive(x: restorer.Array) -> restorer.Array:
    np.maximum(x, 0, out=x)
    return x


def _halved(x: restorer.Array) -> restorer.Array:
    rows = x[:, ::2] + x[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def _with_doubled(x: restorer.Array, coarse: restorer.Array) -> restorer.Array:
    wide = coarse.repeat(2, axis=2)
    x[:, ::2] += wide
    x[:, 1::2] += wide
    return x

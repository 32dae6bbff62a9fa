"""Which of an input's facts are still true of a result, which may lie on another grid."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files.axes import bare_axes
from restorer.files.lazy import Sliceable, as_data
from restorer.model.scan import Scan


def carried(like: Scan, array: Sliceable) -> tuple[Scan, dict[str, int]]:
    """Describe `array` with the facts of `like` that are still true of it, and give the zoom."""
    shape = tuple(array.shape)
    if len(shape) == len(like.axes):
        axes = like.axes
        sides = zip(axes, shape, like.data.shape, strict=True)
        zoom = {axis: new // old for axis, new, old in sides if new % old == 0}
    else:
        axes, zoom = bare_axes(shape), {}
    if zoom.get("C") != 1:
        zoom.pop("C", None)
    same_channels = "C" in zoom or "C" not in axes + like.axes
    metadata = dict(like.metadata)
    metadata["dpi"] = {a: v * zoom[a] for a, v in metadata.get("dpi", {}).items() if a in zoom}
    if not same_channels:
        for key in ("icc", "cmyk"):
            metadata.pop(key, None)

    alpha = None
    if like.alpha is not None and zoom.keys() >= set(axes) - {"C"}:
        alpha = _repeated(like.alpha, [zoom[axis] for axis in axes if axis != "C"])
    coordinates = None
    if like.coordinates is not None and "X" in zoom:
        coordinates = _refined(like.coordinates, zoom["X"])
    spacing = {axis: step / zoom[axis] for axis, step in like.spacing.items() if axis in zoom}
    scan = replace(
        like,
        data=as_data(array),
        axes=axes,
        spacing=spacing,
        spacing_unit=like.spacing_unit if spacing else None,
        alpha=alpha,
        coordinates=coordinates,
        channel_names=like.channel_names if same_channels else (),
        colour=like.colour and same_channels,
        metadata=metadata,
    )
    return scan, zoom


def _repeated(array: NDArray[Any], factors: Sequence[int]) -> NDArray[Any]:
    for axis, factor in enumerate(factors):
        if factor > 1:
            array = np.repeat(array, factor, axis)
    return array


def _refined(x: NDArray[Any], factor: int) -> NDArray[Any] | None:
    """The centres of the `factor` equal parts of each sample."""
    if factor == 1 or len(x) < 2:
        return x if factor == 1 else None
    padded = np.pad(x.astype(float), 1, "reflect", reflect_type="odd")
    centres = (np.arange(len(x) * factor) + 0.5) / factor - 0.5
    return np.asarray(np.interp(centres, np.arange(-1, len(x) + 1), padded))

"""Names an array's axes, sets its alpha aside and turns it upright."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files.lazy import LazyArray, Sliceable, as_data
from restorer.files.limits import MAX_AXES, describe
from restorer.model.errors import InputError
from restorer.model.scan import Scan

AXES = "TZYXC"
INKS = ("cyan", "magenta", "yellow", "black")
# For each EXIF orientation: the stored axes to flip, and whether to transpose afterwards.
_ORIENTATIONS = {
    2: ("X", False),
    3: ("YX", False),
    4: ("Y", False),
    5: ("", True),
    6: ("Y", True),
    7: ("YX", True),
    8: ("X", True),
}


def bare_axes(shape: Sequence[int]) -> str:
    """The axes of an array that came with no names for them."""
    if not 0 < len(shape) <= MAX_AXES:
        raise InputError(f"it has {len(shape)} axes ({describe(shape)}), and 1 to 5 can be used")
    # No real volume is four pixels wide.
    if len(shape) in (3, 4) and shape[-1] <= 4 < min(shape[-3:-1]):
        return "ZYXC"[-len(shape) :]
    return AXES if len(shape) == MAX_AXES else "TZYX"[-len(shape) :]


def bare_scan(data: Sliceable) -> Scan:
    axes = bare_axes(data.shape)
    return Scan(as_data(data), axes, colour=axes.endswith("C") and data.shape[-1] == 3)


def upright(scan: Scan, orientation: object) -> Scan:
    """Apply an EXIF orientation."""
    if not isinstance(orientation, int) or orientation not in _ORIENTATIONS:
        return scan
    flips, transposed = _ORIENTATIONS[orientation]
    swap = {"X": "Y", "Y": "X"} if transposed else {}

    def turned(array: NDArray[Any]) -> NDArray[Any]:
        order = [scan.axes.index(swap.get(axis, axis)) for axis in scan.axes[: array.ndim]]
        return as_data(LazyArray.of(array).arranged(order, [scan.axes.index(a) for a in flips]))

    def swapped(values: Mapping[str, float]) -> dict[str, float]:
        return {swap.get(axis, axis): value for axis, value in values.items()}

    return replace(
        scan,
        data=turned(scan.data),
        alpha=None if scan.alpha is None else turned(scan.alpha),
        spacing=swapped(scan.spacing),
        metadata={
            **scan.metadata,
            "dpi": swapped(scan.metadata.get("dpi", {})),
            "transposed": transposed,
        },
    )


def picture(pixels: NDArray[Any], *, has_alpha: bool, **facts: Any) -> Scan:
    """A scan of grey or RGB pixels, with the alpha that follows them set aside."""
    pixels = np.atleast_3d(pixels)
    alpha = pixels[..., -1] if has_alpha else None
    if pixels.shape[-1] - has_alpha == 1:
        return Scan(pixels[..., 0], "YX", alpha=alpha, **facts)
    return Scan(pixels[..., :3], "YXC", alpha=alpha, colour=True, **facts)

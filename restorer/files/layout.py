"""Axes, orientation and pixel size: what all formats share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from restorer.files.lazy import LazyArray, Sliceable
from restorer.files.limits import MAX_AXES, describe
from restorer.model.errors import InputError
from restorer.model.scan import Scan

AXES = "TZYXC"
MICRON = "µm"
INKS = ("cyan", "magenta", "yellow", "black")
MICRONS_PER_INCH = 25_400.0
_MICRONS = {
    "pm": 1e-6,
    "å": 1e-4,
    "angstrom": 1e-4,
    "nm": 1e-3,
    **dict.fromkeys(("µm", "μm", "um", "\\u00b5m", "micron", "micrometer", "micrometre"), 1.0),
    "mm": 1e3,
    "cm": 1e4,
    "in": MICRONS_PER_INCH,
    "inch": MICRONS_PER_INCH,
    "m": 1e6,
    "meter": 1e6,
}
# Cameras and editors write these densities whatever the scene, so they give no pixel size.
_PRINT_DPI = (1, 2.54, 25.4, 72, 96, 100, 120, 144, 150, 180, 182.88, 200, 240, 300, 350, 600)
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
Choice = TypeVar("Choice")


class PartNeeded(InputError):
    """A file holds several images, and one of `names` has to be chosen."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)


@dataclass(frozen=True)
class Source:
    """A request to read: the file, the image wanted from it, and whether to leave it on disk."""

    path: Path
    part: str | None = None
    lazy: bool = False

    def choose(self, choices: Mapping[str, Choice], evident: Sequence[str], what: str) -> Choice:
        """The choice asked for, or else the only evident one."""
        if not choices:
            raise InputError(f"it holds no {what}")
        if self.part is None and len(evident) == 1:
            return choices[evident[0]]
        if self.part is not None and self.part in choices:
            return choices[self.part]
        names = list(choices)
        listed = ", ".join(names[:20]) + (", …" if len(names) > 20 else "")
        problem = f"more than one {what}" if self.part is None else f"no {what} named {self.part}"
        example = f"{self.path.name}[{(evident or names)[0]}]"
        advice = f'Choose one of {listed}, as in "{example}"'
        raise PartNeeded(f"it holds {problem}. {advice}", names)


@dataclass(frozen=True)
class Output:
    """A request to write. `scan` describes `array`, and `source` is the input it came from."""

    array: Sliceable
    scan: Scan
    source: Scan
    # How many samples each of the input's became, by axis letter. An axis is absent where the
    # two grids are unrelated.
    zoom: Mapping[str, int]
    suffix: str
    role: str
    recipe: str | None


def as_data(array: Sliceable) -> NDArray[Any]:
    """Let a lazy array stand in a `Scan`."""
    return cast("NDArray[Any]", array)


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


def even_step(x: NDArray[Any]) -> float | None:
    """The step of coordinates that are evenly spaced, but for the rounding of their digits."""
    if len(x) < 2 or not np.isfinite(x).all() or x[0] == x[-1]:
        return None
    even, step = np.linspace(x[0], x[-1], len(x), retstep=True)
    return float(step) if np.abs(x - even).max() <= 0.02 * abs(step) else None


def storable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type to write for values of this one, in formats with no booleans or half floats."""
    wider: dict[str, Any] = {"?": np.uint8, "e": np.float32, "g": np.float64}
    wide: np.dtype[Any] = np.dtype(wider.get(dtype.char, dtype))
    return wide.newbyteorder("=")


def microns(unit: object) -> float | None:
    """The length of a named unit in µm."""
    name = str(unit).strip().lower()
    return _MICRONS.get(name) or _MICRONS.get(name.removesuffix("s"))


def positive(values: Mapping[str, Any]) -> dict[str, float]:
    """The entries that are usable distances."""
    return {
        axis: float(value)
        for axis, value in values.items()
        if isinstance(value, int | float) and 0 < value < math.inf
    }


def with_density(scan: Scan, across: float, down: float) -> Scan:
    """Record a density in dots per inch, and the pixel size if the density is a measured one."""
    dpi = positive({"Y": down, "X": across})
    if len(dpi) < 2:
        return scan
    scan = replace(scan, metadata={**scan.metadata, "dpi": dpi})
    if scan.spacing or any(math.isclose(across, usual, rel_tol=6e-3) for usual in _PRINT_DPI):
        return scan
    spacing = {axis: MICRONS_PER_INCH / density for axis, density in dpi.items()}
    return replace(scan, spacing=spacing, spacing_unit=MICRON)


def density(scan: Scan) -> tuple[float, float] | None:
    """Dots per inch, across and down."""
    if scan.spacing_unit == MICRON and {"X", "Y"} <= scan.spacing.keys():
        return MICRONS_PER_INCH / scan.spacing["X"], MICRONS_PER_INCH / scan.spacing["Y"]
    dpi = scan.metadata.get("dpi", {})
    return (dpi["X"], dpi["Y"]) if len(dpi) == 2 else None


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

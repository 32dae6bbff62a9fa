"""Units of length, and the pixel size that a density or an x column implies."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.model.scan import Scan

MICRON = "µm"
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


def even_step(x: NDArray[Any]) -> float | None:
    """The step of coordinates that are evenly spaced, but for the rounding of their digits."""
    if len(x) < 2 or not np.isfinite(x).all() or x[0] == x[-1]:
        return None
    even, step = np.linspace(x[0], x[-1], len(x), retstep=True)
    return float(step) if np.abs(x - even).max() <= 0.02 * abs(step) else None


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

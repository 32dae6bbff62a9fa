"""Limits on the unknown, and on what a type can store."""

import math
from typing import Any

import numpy as np

from .errors import InputError

Bounds = tuple[float, float]
UNBOUNDED: Bounds = (-math.inf, math.inf)


def clipped(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x


def mirrored(x: float, low: float, high: float) -> float:
    """x, reflected at the bounds. For a sampler's scalar functions."""
    return clipped(low + (low - x) if x < low else high + (high - x) if x > high else x, low, high)


def checked_bounds(bounds: Any) -> Bounds:
    try:
        sides = bounds.split(",") if isinstance(bounds, str) else bounds
        low, high = (
            open_end if str(side).strip().lower() in ("", "none") else float(side)
            for side, open_end in zip(sides, UNBOUNDED, strict=True)
        )
    except (TypeError, ValueError):
        raise InputError(
            f"bounds must be two numbers, LO,HI, of which one may be left out, not {bounds!r}"
        ) from None
    if not low < high:
        raise InputError(f"bounds: the lower ({low:g}) must be below the upper ({high:g})")
    return low, high


def limits_of(dtype: np.dtype[Any]) -> Bounds | None:
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else None


def bounds_text(bounds: Bounds) -> str:
    """As `checked_bounds` reads it."""
    return ",".join(repr(side).removesuffix(".0") if math.isfinite(side) else "" for side in bounds)

"""What formats can store, and what a header may claim. Readers check before they take memory."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from restorer.model.errors import InputError

MAX_PICTURE_PIXELS = 1_000_000_000
MAX_TEXT_BYTES = 2**27
MAX_LOADED_BYTES = 2**34
MAX_LAZY_BYTES = 2**44
MAX_AXES = 5
# No deflate stream unpacks to more than this many times its length.
DEFLATE_RATIO = 1032


def describe(shape: Sequence[int]) -> str:
    return " × ".join(map(str, shape))


def check_array(shape: Sequence[int], dtype: DTypeLike, *, lazy: bool = False) -> int:
    """Refuse an array that is empty, not numeric or too large, and return its size in bytes."""
    dtype = np.dtype(dtype)
    if dtype.kind not in "biufc":
        raise InputError(f"it holds values of type {dtype}, not plain numbers")
    if any(side <= 0 for side in shape):
        raise InputError(f"it is empty: its array has the shape {describe(shape)}")
    size = math.prod(map(int, shape)) * dtype.itemsize
    limit = MAX_LAZY_BYTES if lazy else MAX_LOADED_BYTES
    if size > limit:
        raise InputError(
            f"its header claims {describe(shape)} values ({size / 2**30:,.1f} GiB), over the limit"
            f" of {limit // 2**30:,} GiB for a file read {'in pieces' if lazy else 'whole'}"
        )
    return size


def too_many_pixels() -> InputError:
    return InputError(f"its header claims a size over the limit of {MAX_PICTURE_PIXELS:,} pixels")


def check_length(needed: int, present: int) -> None:
    if needed > present:
        raise InputError(
            f"it is truncated: its header calls for at least {needed:,} bytes,"
            f" and there are {present:,}"
        )


def storable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type to write for values of this one, in formats with no booleans or half floats."""
    wider: dict[str, Any] = {"?": np.uint8, "e": np.float32, "g": np.float64}
    wide: np.dtype[Any] = np.dtype(wider.get(dtype.char, dtype))
    return wide.newbyteorder("=")

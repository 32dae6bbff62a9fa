"""Turns what users pass as data into a scan."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from restorer.model.bounds import limits_of
from restorer.model.errors import InputError
from restorer.model.scan import Scan

_LARGEST_HELD = 1 << 24


def load(source: Any, channel_axis: int | None = None) -> Scan:
    """A scan from a scan, a file's path, or an array, whose last axes are Z, Y and X."""
    if isinstance(source, Scan):
        return source
    if isinstance(source, str | os.PathLike):
        from restorer.files import read

        return read(source)
    try:
        array = np.asarray(source)
    except ValueError as error:
        raise InputError(f"the data are not an array: {error}") from None
    if array.dtype.kind not in "biufc":
        raise InputError(f"the data must be numbers, not {array.dtype}")
    limits = limits_of(array.dtype)
    if np.ma.is_masked(source):
        array = np.where(np.ma.getmaskarray(source), np.nan, array)
    channels = ""
    if channel_axis is not None:
        if not -array.ndim <= channel_axis < array.ndim:
            raise InputError(f"channel_axis is {channel_axis}, but the data have {array.ndim} axes")
        array, channels = np.moveaxis(array, channel_axis, -1), "C"
    spatial = array.ndim - len(channels)
    if not 1 <= spatial <= 4:
        raise InputError(
            f"the data must have one to four axes (TZYX) besides channels, not {spatial}"
        )
    colour = bool(channels) and array.shape[-1] == 3 and spatial > 1
    return Scan(array, "TZYX"[-spatial:] + channels, colour=colour, limits=limits)


def opened(source: Any, channel_axis: int | None = None) -> Scan:
    """As `load`, but the values of a large file stay on the disk until they are needed."""
    if not isinstance(source, str | os.PathLike):
        return load(source, channel_axis)
    from restorer.files import read

    scan = read(source, lazy=True)
    if scan.data.nbytes > _LARGEST_HELD:
        return scan
    return replace(scan, data=np.asarray(scan.data))

"""Reads a folder of clean images as planes to train on, and planes to check the result with."""

from pathlib import Path

import numpy as np

from restorer.files import read, suffix_of
from restorer.model.errors import InputError

from .descent import Array
from .exercises import SIDE

HELD_OUT_EVERY = 25
MAX_HELD_OUT = 16


def read_examples(folder: Path) -> tuple[list[Array], list[Array]]:
    """Planes for training and for validation, in units in which a bright one spans 255."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder. Training needs a folder of clean images.")
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and suffix_of(path.name) and not path.name.startswith(".")
    ]
    planes = [plane for path in paths for plane in _planes(path)]
    if not planes:
        raise InputError(f"{folder}: no image to train on. None there shows any detail.")
    span = np.quantile([np.ptp(np.quantile(plane, [0.001, 0.999])) for plane in planes], 0.9)
    span = span or max(np.ptp(plane) for plane in planes)
    for plane in planes:
        plane *= np.float32(255 / span)
    if len(planes) == 1:
        planes = np.array_split(planes[0], 2, axis=int(np.argmax(planes[0].shape)))
        if min(planes[1].shape) < SIDE:
            raise InputError(f"{folder}: one small image is too little to train on. Add more.")
    held_out = range(0, len(planes), max(HELD_OUT_EVERY, -(-len(planes) // MAX_HELD_OUT)))
    training = [plane for index, plane in enumerate(planes) if index not in held_out]
    return training, [planes[index] for index in held_out]


def _planes(path: Path) -> list[Array]:
    """Each plane of a stack, and each stain. A colour photograph gives its brightness."""
    scan = read(path)
    if "Y" not in scan.axes:
        return []  # a table of notes beside the images
    data = np.array(scan.data, np.float32)
    if "C" in scan.axes:
        data = data.mean(-1) if scan.colour else np.moveaxis(data, -1, 0)
    height, width = data.shape[-2:]
    if min(height, width) < SIDE:
        raise InputError(
            f"{path}: {width} × {height} pixels is too small. Training needs {SIDE} × {SIDE}."
        )
    if not np.isfinite(data).all():
        raise InputError(f"{path}: some pixels are missing. Training needs complete images.")
    return [plane for plane in data.reshape(-1, height, width) if np.ptp(plane) > 0]

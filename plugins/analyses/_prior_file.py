"""Reads and checks a trained prior: an .npz file of plain numbers."""

import zipfile
import zlib
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import numpy as np

import restorer

FORMAT_VERSION = 1
_MOST_BYTES = 16_000_000
_LAYERS = {
    "enter": (32, 32, 1, 1),
    "down": (48, 32, 3, 3),
    "deep": (48, 48, 3, 3),
    "deeper": (48, 48, 3, 3),
    "up": (48, 48, 3, 3),
    "narrow": (32, 48, 1, 1),
    "leave": (32, 32, 3, 3),
    "shortcut": (32, 32, 1, 1),
}
_SHAPES = {
    "plain.level0": (8, 4, 5, 5),
    "guided.level0": (24, 1, 5, 5),
    "guided.level1": (8, 1, 3, 3),
    **{f"{bank}.{number}": () for bank in ("plain", "guided") for number in ("knee", "tail")},
    "guide.probes": (32, 25),
    "guide.hints": (3, 32),
    **{f"guide.{layer}.weight": shape for layer, shape in _LAYERS.items()},
    **{f"guide.{layer}.bias": shape[:1] for layer, shape in _LAYERS.items()},
}

Numbers = dict[str, restorer.Array]


def read_prior(file: "restorer.Source | None") -> Numbers:
    """The prior in this file, or the one that comes with Restorer."""
    if file is None:
        file = str(files("restorer_resources") / "priors" / "photo.npz")
    if not isinstance(file, str):
        raise restorer.InputError("learned: file must be the path of a prior, not an array")
    try:
        status = Path(file).stat()
        return _checked(file, status.st_ino, status.st_mtime_ns)
    except OSError as error:
        raise restorer.InputError(f"{file}: {error.strerror or error}") from None


@lru_cache(maxsize=4)
def _checked(file: str, *version: int) -> Numbers:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise ValueError("it is far too large")
        with np.load(file, allow_pickle=False) as stored:
            found = int(stored["format_version"].item())
            if found != FORMAT_VERSION:
                raise ValueError(f"it has format {found}, and this program reads {FORMAT_VERSION}")
            numbers = {name: stored[name].astype(np.float32) for name in _SHAPES}
        for name, array in numbers.items():
            if array.shape != _SHAPES[name] or not np.isfinite(array).all():
                raise ValueError(f"{name} is damaged")
        for bank in ("plain", "guided"):
            if not (numbers[f"{bank}.knee"] > 0 and 0 <= numbers[f"{bank}.tail"] <= 1):
                raise ValueError(f"the {bank} penalty is damaged")
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = error.args[0] if error.args else "it is cut short"
        raise restorer.InputError(
            f"{file} is not a prior that --train-prior wrote: {cause}"
        ) from None
    return numbers

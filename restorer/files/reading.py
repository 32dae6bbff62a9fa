"""Opening a file of any family, with errors that name the file and the cause."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files.families import FAMILIES, Family, family_of
from restorer.files.lazy import Box, LazyArray, as_data
from restorer.files.requests import PartNeeded, Source
from restorer.model.errors import InputError
from restorer.model.scan import Scan


def split_part(path: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """Split "field.fits[SCI]" into the file and the name of one image in it."""
    whole = Path(path)
    match = re.fullmatch(r"(.+)\[([^\[\]]+)\]", whole.name)
    return (whole.with_name(match[1]), match[2]) if match else (whole, None)


def read(path: str | os.PathLike[str], *, lazy: bool = False) -> Scan:
    """Read an image, a stack or a table of signals.

    A name in brackets after the path, as in "field.fits[SCI]", chooses among a file's images.
    With `lazy`, the data of a TIFF, npy or FITS file stay on disk until they are sliced.
    """
    source = Source(*split_part(path), lazy)
    with explained(source.path):
        family = identified(source)
        scan = family.read(source)
        lazy = lazy and family.in_pieces
        return replace(
            scan,
            data=_finished(scan.data, source.path, lazy=lazy),
            alpha=None if scan.alpha is None else _finished(scan.alpha, source.path, lazy=lazy),
            path=source.path,
            format=family.name,
        )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except PartNeeded as error:
        raise PartNeeded(f"Cannot read {path}: {error}.", error.names) from None
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}.") from error.__cause__
    except ImportError:
        raise
    except MemoryError as error:
        raise InputError(f"Cannot read {path}: it does not fit in memory.") from error
    # The decoders have no common error: a damaged file can raise nearly any.
    except Exception as error:
        if isinstance(error, OSError) and error.filename and error.strerror:
            cause = error.strerror.lower()
        else:
            cause = f"it is truncated or damaged ({str(error) or type(error).__name__})"
        raise InputError(f"Cannot read {path}: {cause}.") from error


def identified(source: Source) -> Family:
    """The family that the name gives, provided that the content agrees."""
    with source.path.open("rb") as file:
        start = file.read(128)
    if not start:
        raise InputError("the file is empty")
    named = family_of(source.path.name)
    zipped = source.path.suffix.lower() == ".gz" and start.startswith(b"\x1f\x8b")
    if not (zipped or named.recognises(start)):
        for actual in FAMILIES:
            if actual.recognises(start):
                raise InputError(
                    f"it is named as {named.title} but holds {actual.title} data."
                    f" Its name should end in {actual.suffixes[0]}"
                )
        if named.signature is not None:
            raise InputError(
                f"it is named as {named.title} but does not begin as such a file does,"
                " so it is misnamed, truncated or damaged"
            )
    if source.part is not None and not named.has_parts:
        raise InputError(f"it holds one array, so there is no [{source.part}] to choose")
    return named


def _finished(array: NDArray[Any] | LazyArray, path: Path, *, lazy: bool) -> NDArray[Any]:
    if not (lazy and isinstance(array, LazyArray)):
        return np.require(np.asarray(array), array.dtype.newbyteorder("="), ["C", "W"])
    fetch = array.fetch

    def explained_fetch(box: Box) -> NDArray[Any]:
        with explained(path):
            return fetch(box)

    return as_data(LazyArray(array.shape, array.dtype, explained_fetch))

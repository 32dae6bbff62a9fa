"""EXIF and XMP, which PNG, JPEG, WebP and TIFF all carry."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from restorer.model.scan import Scan

if TYPE_CHECKING:
    from PIL.Image import Exif

ORIENTATION = 274
CAMERA_DIRECTORY, GPS_DIRECTORY = 34665, 34853
# Make, model, date, artist and copyright: the main directory's tags that are not about layout.
TEXT_TAGS = (271, 272, 306, 315, 33432)
_WIDTH, _HEIGHT, _INTEROPERABILITY = 40962, 40963, 40965


@contextmanager
def _damage_ignored() -> Iterator[None]:
    """Cameras write faulty EXIF often, and it must not cost anyone their picture."""
    faults = (SyntaxError, ValueError, TypeError, AttributeError, OSError, struct.error)
    with warnings.catch_warnings(action="ignore"), suppress(*faults):
        yield


def parsed(block: bytes | None) -> "Exif":
    from PIL.Image import Exif

    exif = Exif()
    with _damage_ignored():
        exif.load(block or b"")
    return exif


def orientation(block: bytes | None) -> Any:
    return parsed(block).get(ORIENTATION) if block else None


def from_tiff(path: Path, offset: int) -> bytes | None:
    """The camera's tags in the TIFF directory at `offset`, as an EXIF block."""
    found, kept = parsed(None), parsed(None)
    with path.open("rb") as file, _damage_ignored():
        header = file.read(4)
        found.endian, found.bigtiff = "<" if header[:2] == b"II" else ">", b"+" in header
        found.load_from_fp(file, offset)
        kept.update({tag: found[tag] for tag in TEXT_TAGS if tag in found})
        for tag in (CAMERA_DIRECTORY, GPS_DIRECTORY):
            if tag in found:
                kept[tag] = {k: v for k, v in found.get_ifd(tag).items() if k != _INTEROPERABILITY}
        return kept.tobytes()
    return None


def for_output(scan: Scan) -> bytes | None:
    """The scan's EXIF block, upright, at the scan's size, and with no stale thumbnail."""
    if not scan.metadata.get("exif"):
        return None
    exif = parsed(scan.metadata["exif"])
    height, width = (scan.data.shape[scan.axes.index(axis)] for axis in "YX")
    with _damage_ignored():
        if ORIENTATION in exif:
            exif[ORIENTATION] = 1
        camera = exif.get_ifd(CAMERA_DIRECTORY) if CAMERA_DIRECTORY in exif else {}
        sizes = {_WIDTH: width, _HEIGHT: height}
        camera.update({tag: side for tag, side in sizes.items() if tag in camera})
        return exif.tobytes().removeprefix(b"Exif\0\0")
    return None


def directory(exif: "Exif", tag: int, offset: int, *, big: bool) -> bytes:
    """One sub-directory, laid out to stand at `offset` in a little-endian TIFF file."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    header = b"II+\0\x08\0\0\0" + bytes(8) if big else b"II*\0" + bytes(4)
    entries = ImageFileDirectory_v2(header, group=tag)
    entries.update({k: v for k, v in exif.get_ifd(tag).items() if k != _INTEROPERABILITY})
    return entries.tobytes(offset)


def xmp_for_output(scan: Scan) -> bytes | None:
    xmp = scan.metadata.get("xmp")
    return re.sub(rb"(tiff:Orientation(?:=[\"']|>))\d", rb"\g<1>1", xmp) if xmp else None

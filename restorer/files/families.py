"""The list of format families. To add one, write its module and give it an entry here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from restorer.files import (
    fits,
    mat,
    npy,
    photo,
    png,
    table_read,
    table_write,
    tiff_read,
    tiff_write,
)
from restorer.files.requests import Output, Source
from restorer.model.errors import InputError
from restorer.model.scan import Scan


@dataclass(frozen=True)
class Family:
    # What `Scan.format` holds.
    name: str
    title: str
    suffixes: tuple[str, ...]
    # A pattern for the first bytes of a file. Text has none.
    signature: bytes | None
    read: Callable[[Source], Scan]
    # The suffix of a result, where that is not the input's own.
    result: str | None = None
    write: Callable[[Path, Output], None] | None = None
    # What it is about a scan that the format cannot hold, if anything.
    refusal: Callable[[Scan], str | None] = lambda scan: None
    holds_complex: bool = False
    has_parts: bool = False
    # Whether `read` can leave the values on the disk, and `write` takes them a piece at a time.
    in_pieces: bool = False
    # What `--format` calls it, where that is not just its name.
    formats: tuple[str, ...] = ()
    # Suffixes that are read but never written.
    only_read: tuple[str, ...] = ()

    def recognises(self, start: bytes) -> bool:
        return self.signature is not None and bool(re.match(self.signature, start, re.DOTALL))


FAMILIES = (
    Family(
        "tif",
        "TIFF",
        (".tif", ".tiff", ".btf", ".tf8", ".lsm"),
        rb"II[*+]\0|MM\0[*+]",
        tiff_read.read,
        result=".tif",
        only_read=(".lsm",),
        write=tiff_write.write,
        refusal=tiff_write.refusal,
        in_pieces=True,
        holds_complex=True,
        has_parts=True,
    ),
    Family("png", "PNG", (".png",), png.SIGNATURE, png.read, write=png.write, refusal=png.refusal),
    Family("jpeg", "JPEG", (".jpg", ".jpeg", ".jfif"), rb"\xff\xd8\xff", photo.read_jpeg, ".png"),
    Family("bmp", "BMP", (".bmp",), rb"BM.{13}\0\0\0", photo.read_bmp, ".png"),
    Family("webp", "WebP", (".webp",), rb"RIFF....WEBP", photo.read_webp, ".png"),
    Family(
        "fits",
        "FITS",
        (".fits", ".fit", ".fts", ".fz", ".fits.fz", ".fits.gz", ".fit.gz"),
        rb"SIMPLE  =",
        fits.read,
        result=".fits",
        only_read=(".fz", ".fits.fz", ".fits.gz", ".fit.gz"),
        write=fits.write,
        refusal=fits.refusal,
        in_pieces=True,
        has_parts=True,
    ),
    Family(
        "npy",
        "npy",
        (".npy",),
        rb"\x93NUMPY",
        npy.read,
        write=npy.write,
        holds_complex=True,
        in_pieces=True,
    ),
    Family(
        "npz", "npz or zip", (".npz",), rb"PK\x03\x04", npy.read_archive, ".npy", has_parts=True
    ),
    Family(
        "mat",
        "MAT",
        (".mat",),
        # Versions 5 to 7.3, and version 4, which begins with a small code for its type.
        rb"MATLAB \d\.\d MAT-file|.{124}(\0[\x01\x02]IM|\x01\0MI)"
        rb"|([\0-\x34]\0\0\0|\0\0[\x03\x04].).{8}[\0\x01]\0\0[\0\x01]",
        mat.read,
        write=mat.write,
        refusal=mat.refusal,
        holds_complex=True,
        has_parts=True,
    ),
    Family(
        "table",
        "a text table",
        (".csv", ".tsv", ".txt", ".dat", ".asc", ".xy", ".dpt", ".prn"),
        None,
        table_read.read,
        write=table_write.write,
        refusal=table_write.refusal,
        formats=("csv", "tsv", "txt"),
    ),
)
SUFFIXES = tuple(suffix for family in FAMILIES for suffix in family.suffixes)
FORMATS = tuple(
    name for family in FAMILIES if family.write for name in family.formats or [family.name]
)
READ_IN_PIECES = tuple(family.name for family in FAMILIES if family.in_pieces)


def suffix_of(name: str) -> str | None:
    """The known suffix that a file name ends with, in lower case."""
    return max((s for s in SUFFIXES if name.lower().endswith(s)), key=len, default=None)


def family_of(name: str) -> Family:
    suffix = suffix_of(name)
    if suffix is None:
        raise InputError(f"its name ends in none of {', '.join(SUFFIXES)}")
    return next(family for family in FAMILIES if suffix in family.suffixes)

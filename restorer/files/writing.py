"""Choosing a result's format, and writing it with what its input said."""

import os
from pathlib import Path

from restorer.files.atomic import atomic
from restorer.files.carrying import carried
from restorer.files.families import FAMILIES, FORMATS, Family, family_of, suffix_of
from restorer.files.lazy import Sliceable
from restorer.files.requests import Output
from restorer.model.errors import InputError
from restorer.model.scan import Scan

ROLES = ("restored", "std")


def output_suffix(scan: Scan, role: str = "restored", format: str | None = None) -> str:
    """The suffix, with its dot, of a result: in the input's family unless that loses something.

    A `format` that cannot hold the scan is refused here, before any work is done.
    """
    _check_role(role)
    if format is not None:
        suffix = "." + format.lower().removeprefix(".")
        if problem := _problem(suffix, scan):
            raise InputError(f"Cannot write the result of {scan.path or 'the data'}: {problem}.")
        return suffix
    family = next((family for family in FAMILIES if family.name == scan.format), None)
    suffix = ".tif"
    if family is not None:
        own = suffix_of(scan.path.name) if scan.path else None
        suffix = family.result or (own if own in family.suffixes else None) or family.suffixes[0]
    if suffix == ".png" and (role == "std" or scan.data.dtype.kind == "f"):
        suffix = ".tif"
    return next(choice for choice in (suffix, ".tif", ".npy") if not _problem(choice, scan))


def write(
    path: str | os.PathLike[str],
    array: Sliceable,
    like: Scan,
    *,
    role: str = "restored",
    recipe: str | None = None,
) -> None:
    """Write `array` in the format of `path`'s suffix, with the metadata of `like`.

    The file appears whole or not at all. `array` may be lazy: it goes to TIFF, npy and FITS in
    pieces. A failure of the disk raises `OSError`.
    """
    _check_role(role)
    target = Path(path)
    try:
        scan, zoom = carried(like, array)
        if problem := _problem(target.name, scan):
            raise InputError(problem)
        writer = family_of(target.name).write
        assert writer is not None
        suffix = suffix_of(target.name) or ""
        with atomic(target) as temporary:
            writer(temporary, Output(array, scan, like, zoom, suffix, role, recipe))
    except InputError as error:
        raise InputError(f"Cannot write {target}: {str(error).rstrip('.')}.") from None


def _check_role(role: str) -> None:
    if role not in ROLES:
        raise ValueError(f"role must be one of {ROLES}, not {role!r}")


def _problem(name: str, scan: Scan) -> str | None:
    """Why a file of this name cannot hold the scan, if it cannot."""
    suffix = suffix_of(name)
    family = family_of(name) if suffix else None
    if family is None or family.write is None or suffix in family.only_read:
        return f"the formats that can be written are {', '.join(FORMATS)}"
    if what := _refusal(family, scan):
        able = [f for f in FORMATS if not _refusal(family_of(f".{f}"), scan)]
        return f"{family.title} cannot hold {what}. Choose one of {', '.join(able)}"
    return None


def _refusal(family: Family, scan: Scan) -> str | None:
    if scan.data.dtype.kind == "c" and not family.holds_complex:
        return "complex numbers"
    return family.refusal(scan)

"""FITS images, cubes and spectra. astropy parses the headers and unpacks compressed data."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files import fits_header
from restorer.files.axes import AXES
from restorer.files.fits_header import number, printable
from restorer.files.lazy import Box, LazyArray, as_data, pieces, slices, stored
from restorer.files.limits import DEFLATE_RATIO, check_array, check_length, describe, storable
from restorer.files.pixel_size import MICRON, even_step
from restorer.files.requests import Output, Source
from restorer.model.errors import InputError
from restorer.model.scan import Scan

_BLOCK = 2880
_TYPES = {8: ">u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_AUXILIARY = re.compile(
    r"(ERR|DQ|VAR|IVAR|STAT|SIG|UNC|MASK|BPM|FLAG|QUAL|WHT|WEIGHT|CON|CTX|AREA|EXP|SAMP|TIME|PSF).*"
)
# Extensions that a WCS refers to.
_WCS_TABLES = ("WCSDVARR", "D2IMARR", "WCS-TAB")
_STALE = ("BLANK", "DATAMIN", "DATAMAX", "CHECKSUM", "DATASUM", "INHERIT", "NEXTEND")
_AXIS_TYPES = {"TIME": "T", "UTC": "T", "MJD": "T", "STOKES": "C", "RGB": "C", "CHANNEL": "C"}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from astropy.io import fits

    # astropy warns of every small departure from the standard, and real headers are full of them.
    with (
        warnings.catch_warnings(action="ignore"),
        path.open("rb") as file,
        fits.open(file, memmap=False, do_not_scale_image_data=True) as units,
    ):
        yield units


def read(source: Source) -> Scan:
    with _opened(source.path) as units:
        index = _chosen(units, source)
        header = _repaired(units[index].header)
        raw = _raw(units, index, source)
        if index and (not units[0].shape or header.get("INHERIT")):
            header.extend(_repaired(units[0].header), unique=True)
        data, limits = _physical(raw, header)
        numbers = _axis_numbers(data.shape, header)
        axes = "".join(axis for axis in AXES if axis in numbers)
        data = data.arranged([data.ndim - numbers[axis] for axis in axes])
        spacing, spacing_unit = fits_header.pixel_size(header, numbers)
        metadata = {
            "fits": header.tostring(),
            "fits_axes": numbers,
            "fits_rank": raw.ndim,
            "fits_tables": _wcs_tables(units),
        }
        if recipe := fits_header.last_recipe(header):
            metadata["recipe"] = recipe
        return Scan(
            as_data(data),
            axes,
            spacing=spacing,
            spacing_unit=spacing_unit if spacing else None,
            unit=str(header.get("BUNIT") or "").strip() or None,
            coordinates=_coordinates(header, numbers, data.shape[0]) if axes[0] == "X" else None,
            colour="C" in axes and header.get(f"CTYPE{numbers['C']}") == "RGB",
            limits=limits,
            metadata=metadata,
        )


def _chosen(units: Any, source: Source) -> int:
    images = [
        i
        for i, unit in enumerate(units)
        if unit.is_image and unit.shape and unit.name not in _WCS_TABLES
    ]
    if not images:
        if len(units) == 1 and units[0].header.get("EXTEND"):
            raise InputError("it holds a header and no image, so it may be truncated")
        raise InputError("it holds no image. Save a FITS table as CSV to restore its columns")
    names = [units[i].name for i in images]
    choices, asked = {}, str(source.part).upper().replace(" ", "")
    for i, name in zip(images, names, strict=True):
        versioned = f"{name},{units[i].ver}"
        if asked in (str(i), versioned) or (asked == name and names.count(name) == 1):
            return i
        label = name if names.count(name) == 1 else versioned
        choices[label if name and label not in choices else str(i)] = i
    science = [label for label, i in choices.items() if units[i].name == "SCI"]
    others = [label for label in choices if not _AUXILIARY.fullmatch(label)]
    evident = science or (others[:1] if images[0] == 0 else others) or list(choices)
    return source.choose(choices, evident, "image")


def _repaired(header: Any) -> Any:
    """A copy without the cards that astropy cannot make legal."""
    from astropy.io import fits

    legal = []
    for card in header.copy().cards:
        try:
            card.verify("silentfix+exception")
        except (fits.VerifyError, ValueError):
            continue
        legal.append(card)
    return fits.Header(legal)


def _raw(units: Any, index: int, source: Source) -> LazyArray:
    from astropy.io import fits

    unit, place, size = units[index], units.fileinfo(index), source.path.stat().st_size
    dtype = np.dtype(_TYPES[unit.header["BITPIX"]])
    zipped = place["file"].compression is not None
    needed = check_array(unit.shape, dtype, lazy=source.lazy and not zipped)
    if zipped:
        check_length(needed // DEFLATE_RATIO, size)
        return LazyArray.of(unit.data)
    if not isinstance(unit, fits.CompImageHDU):
        return stored(source.path, place["datLoc"], unit.shape, dtype)
    check_length(place["datLoc"] + place["datSpan"] - _BLOCK + 1, size)
    path = source.path.absolute()

    def fetch(box: Box) -> NDArray[Any]:
        with _opened(path) as reopened:
            return np.asarray(reopened[index].section[slices(box)])

    return LazyArray(unit.shape, dtype, fetch)


def _physical(raw: LazyArray, header: Any) -> tuple[LazyArray, tuple[float, float] | None]:
    """Apply BZERO, BSCALE and BLANK. Where that gives floats, also give the storable range."""
    zero, scale = number(header, "BZERO", 0), number(header, "BSCALE", 1)
    kind, size = raw.dtype.kind, raw.dtype.itemsize
    blank = header.get("BLANK") if kind != "f" else None
    if blank is None and scale == 1:
        if zero == 0:
            return raw, None
        if zero == _sign_offset(raw.dtype):
            other = np.dtype(f"{'i' if kind == 'u' else 'u'}{size}")
            return raw.mapped(lambda values: _sign_flipped(values).view(other), other), None
    dtype = np.promote_types(raw.dtype, np.float32)

    def convert(values: NDArray[Any]) -> NDArray[Any]:
        physical = (values.astype(np.float64) * scale + zero).astype(dtype)
        return physical if blank is None else np.where(values == blank, np.nan, physical)

    limits = None
    if kind != "f":
        storable_range = np.iinfo(raw.dtype.name)
        ends = np.array([storable_range.min, storable_range.max]) * float(scale) + zero
        limits = float(ends.astype(dtype).min()), float(ends.astype(dtype).max())
    return raw.mapped(convert, dtype), limits


def _sign_offset(stored_type: np.dtype[Any]) -> int | None:
    """The BZERO by which FITS stores integers of the other signedness in this type."""
    half = 1 << (8 * stored_type.itemsize - 1)
    return {"u": -half, "i": half}.get(stored_type.kind)


def _sign_flipped(values: NDArray[Any]) -> NDArray[Any]:
    size = values.dtype.itemsize
    return np.asarray(values.astype(f"u{size}") ^ (1 << (8 * size - 1)))


def _axis_numbers(shape: tuple[int, ...], header: Any) -> dict[str, int]:
    """Each axis letter's FITS axis, which counts from the fastest. Those of length 1 get none."""
    numbers: dict[str, int] = {}
    for n in [n for n, side in enumerate(shape[::-1], 1) if side > 1] or [1]:
        named = _AXIS_TYPES.get(str(header.get(f"CTYPE{n}", "")).upper(), "") if n > 1 else ""
        free = [axis for axis in named + "XYZTC" if axis not in numbers]
        if not free:
            raise InputError(f"it has too many axes: {describe(shape)}")
        numbers[free[0] if numbers else "X"] = n
    if numbers.keys() & {"T", "Z"} and "Y" not in numbers:
        numbers = dict(zip("XYZTC", numbers.values(), strict=False))
    return numbers


def _coordinates(header: Any, numbers: dict[str, int], count: int) -> NDArray[Any] | None:
    n = numbers["X"]
    step = fits_header.step(header, n, n)
    if not step or re.search(r"-\w{3}$", str(header.get(f"CTYPE{n}", ""))):
        return None
    from_reference = np.arange(1, count + 1) - number(header, f"CRPIX{n}", 0)
    return number(header, f"CRVAL{n}", 0) + step * from_reference


def _wcs_tables(units: Any) -> bytes:
    from astropy.io import fits

    tables = [unit.copy() for unit in units if unit.name in _WCS_TABLES]
    if not tables:
        return b""
    buffer = io.BytesIO()
    fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(buffer, output_verify="silentfix+ignore")
    return buffer.getvalue()[_BLOCK:]


def refusal(scan: Scan) -> str | None:
    uneven = scan.coordinates is not None and even_step(scan.coordinates) is None
    return "an uneven x column" if uneven else None


def write(file: Path, output: Output) -> None:
    from astropy.io import fits

    scan, dtype = output.scan, storable(output.array.dtype)
    bitpix = 8 * dtype.itemsize * (-1 if dtype.kind == "f" else 1)
    on_disk = np.dtype(_TYPES[bitpix])
    flipped = dtype.kind != on_disk.kind
    numbers, rank = scan.metadata.get("fits_axes", {}), scan.metadata.get("fits_rank", 0)
    if numbers.keys() != set(scan.axes):
        numbers = {a: n for n, a in enumerate((a for a in "XYZTC" if a in scan.axes), 1)}
        rank = len(numbers)
    sides = {numbers[axis]: side for axis, side in zip(scan.axes, scan.data.shape, strict=True)}

    with warnings.catch_warnings(action="ignore"):
        header = fits.Header([("SIMPLE", True), ("BITPIX", bitpix), ("NAXIS", rank)])
        header.extend([(f"NAXIS{n}", sides.get(n, 1)) for n in range(1, rank + 1)], strip=False)
        header["EXTEND"] = True
        if flipped:
            header.extend([("BSCALE", 1), ("BZERO", _sign_offset(on_disk))], strip=False)
        for card in _carried_header(output, numbers).cards:
            header.append(card, useblanks=False, end=True)
        if output.recipe:
            fits_header.add_recipe(header, output.recipe)
        text = header.tostring()

    order = sorted(range(len(scan.axes)), key=lambda i: -numbers[scan.axes[i]])
    with file.open("wb") as stream:
        stream.write(text.encode("ascii"))
        for piece in pieces(LazyArray.of(output.array).arranged(order), dtype):
            stream.write((_sign_flipped(piece) if flipped else piece).astype(on_disk).data)
        stream.write(bytes(-math.prod(sides.values()) * dtype.itemsize % _BLOCK))
        if scan.data.shape == output.source.data.shape:
            stream.write(scan.metadata.get("fits_tables", b""))


def _carried_header(output: Output, numbers: dict[str, int]) -> Any:
    from astropy.io import fits

    scan = output.scan
    if "fits" in scan.metadata:
        header = fits.Header.fromstring(scan.metadata["fits"])
        header.strip()
        for key in _STALE:
            header.remove(key, ignore_missing=True, remove_all=True)
        zoom = {n: output.zoom.get(axis) for axis, n in scan.metadata["fits_axes"].items()}
        fits_header.regrid(header, zoom)
    else:
        header = fits.Header()
        unit = "um" if scan.spacing_unit == MICRON else printable(scan.spacing_unit or "")
        for axis, n in numbers.items():
            if axis in "TC":
                channels = "RGB" if scan.colour else "CHANNEL"
                header[f"CTYPE{n}"] = "TIME" if axis == "T" else channels
            start, step = 0.0, scan.spacing.get(axis)
            if axis == "X" and scan.coordinates is not None:
                start, step = float(scan.coordinates[0]), even_step(scan.coordinates)
            if step:
                values = {"CRPIX": 1.0, "CRVAL": start, "CDELT": step}
                header.update({f"{key}{n}": value for key, value in values.items()})
                header[f"CUNIT{n}"] = "s" if axis == "T" else unit
    if scan.unit and scan.unit != str(header.get("BUNIT", "")).strip():
        header["BUNIT"] = printable(scan.unit)
    return header

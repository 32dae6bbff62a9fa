"""Writing TIFF, in the input's flavour where that can hold the result."""

import json
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from restorer.files import exif, ome
from restorer.files.lazy import LazyArray, pieces
from restorer.files.limits import storable
from restorer.files.pixel_size import MICRON, density, microns
from restorer.files.requests import Output
from restorer.files.tiff_read import ICC, RECIPE_HEADING, XMP
from restorer.model.scan import Scan

_CLASSIC_BYTES = 2**32 - 2**26
_STRIP_BYTES = 2**18
_ASCII, _BYTE, _LONG, _UNDEFINED, _LONG8 = 2, 1, 4, 7, 16
# ImageJ entries that stay true when the values change, and those that need the same grid too.
_IMAGEJ_KEPT = ("mode", "LUTs", "fps", "loop", "Properties")
_IMAGEJ_PLACED = ("Labels", "ROI", "Overlays", "xorigin", "yorigin", "zorigin")
_IMAGEJ_RANGES = ("min", "max", "Ranges")


def refusal(scan: Scan) -> str | None:
    return None if "Y" in scan.axes else "a signal with no second axis"


def write(file: Path, output: Output) -> None:
    import tifffile

    scan, dtype = output.scan, storable(output.array.dtype)
    flavour = _flavour(scan, dtype)
    data = _with_alpha(scan, dtype)
    axes = scan.axes if scan.alpha is None else scan.axes.replace("C", "") + "C"
    interleaved = flavour == "plain" or scan.colour or scan.alpha is not None
    samples = data.shape[-1] if "C" in axes and interleaved else 1
    if "C" in axes and samples == 1:
        order = [axes.index(axis) for axis in "TZCYX" if axis in axes]
        data, axes = data.arranged(order), "".join(axes[i] for i in order)
    else:
        axes = axes.replace("C", "S")

    options = _colours(scan, samples)
    if dpi := density(scan):
        unit, per_inch = ("CENTIMETER", 2.54) if scan.spacing_unit == MICRON else ("INCH", 1)
        # Below a few nanometres a pixel, the density no longer fits in the tag.
        if max(dpi) / per_inch < 2**32:
            options |= {"resolution": [d / per_inch for d in dpi], "resolutionunit": unit}
    if flavour == "imagej":
        options |= _imagej(output, axes)
    elif flavour == "ome":
        options |= {"description": ome.document(output, dtype, samples), "metadata": None}
    else:
        options |= {"description": _notes(output, data.shape, axes), "metadata": None}

    # Each page has a directory of its own, and each strip an entry in it.
    big = data.nbytes + 512 * math.prod(data.shape[: axes.index("Y")]) > _CLASSIC_BYTES
    block = exif.for_output(scan)
    camera = exif.parsed(block) if block else None
    row_bytes = data.shape[axes.index("X")] * samples * dtype.itemsize
    with tifffile.TiffWriter(
        file, bigtiff=big, byteorder="<", imagej=flavour == "imagej", ome=False
    ) as writer:
        writer.write(
            (piece.tobytes() for piece in pieces(data, dtype.newbyteorder("<"))),
            shape=data.shape,
            dtype=dtype,
            rowsperstrip=max(1, _STRIP_BYTES // row_bytes),
            software="Restorer",
            extratags=list(_tags(scan, camera, big=big)),
            **options,
        )
    if camera:
        _attach_directories(file, camera, big=big)


def _flavour(scan: Scan, dtype: np.dtype[Any]) -> str:
    metadata = scan.metadata
    simple = not scan.colour and scan.alpha is None and scan.data.size * 4 < _CLASSIC_BYTES
    if "imagej" in metadata and simple and dtype.char in "BHf":
        return "imagej"
    lengths = scan.spacing_unit == MICRON or not scan.spacing.keys() - {"T"}
    stains = "C" in scan.axes and not (scan.colour or metadata.get("interleaved"))
    wanted = "ome" in metadata or "imagej" in metadata or stains or scan.spacing.keys() & {"Z", "T"}
    fits = lengths and (dtype.itemsize < 8 or dtype.char == "d") and not metadata.get("cmyk")
    return "ome" if wanted and fits and scan.alpha is None else "plain"


def _with_alpha(scan: Scan, dtype: np.dtype[Any]) -> LazyArray:
    data = LazyArray.of(scan.data)
    if scan.alpha is None:
        return data.mapped(lambda values: values, dtype)
    alpha = LazyArray.of(scan.alpha)
    count = data.shape[-1] if "C" in scan.axes else 1

    def fetch(box: tuple[range, ...]) -> Any:
        place = box[:-1]
        opacity = alpha.fetch(place)[..., None]
        values = data.fetch((*place, range(count))[: data.ndim]).reshape(*opacity.shape[:-1], -1)
        return np.concatenate([values, opacity], axis=-1)[..., list(box[-1])]

    return LazyArray((*alpha.shape, count + 1), dtype, fetch)


def _colours(scan: Scan, samples: int) -> dict[str, Any]:
    if scan.metadata.get("cmyk"):
        photometric, named = "separated", 4
    elif scan.colour:
        photometric, named = "rgb", 3
    else:
        photometric, named = "miniswhite" if scan.metadata.get("white_is_zero") else "minisblack", 1
    extras = ["unspecified"] * (samples - named)
    if scan.alpha is not None:
        extras[-1] = "assocalpha" if scan.metadata.get("premultiplied") else "unassalpha"
    return {
        "photometric": photometric,
        "planarconfig": "contig" if samples > 1 else None,
        "extrasamples": extras or None,
    }


def _imagej(output: Output, axes: str) -> dict[str, Any]:
    scan = output.scan
    given = scan.metadata["imagej"]
    same_grid = scan.data.shape == output.source.data.shape
    kept = _IMAGEJ_KEPT + (_IMAGEJ_PLACED if same_grid else ())
    kept += _IMAGEJ_RANGES if output.role == "restored" else ()
    if output.role == "restored":
        kept += tuple(key for key in given if key in ("cf", "vunit", *map("c{}".format, range(5))))
    notes = {"axes": axes} | {key: given[key] for key in kept if key in given}
    notes = {
        key: _escaped(v) if isinstance(v, str) and key != "Labels" else v
        for key, v in notes.items()
    }
    if "LUTs" not in notes and scan.metadata.get("lut") is not None:
        notes["LUTs"] = [(scan.metadata["lut"] >> 8).astype(np.uint8)]
    info = given.get("Info", "")
    if output.recipe:
        info += ("\n" if info and not info.endswith("\n") else "") + RECIPE_HEADING + output.recipe
    # Lengths go back into the unit that they came in.
    unit, size = scan.spacing_unit, 1.0
    if unit == MICRON:
        unit = given["unit"] if microns(given.get("unit")) else "um"
        size = microns(unit) or 1.0
    steps = {axis: step / size for axis, step in scan.spacing.items() if axis != "T"}
    notes |= {key: _escaped(text) for key, text in (("unit", unit), ("vunit", scan.unit)) if text}
    values = {"Info": info, "spacing": steps.get("Z"), "finterval": scan.spacing.get("T")}
    options: dict[str, Any] = {"metadata": notes | {k: v for k, v in values.items() if v}}
    if {"X", "Y"} <= scan.spacing.keys():
        resolution = [1 / steps[axis] for axis in "XY"]
        options |= {"resolution": resolution, "resolutionunit": "NONE"}
    return options


def _escaped(text: str) -> str:
    """ImageJ's description is ASCII, with one entry a line."""
    return "".join(c if " " <= c <= "~" else f"\\u{ord(c):04X}" for c in text)


def _notes(output: Output, shape: tuple[int, ...], axes: str) -> str:
    """tifffile's JSON description, with an entry for the facts that TIFF has no tag for."""
    scan = output.scan
    own = {
        "format_version": 1,
        "recipe": output.recipe,
        "spacing": {axis: float(step) for axis, step in scan.spacing.items()},
        "spacing_unit": scan.spacing_unit,
        "unit": scan.unit,
        "channel_names": scan.channel_names,
        "description": scan.metadata.get("description"),
        "opaque": scan.metadata.get("opaque"),
    }
    if scan.alpha is not None and scan.alpha.dtype.kind in "iu":
        own["opaque"] = own["opaque"] or int(np.iinfo(scan.alpha.dtype).max)
    entry = {key: value for key, value in own.items() if value}
    return json.dumps(
        {"shape": shape, "axes": axes, **scan.metadata.get("notes", {}), "restorer": entry}
    )


def _tags(scan: Scan, camera: Any, *, big: bool) -> Iterator[tuple[int, int, int, Any, bool]]:
    if icc := scan.metadata.get("icc"):
        yield ICC, _UNDEFINED, len(icc), icc, True
    if xmp := exif.xmp_for_output(scan):
        yield XMP, _BYTE, len(xmp), xmp, True
    for tag, value in (camera or {}).items():
        if tag in exif.TEXT_TAGS and isinstance(value, str):
            yield tag, _ASCII, 0, value.encode("latin-1", "replace"), True
        elif tag in (exif.CAMERA_DIRECTORY, exif.GPS_DIRECTORY):
            yield tag - 1, _LONG8 if big else _LONG, 1, 0, True


def _attach_directories(file: Path, camera: Any, *, big: bool) -> None:
    """tifffile writes no sub-directories. Append them, and turn placeholders into their tags."""
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        tags = tiff.pages.first.tags
        wanted = [tag for tag in (exif.CAMERA_DIRECTORY, exif.GPS_DIRECTORY) if tag in camera]
        entries = {tag: tags[tag - 1].offset for tag in wanted}
    with file.open("r+b") as stream:
        for tag, entry in entries.items():
            stream.write(bytes(stream.seek(0, 2) % 2))
            offset = stream.tell()
            stream.write(exif.directory(camera, tag, offset, big=big))
            stream.seek(entry)
            layout, kind = ("<HHQQ", _LONG8) if big else ("<HHII", _LONG)
            stream.write(struct.pack(layout, tag, kind, 1, offset))

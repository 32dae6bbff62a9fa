"""Reading TIFF: plain, ImageJ, OME and BigTIFF, in any compression."""

import math
import struct
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files import exif, ome
from restorer.files.axes import AXES, INKS, upright
from restorer.files.lazy import Box, LazyArray, as_data, slices
from restorer.files.limits import check_length, describe
from restorer.files.pixel_size import MICRON, MICRONS_PER_INCH, microns, positive, with_density
from restorer.files.requests import Source
from restorer.files.tiff_pixels import samples
from restorer.model.errors import InputError
from restorer.model.scan import Scan

RECIPE_HEADING = "Restorer recipe:\n"
ICC, XMP = 34675, 700
_WHITE_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _MOSAIC = 0, 2, 3, 5, 6, 32803
_LAB = (8, 9, 10)
_JPEG = (6, 7, 33007, 34892)
_UNITS_PER_INCH = {2: 1.0, 3: 2.54, 4: 25.4, 5: MICRONS_PER_INCH}


def read(source: Source) -> Scan:
    import tifffile

    with tifffile.TiffFile(source.path) as tiff:
        _check_whole(tiff)
        index, series = _chosen(tiff, source)
        page = series.keyframe
        data, letters = samples(series, source.path, lazy=source.lazy)
        if _is_unnamed_stack(series):
            letters = letters.replace("S", "Z")
        # Microscope software keeps counts in the pixels, and only display colours in the palette.
        counts = series.kind in ("imagej", "ome", "lsm", "stk") and _is_ramp(page.colormap)
        scan = _interpreted(data, letters, page, keep_indices=counts)
        scan = replace(scan, metadata={**scan.metadata, **_tags(page, source)})
        if series.kind == "ome":
            scan = ome.described(scan, str(tiff.ome_metadata), index)
        elif tiff.is_imagej:
            scan = _with_imagej(scan, tiff.imagej_metadata or {}, page)
        elif series.kind == "shaped":
            scan = _with_notes(scan, (tiff.shaped_metadata or ())[index])
        elif series.kind == "lsm":
            sizes = tiff.lsm_metadata or {}
            spacing = {a: sizes.get(f"VoxelSize{a}", 0) * 1e6 for a in scan.axes}
            scan = replace(scan, spacing=positive(spacing), spacing_unit=MICRON)
        if page.resolutionunit in _UNITS_PER_INCH:
            per_inch = _UNITS_PER_INCH[page.resolutionunit]
            scan = with_density(scan, *(per_inch * value for value in page.resolution))
        return upright(scan, page.tags.valueof(exif.ORIENTATION)) if "Y" in scan.axes else scan


def _check_whole(tiff: Any) -> None:
    """tifffile gives the pages that it can reach and only logs the loss of the others."""
    count, handle, layout = len(tiff.pages), tiff.filehandle, tiff.tiff
    if not count:
        raise InputError("it is truncated: its list of images is missing")
    handle.seek(tiff.pages.next_page_offset)
    link = handle.read(layout.offsetsize)
    if len(link) < layout.offsetsize or struct.unpack(layout.offsetformat, link)[0] >= handle.size:
        raise InputError(f"it is truncated: it breaks off after page {count}")
    if tiff.is_imagej and count == 1:
        page = tiff.pages.first
        if page.is_final:
            planes = (tiff.imagej_metadata or {}).get("images", 1)
            check_length(page.dataoffsets[0] + planes * page.nbytes, handle.size)


def _chosen(tiff: Any, source: Source) -> tuple[int, Any]:
    found = list(tiff.series)
    if len(found) > 1 and source.part is None and not tiff.is_ome:
        # Programs that save a stack page by page leave a series for each page.
        kinds = {(series.shape, series.dtype, len(series)) for series in found}
        if len(kinds) == 1 and len(found[0]) == 1 and not found[0].is_truncated:
            import tifffile

            first = found[0].keyframe
            pages = [series[0] for series in found]
            shape = (len(pages), *first.shape)
            return 0, tifffile.TiffPageSeries(pages, shape, first.dtype, "I" + first.axes)
    largest = max((series.size for series in found), default=0)
    evident = [
        str(index)
        for index, series in enumerate(found)
        if not series.keyframe.is_reduced and series.size * 4 > largest
    ]
    choices = {str(index): (index, series) for index, series in enumerate(found)}
    return source.choose(choices, evident, "image series")


def _is_unnamed_stack(series: Any) -> bool:
    """Unless told otherwise, tifffile marks a stack of three or four slices as colour planes."""
    page = series.keyframe
    unnamed = series.kind == "shaped" and '"axes"' not in (page.shaped_description or "")
    planes = page.photometric == _RGB and page.planarconfig != 1
    return bool(unnamed and planes and series.dtype != np.uint8 and ICC not in page.tags)


def _is_ramp(palette: NDArray[Any] | None) -> bool:
    return palette is not None and np.abs(np.diff(palette.astype(int))).mean() < 2**11


def _interpreted(data: LazyArray, letters: str, page: Any, *, keep_indices: bool) -> Scan:
    """Give the samples their meaning: palette, alpha, colour and axes."""
    kind, bits = page.photometric, page.bitspersample
    if kind in _LAB or kind == _MOSAIC or (kind == _YCBCR and page.compression not in _JPEG):
        raise InputError(f"its colours are stored as {kind.name}. Save it as RGB or grey")
    if data.dtype == bool:
        data = data.mapped(lambda values: values.astype(np.uint8), np.uint8)
    limits = None
    if data.dtype.kind == "u" and isinstance(bits, int) and bits < 8 * data.dtype.itemsize:
        limits = (0, 2**bits - 1)
    if page.samplesperpixel > 1 and "S" not in letters:
        # tifffile stores any three or four planes as colour, even those that it was told are
        # slices or stains. Its names for the axes are then the better witness.
        planar = page.planarconfig != 1
        at = len(letters) - (3 if planar else 1)
        if letters[at] not in ("TZC" if planar else "X"):
            letters = letters[:at] + "S" + letters[at + 1 :]
    metadata: dict[str, Any] = {"interleaved": "S" in letters}

    alpha = None
    marked = [i for i, extra in enumerate(page.extrasamples) if extra in (1, 2)]
    if marked and "S" in letters:
        axis = letters.index("S")
        at = data.shape[axis] - len(page.extrasamples) + marked[0]
        alpha = data.cropped(axis, [at]), letters
        data = data.cropped(axis, [i for i in range(data.shape[axis]) if i != at])
        metadata["premultiplied"] = page.extrasamples[marked[0]] == 1
        metadata["opaque"] = limits[1] if limits else None
    if kind == _PALETTE and page.colormap is not None and not keep_indices:
        data, letters = _expanded(*_without_samples(data, letters), page.colormap)
        kind, limits = _RGB, None
    elif kind == _PALETTE:
        metadata["lut"] = page.colormap

    count = data.shape[letters.index("S")] if "S" in letters else 1
    data, axes = _ordered(data, letters)
    inks = kind == _CMYK and count == len(INKS)
    metadata |= {"cmyk": inks, "white_is_zero": kind == _WHITE_IS_ZERO}
    return Scan(
        as_data(data),
        axes,
        alpha=None if alpha is None else as_data(_ordered(*alpha)[0]),
        channel_names=INKS if inks else (),
        colour=kind in (_RGB, _YCBCR) and count == 3,
        limits=limits,
        metadata=metadata,
    )


def _without_samples(data: LazyArray, letters: str) -> tuple[LazyArray, str]:
    """Drop an axis of samples that has only one left."""
    kept = [i for i, axis in enumerate(letters) if axis != "S" or data.shape[i] > 1]
    return data.arranged(kept), "".join(letters[i] for i in kept)


def _expanded(indices: LazyArray, letters: str, palette: NDArray[Any]) -> tuple[LazyArray, str]:
    colours = palette.T
    # TIFF stores every palette in 16 bits, and writers widen 8 bits in three ways.
    if colours.max() < 256:
        colours = colours.astype(np.uint8)
    elif not (colours % 257).any() or not (colours % 256).any():
        colours = (colours >> 8).astype(np.uint8)
    if (colours == colours[:, :1]).all():
        return indices.mapped(lambda values: colours[:, 0][values], colours.dtype), letters

    def fetch(box: Box) -> NDArray[Any]:
        return np.asarray(colours[:, *slices(box[-1:])][indices.fetch(box[:-1])])

    return LazyArray((*indices.shape, 3), colours.dtype, fetch), letters + "S"


def _ordered(data: LazyArray, letters: str) -> tuple[LazyArray, str]:
    """Name the axes out of TZYXC, and put them in that order. Unnamed pages are depth."""
    data, letters = _without_samples(data, letters)
    if "S" in letters and "C" in letters:
        raise InputError("it has several channels that are each in colour. Save them one by one")
    names = list(letters.replace("S", "C"))
    if "C" not in names and "E" in names:
        names[names.index("E")] = "C"
    free = [axis for axis in "XYZTC" if axis not in names]
    for i in reversed(range(len(names))):
        if names[i] not in AXES or names[i] in names[i + 1 :]:
            if not free:
                raise InputError(f"it has too many axes: {describe(data.shape)} ({letters})")
            names[i] = free.pop(0)
    axes = "".join(axis for axis in AXES if axis in names)
    return data.arranged([names.index(axis) for axis in axes]), axes


def _tags(page: Any, source: Source) -> dict[str, Any]:
    xmp = page.tags.valueof(XMP)
    found = {"icc": page.tags.valueof(ICC), "xmp": xmp.encode() if isinstance(xmp, str) else xmp}
    metadata: dict[str, Any] = {k: v for k, v in found.items() if isinstance(v, bytes)}
    if any(tag in page.tags for tag in (*exif.TEXT_TAGS, exif.CAMERA_DIRECTORY)):
        metadata["exif"] = exif.from_tiff(source.path, page.offset)
    if page.description and not (page.is_ome or page.is_imagej or page.is_shaped):
        metadata["description"] = page.description
    return metadata


def _with_imagej(scan: Scan, notes: dict[str, Any], page: Any) -> Scan:
    notes = dict(notes)
    unit = notes.get("unit")
    across, down = (1 / value if value else 0 for value in page.resolution)
    spacing: dict[str, float] = {}
    if unit and unit not in ("pixel", "pixels"):
        # ImageJ leaves out a depth of exactly one unit.
        steps = {"Z": notes.get("spacing", 1 if "slices" in notes else 0), "Y": down, "X": across}
        for axis, step in steps.items():
            factor = microns(notes.get(f"{axis.lower()}unit", unit)) or 1
            spacing[axis] = abs(step) * factor
        unit = MICRON if microns(unit) else str(unit)
    interval = notes.get("finterval", 0)
    spacing["T"] = interval * ome.seconds(notes.get("tunit")) if math.isfinite(interval) else 0
    spacing = positive({axis: step for axis, step in spacing.items() if axis in scan.axes})
    metadata = {**scan.metadata, "imagej": notes}
    notes["Info"], found, recipe = str(notes.get("Info", "")).partition(RECIPE_HEADING)
    if found:
        metadata["recipe"] = recipe
    return replace(
        scan,
        spacing=spacing,
        spacing_unit=unit if spacing.keys() - {"T"} else None,
        unit=str(notes["vunit"]) if "vunit" in notes and "cf" not in notes else None,
        metadata=metadata,
    )


def _with_notes(scan: Scan, notes: dict[str, Any]) -> Scan:
    """Add what tifffile's JSON description holds, Restorer's own entry included."""
    own = notes.get("restorer", {})
    if own.get("format_version", 1) != 1:
        raise InputError("it was written by a newer version of Restorer")
    others = {
        key: value for key, value in notes.items() if key not in ("shape", "axes", "restorer")
    }
    kept = {key: own[key] for key in ("recipe", "description", "opaque") if key in own}
    return replace(
        scan,
        spacing=positive(own.get("spacing", {})),
        spacing_unit=own.get("spacing_unit"),
        unit=own.get("unit"),
        channel_names=tuple(own.get("channel_names", scan.channel_names)),
        metadata={**scan.metadata, **kept, "notes": others},
    )

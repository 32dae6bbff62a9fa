"""PNG. libpng does the pixels, since Pillow drops 16-bit colour to 8 bits."""

import json
import logging
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files import exif
from restorer.files.axes import picture, upright
from restorer.files.lazy import pieces
from restorer.files.limits import (
    DEFLATE_RATIO,
    MAX_PICTURE_PIXELS,
    check_length,
    describe,
    too_many_pixels,
)
from restorer.files.pixel_size import density, with_density
from restorer.files.requests import Output, Source
from restorer.model.errors import InputError
from restorer.model.scan import Scan

# libpng remarks on how imagecodecs calls it and on harmless chunks. Real faults are raised.
logging.getLogger("imagecodecs").addFilter(lambda note: "PNG warning" not in note.getMessage())

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _PALETTE = 0, 3
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_RECIPE, _SCALE, _XMP = b"Restorer recipe", b"Restorer scale", b"XML:com.adobe.xmp"
_INCHES_PER_METRE = 1 / 0.0254
_BLANK = 65535
_MAX_CHUNK_BYTES = 2**26


def read(source: Source) -> Scan:
    import imagecodecs

    content = source.path.read_bytes()
    listed = list(_chunks(content))
    chunks = dict(listed)
    if b"IHDR" not in chunks:
        raise InputError("it is damaged: it has no PNG header")
    width, height, depth, kind = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    if height * width > MAX_PICTURE_PIXELS:
        raise too_many_pixels()
    check_length(height * width * depth // 8 // DEFLATE_RATIO, len(content))
    if b"acTL" in chunks and int.from_bytes(chunks[b"acTL"][:4]) > 1:
        raise InputError("it is an animation. Save its frames as a TIFF stack")

    pixels = np.atleast_3d(imagecodecs.png_decode(content))
    scan = picture(pixels, has_alpha=pixels.shape[-1] % 2 == 0, metadata=_metadata(listed))
    if kind == _GREY and depth < 8:
        # libpng stretches these to 8 bits.
        top = 2**depth - 1
        scan = replace(scan, data=scan.data // (255 // top), limits=(0, top))
    if kind == _PALETTE and (scan.data == scan.data[..., :1]).all():
        scan = replace(scan, data=scan.data[..., 0], axes="YX", colour=False)
    if "scale" in scan.metadata:
        scan = replace(scan, data=_unscaled(scan.data, scan.metadata["scale"]))
    if b"pHYs" in chunks:
        across, down, metric = struct.unpack(">IIB", chunks[b"pHYs"])
        if metric:
            scan = with_density(scan, across / _INCHES_PER_METRE, down / _INCHES_PER_METRE)
    return upright(scan, exif.orientation(chunks.get(b"eXIf")))


def _chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Every chunk but the pixels."""
    at, name = len(SIGNATURE), b""
    while name != b"IEND":
        check_length(at + 12, len(content))
        length, name = struct.unpack_from(">I4s", content, at)
        check_length(at + 12 + length, len(content))
        if name != b"IDAT":
            yield name, content[at + 8 : at + 8 + length]
        at += 12 + length


def _metadata(chunks: list[tuple[bytes, bytes]]) -> dict[str, Any]:
    metadata: dict[str, Any] = {"png": []}
    for name, body in chunks:
        keyword, _, rest = body.partition(b"\0")
        if name == b"eXIf":
            metadata["exif"] = body
        elif name == b"iCCP":
            metadata["icc"] = _inflated(rest[1:])
        elif name == b"iTXt" and keyword in (_RECIPE, _SCALE, _XMP):
            text = rest[2:].split(b"\0", 2)[-1]
            text = _inflated(text) if rest[0] else text
            if keyword == _XMP:
                metadata["xmp"] = text
            elif keyword == _SCALE:
                metadata["scale"] = json.loads(text)
            else:
                metadata["recipe"] = text.decode(errors="replace")
        elif name in _COLOUR_CHUNKS + _TEXT_CHUNKS or (name == b"pHYs" and not body[-1]):
            metadata["png"].append((name, body))
    return metadata


def _inflated(packed: bytes) -> bytes:
    return zlib.decompressobj().decompress(packed, _MAX_CHUNK_BYTES)


def _unscaled(codes: NDArray[Any], scale: dict[str, Any]) -> NDArray[Any]:
    if scale["format_version"] != 1:
        raise InputError("it was written by a newer version of Restorer")
    values = scale["offset"] + scale["step"] * codes.astype(np.float64)
    return np.where(codes == scale["blank"], np.nan, values)


def refusal(scan: Scan) -> str | None:
    if scan.metadata.get("cmyk"):
        return "CMYK"
    if scan.axes != "YX" and not (scan.axes == "YXC" and scan.data.shape[-1] == 3):
        return f"an array of {describe(scan.data.shape)} ({scan.axes})"
    return None


def write(file: Path, output: Output) -> None:
    import imagecodecs

    scan = output.scan
    codes, depth, scale = _quantised(output)
    if scan.alpha is not None:
        opaque = scan.metadata.get("opaque") or (
            np.iinfo(scan.alpha.dtype).max if scan.alpha.dtype.kind in "iu" else 1
        )
        full = np.iinfo(codes.dtype).max
        alpha = (np.rint(np.clip(rows / opaque, 0, 1) * full) for rows in pieces(scan.alpha, float))
        joined = np.concatenate([rows.astype(codes.dtype).reshape(-1) for rows in alpha])
        codes = np.dstack([codes, joined.reshape(codes.shape[:2])])
    height, width = codes.shape[:2]
    if depth < 8:
        # Packed rows filter just as 8-bit grey ones do, so only the header differs.
        bits = np.unpackbits(codes[..., None], axis=-1)[..., 8 - depth :]
        codes = np.packbits(bits.reshape(height, -1), axis=-1)
    # Filtered rows hold runs, but hardly any other repeats: seeking those takes four times as long.
    encoded = bytes(imagecodecs.png_encode(np.ascontiguousarray(codes), strategy=zlib.Z_RLE))
    header = struct.pack(">IIB", width, height, depth) + encoded[25:29]
    with file.open("wb") as stream:
        stream.write(SIGNATURE)
        for name, body in [(b"IHDR", header), *_chunks_for(output, scale)]:
            stream.write(struct.pack(">I4s", len(body), name) + body)
            stream.write(struct.pack(">I", zlib.crc32(name + body)))
        stream.write(memoryview(encoded)[33:])


def _quantised(output: Output) -> tuple[NDArray[Any], int, dict[str, Any] | None]:
    """The codes to store, their depth, and the scale that gives the values back, if any."""
    array, stored = output.array, output.source.data.dtype
    # In pieces: a large photograph's floats take many times the memory of its codes.
    exact = np.promote_types(array.dtype, np.float32)
    low, high, complete = np.inf, -np.inf, True
    for values in pieces(array, exact):
        known = values[np.isfinite(values)]
        complete = complete and known.size == values.size
        low, high = float(known.min(initial=low)), float(known.max(initial=high))

    def coded(convert: Callable[[Any], Any], top: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        codes, start = np.empty(array.shape, dtype), 0
        for values in pieces(array, exact):
            rounded = np.clip(np.rint(convert(values)), 0, top)
            codes.reshape(-1)[start : start + values.size] = rounded.reshape(-1)
            start += values.size
        return codes

    scale: dict[str, Any] = {"format_version": 1, "offset": 0.0, "blank": None}
    if output.role == "restored" and stored.kind == "u" and stored.itemsize <= 2 and complete:
        full = np.iinfo(stored).max
        top = int(output.scan.limits[1]) if output.scan.limits else full

        def shown(values: NDArray[Any]) -> NDArray[Any]:
            return top - values if output.scan.metadata.get("white_is_zero") else values

        if top not in (1, 3, 15) or stored.itemsize == 2:
            return coded(shown, full, stored), full.bit_length(), None
        if output.scan.axes == "YX" and output.scan.alpha is None:
            return coded(shown, top, stored), top.bit_length(), None
        # Only plain grey has depths under 8.
        codes = coded(lambda values: shown(values) * (full / top), full, stored)
        return codes, 8, scale | {"step": top / full}
    low, high = (low, high) if low <= high else (0.0, 0.0)
    step = (high - low) / (_BLANK - 1) or 1.0

    def stretched(values: NDArray[Any]) -> NDArray[Any]:
        return np.where(np.isfinite(values), (values.astype(np.float64) - low) / step, _BLANK)

    scale |= {"offset": low, "step": step, "blank": _BLANK}
    return coded(stretched, _BLANK, np.dtype(np.uint16)), 16, scale


def _chunks_for(output: Output, scale: dict[str, Any] | None) -> Iterator[tuple[bytes, bytes]]:
    scan = output.scan
    dpi = density(scan)
    for name, body in scan.metadata.get("png", ()):
        if name == b"pHYs" and scan.metadata.get("transposed"):
            body = body[4:8] + body[:4] + body[8:]
        if not (name == b"pHYs" and dpi):
            yield name, body
    if dpi and max(dpi) * _INCHES_PER_METRE < 2**31:
        yield b"pHYs", struct.pack(">IIB", *(round(d * _INCHES_PER_METRE) for d in dpi), 1)
    icc = scan.metadata.get("icc")
    # A grey picture may not have a colour profile, which a grey palette can bring with it.
    if icc and (icc[16:20] == b"GRAY") == (scan.axes == "YX"):
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(icc)
    if block := exif.for_output(scan):
        yield b"eXIf", block
    texts = {
        _XMP: exif.xmp_for_output(scan),
        _RECIPE: (output.recipe or "").encode(),
        _SCALE: json.dumps(scale).encode() if scale else None,
    }
    for keyword, text in texts.items():
        if text:
            yield b"iTXt", keyword + bytes(5) + text

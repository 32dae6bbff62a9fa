"""JPEG, BMP and WebP, through Pillow. They are only read: results go to PNG or TIFF."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from restorer.files import exif
from restorer.files.axes import INKS, picture, upright
from restorer.files.limits import MAX_PICTURE_PIXELS, check_length, too_many_pixels
from restorer.files.pixel_size import with_density
from restorer.files.requests import Source
from restorer.model.errors import InputError
from restorer.model.scan import Scan

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_PILLOW_LIMIT = threading.Lock()


@contextmanager
def _opened(source: Source, format: str) -> Iterator["ImageFile"]:
    """Open a picture under our limit on its size. Pillow's is below what cameras make."""
    from PIL import Image

    with _PILLOW_LIMIT, warnings.catch_warnings(action="ignore"):
        # Pillow warns at this many pixels, and refuses twice as many.
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PICTURE_PIXELS // 2
        try:
            with Image.open(source.path, formats=[format]) as image:
                yield image
        except Image.DecompressionBombError:
            raise too_many_pixels() from None
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def read_jpeg(source: Source) -> Scan:
    with _opened(source, "JPEG") as image:
        # Each block of 64 pixels takes a bit at least. libjpeg would fill in the rest with grey.
        check_length(image.height * image.width // 512, source.path.stat().st_size)
        return _scan(image)


def read_bmp(source: Source) -> Scan:
    with _opened(source, "BMP") as image:
        if image.tile[0].codec_name == "raw":
            check_length(image.height * image.width // 8, source.path.stat().st_size)
        return _scan(image)


def read_webp(source: Source) -> Scan:
    with source.path.open("rb") as file:
        check_length(8 + int.from_bytes(file.read(8)[4:], "little"), source.path.stat().st_size)
    with _opened(source, "WEBP") as image:
        if getattr(image, "n_frames", 1) > 1:
            raise InputError("it is an animation. Save its frames as a TIFF stack")
        return _scan(image)


def _scan(image: "ImageFile") -> Scan:
    image.load()
    names = {"exif": "exif", "icc": "icc_profile", "xmp": "xmp"}
    metadata: dict[str, Any] = {k: image.info[v] for k, v in names.items() if image.info.get(v)}
    if image.mode == "CMYK":
        scan = Scan(np.array(image), "YXC", channel_names=INKS, metadata=metadata | {"cmyk": True})
    elif image.mode == "1":
        scan = Scan(np.array(image).astype(np.uint8), "YX", limits=(0, 1), metadata=metadata)
    elif image.mode == "P":
        scan = picture(np.array(image.convert("RGB")), has_alpha=False, metadata=metadata)
    else:
        scan = picture(np.array(image), has_alpha=image.mode.endswith("A"), metadata=metadata)
    # A palette or WebP file has no other way to say that it is grey.
    if (image.mode == "P" or image.format == "WEBP") and (scan.data == scan.data[..., :1]).all():
        scan = replace(scan, data=scan.data[..., 0], axes="YX", colour=False)
    across, down = image.info.get("dpi", (0, 0))
    scan = with_density(scan, float(across), float(down))
    return upright(scan, exif.orientation(metadata.get("exif")))

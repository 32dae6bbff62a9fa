"""JPEG, BMP and WebP, through Pillow. They are only read: results go to PNG or TIFF."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from restorer.files import exif
from restorer.files.layout import INKS, Source, picture, upright, with_density
from restorer.files.limits import check_length, check_picture
from restorer.model.errors import InputError
from restorer.model.scan import Scan

if TYPE_CHECKING:
    from PIL.Image import Image

# The formats' own classes are used because `Image.open` refuses large pictures by a global limit.


def read_jpeg(source: Source) -> Scan:
    from PIL.JpegImagePlugin import JpegImageFile

    with JpegImageFile(source.path) as image:
        check_picture(image.height, image.width)
        # Each block of 64 pixels takes a bit at least. libjpeg would fill in the rest with grey.
        check_length(image.height * image.width // 512, source.path.stat().st_size)
        return _scan(image)


def read_bmp(source: Source) -> Scan:
    from PIL.BmpImagePlugin import BmpImageFile

    with BmpImageFile(source.path) as image:
        check_picture(image.height, image.width)
        if image.tile[0].codec_name == "raw":
            check_length(image.height * image.width // 8, source.path.stat().st_size)
        return _scan(image)


def read_webp(source: Source) -> Scan:
    from PIL.WebPImagePlugin import WebPImageFile

    with source.path.open("rb") as file:
        check_length(8 + int.from_bytes(file.read(8)[4:], "little"), source.path.stat().st_size)
    with WebPImageFile(source.path) as image:
        check_picture(image.height, image.width)
        if image.n_frames > 1:
            raise InputError("it is an animation. Save its frames as a TIFF stack")
        return _scan(image)


def _scan(image: "Image") -> Scan:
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

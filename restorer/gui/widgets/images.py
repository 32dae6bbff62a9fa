"""Arrays as Qt's images, and those as PNG."""

from PyQt6.QtCore import QBuffer
from PyQt6.QtGui import QImage

from restorer.gui.state.tones import Tone, colour_table
from restorer.model.arrays import Array


def image_of(values: Array, tone: Tone) -> QImage:
    pixels = tone.pixels(values)
    kind = QImage.Format.Format_RGB888 if pixels.ndim == 3 else QImage.Format.Format_Indexed8
    image = wrapped(pixels, kind)
    if pixels.ndim == 2:
        image.setColorTable(colour_table(tone.colour_map))
    return image.convertToFormat(QImage.Format.Format_RGB32)


def wrapped(pixels: Array, kind: QImage.Format) -> QImage:
    """On the array's own memory, which must outlive it."""
    height, width = pixels.shape[:2]
    return QImage(pixels.data, width, height, pixels.strides[0], kind)  # type: ignore[call-overload,no-any-return]


def png_of(image: QImage) -> bytes:
    stream = QBuffer()
    image.save(stream, "PNG")
    return stream.data().data()

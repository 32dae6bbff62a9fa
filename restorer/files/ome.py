"""OME-XML: the facts in it, and the same description fitted to a result."""

import re
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from restorer.files.pixel_size import MICRON, microns, positive
from restorer.files.requests import Output
from restorer.model.scan import Scan

_NAMESPACE = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
_TYPES = {"float32": "float", "float64": "double", "complex64": "complex"}
_RECIPE, _UNIT = "Annotation:RestorerRecipe", "Annotation:RestorerUnit"
# What may follow the annotations in a document.
_LAST = ("ROI", "BinaryOnly")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def seconds(unit: object) -> float:
    """The length of a unit of time, in OME's spelling or ImageJ's."""
    name = str(unit).replace("sec", "s").replace("hr", "h").replace("hour", "h")
    return _SECONDS.get(name, 1.0)


def _parsed(xml: str) -> tuple[Element, str]:
    """The document with its own namespace taken off the tags, and that namespace."""
    root = ElementTree.fromstring(xml)
    namespace = root.tag[1:].partition("}")[0] if root.tag.startswith("{") else _NAMESPACE
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{namespace}}}")
    return root, namespace


def described(scan: Scan, xml: str, index: int) -> Scan:
    """Add what the document says of its image number `index`."""
    root, _ = _parsed(xml)
    pixels = root.findall("Image/Pixels")[index]
    spacing = {
        axis: float(pixels.get(f"PhysicalSize{axis}", 0))
        * (microns(pixels.get(f"PhysicalSize{axis}Unit", MICRON)) or 0)
        for axis in "ZYX"
    }
    spacing["T"] = float(pixels.get("TimeIncrement", 0)) * seconds(pixels.get("TimeIncrementUnit"))
    spacing = positive({axis: step for axis, step in spacing.items() if axis in scan.axes})
    names = tuple(channel.get("Name", "") for channel in pixels.findall("Channel"))
    count = scan.data.shape[-1] if "C" in scan.axes else 1
    metadata = {**scan.metadata, "ome": xml, "ome_image": index}
    if recipe := root.findtext(f".//*[@ID='{_RECIPE}']/Value"):
        metadata["recipe"] = recipe
    bits = int(pixels.get("SignificantBits", 0))
    if scan.data.dtype.kind == "u" and 0 < bits < 8 * scan.data.dtype.itemsize:
        scan = replace(scan, limits=scan.limits or (0, 2**bits - 1))
    return replace(
        scan,
        spacing=spacing,
        spacing_unit=MICRON if spacing.keys() - {"T"} else None,
        unit=root.findtext(f".//*[@ID='{_UNIT}']/Value"),
        channel_names=names if any(names) and len(names) == count else scan.channel_names,
        metadata=metadata,
    )


def document(output: Output, dtype: np.dtype[Any], samples: int) -> bytes:
    """The input's document, or a new one, for planes in the order TZC with `samples` each."""
    scan = output.scan
    blank = '<OME><Image ID="Image:0"><Pixels ID="Pixels:0"/></Image></OME>'
    root, namespace = _parsed(scan.metadata.get("ome", blank))
    images = root.findall("Image")
    image = images[scan.metadata.get("ome_image", 0)]
    # Plates and the like point at the other images, which this file does not hold.
    others = [e for tag in ("Plate", "Screen", "Dataset", "Project") for e in root.findall(tag)]
    for element in [*images, *others] if len(images) > 1 else []:
        if element is not image:
            root.remove(element)
    root.attrib.pop("UUID", None)
    root.set("xmlns", namespace)
    _fit_pixels(image.findall("Pixels")[0], output, dtype, samples)
    for name, text in {_RECIPE: output.recipe, _UNIT: scan.unit}.items():
        _annotate(root, image, name, text)
    xml = ElementTree.tostring(root, encoding="unicode")
    return b'<?xml version="1.0" encoding="UTF-8"?>' + _NOT_XML.sub("\ufffd", xml).encode()


def _fit_pixels(pixels: Element, output: Output, dtype: np.dtype[Any], samples: int) -> None:
    scan = output.scan
    sizes = dict.fromkeys("TZC", 1) | scan.lengths
    sizes["C"] = max(sizes["C"], samples)
    channels = pixels.findall("Channel")
    same_planes = all(output.zoom.get(axis) == 1 for axis in scan.axes if axis not in "YX")
    same_planes &= scan.axes == output.source.axes
    planes = pixels.findall("Plane") if same_planes else []
    if len(channels) != sizes["C"] // samples:
        channels = [Element("Channel", ID=f"Channel:0:{c}") for c in range(sizes["C"] // samples)]
        planes = []
    for channel in channels:
        channel.set("SamplesPerPixel", str(samples))
    if len(scan.channel_names) == len(channels):
        for channel, name in zip(channels, scan.channel_names, strict=True):
            channel.set("Name", name)
    count = sizes["T"] * sizes["Z"] * len(channels)
    pixels[:] = [*channels, Element("TiffData", IFD="0", PlaneCount=str(count)), *planes]

    pixels.attrib.pop("SignificantBits", None)
    pixels.attrib.update({f"Size{axis}": str(side) for axis, side in sizes.items()})
    pixels.attrib.update(
        DimensionOrder="XYCZT",
        Type=_TYPES.get(dtype.name, dtype.name),
        BigEndian="false",
        Interleaved="true" if samples > 1 else "false",
    )
    for axis in scan.axes.replace("C", ""):
        name, unit = ("TimeIncrement", "s") if axis == "T" else (f"PhysicalSize{axis}", MICRON)
        if axis in scan.spacing:
            pixels.attrib.update({name: repr(float(scan.spacing[axis])), f"{name}Unit": unit})
        elif output.zoom.get(axis) != 1:
            pixels.attrib.pop(name, None)


def _annotate(root: Element, image: Element, name: str, text: str | None) -> None:
    for parent in root.findall(f".//*[@ID='{name}']/.."):
        parent[:] = [child for child in parent if child.get("ID") != name]
    if not text:
        return
    annotations = root.find("StructuredAnnotations")
    if annotations is None:
        annotations = Element("StructuredAnnotations")
        root.insert(sum(child.tag not in _LAST for child in root), annotations)
    SubElement(SubElement(annotations, "CommentAnnotation", ID=name), "Value").text = text
    SubElement(image, "AnnotationRef", ID=name)

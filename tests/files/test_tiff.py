from dataclasses import replace

import numpy as np
import pytest
import tifffile

from restorer.files import read
from restorer.model.errors import InputError
from restorer.model.scan import Scan


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.fixture
def hyperstack(rng):
    return rng.integers(0, 4000, (2, 3, 2, 10, 12), np.uint16)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None},
        {"imagej": True},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"byteorder": ">"},
        {"bigtiff": True, "compression": "zstd"},
    ],
)
def test_three_slices_are_not_colour(path, hyperstack, again, options):
    stack = hyperstack[0, :, 0]
    if "imagej" in options:
        options = options | {"metadata": {"axes": "ZYX"}}
    tifffile.imwrite(path, stack, photometric="minisblack", **options)
    for scan in (read(path), again(read(path))):
        assert (scan.axes, scan.colour, scan.data.dtype.isnative) == ("ZYX", False, True)
        np.testing.assert_array_equal(scan.data, stack)


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize(("dtype", "notes"), [("u1", {"axes": "ZYX"}), ("u2", {}), ("f4", {})])
def test_slices_stored_as_colour_planes(path, rng, count, dtype, notes):
    stack = rng.integers(0, 256, (count, 6, 7)).astype(dtype)
    options = {"photometric": "rgb", "planarconfig": "separate", "metadata": notes}
    tifffile.imwrite(path, stack, **options)
    scan = read(path)
    assert (scan.axes, scan.colour, scan.alpha) == ("ZYX", False, None)
    np.testing.assert_array_equal(scan.data, stack)


def test_stack_saved_page_by_page(path, hyperstack):
    for plane in hyperstack[0, :, 0]:
        tifffile.imwrite(path, plane, append=True)
    for lazy in (False, True):
        np.testing.assert_array_equal(read(path, lazy=lazy).data, hyperstack[0, :, 0])


def test_imagej_calibration_is_kept(path, hyperstack, written, recipe):
    notes = {"axes": "TZCYX", "unit": "nm", "spacing": 300, "finterval": 2.5, "Info": "NA = 1.4"}
    tifffile.imwrite(path, hyperstack, imagej=True, resolution=(1 / 130, 1 / 65), metadata=notes)
    scan = read(path)
    np.testing.assert_array_equal(scan.data, np.moveaxis(hyperstack, 2, -1))
    assert scan.spacing == pytest.approx({"T": 2.5, "Z": 0.3, "Y": 0.065, "X": 0.13})
    result = written(scan, scan.data.astype(np.float32) - 5000)
    with tifffile.TiffFile(result) as tiff:
        assert tiff.series[0].axes == "TZCYX"
        np.testing.assert_array_equal(tiff.asarray(), hyperstack - 5000.0)
        assert tiff.imagej_metadata["Info"].startswith("NA = 1.4")
        assert (tiff.imagej_metadata["unit"], tiff.imagej_metadata["spacing"]) == ("nm", 300)
    assert read(result).spacing == pytest.approx(scan.spacing)
    assert read(result).metadata["recipe"] == recipe
    assert read(written(scan, scan.data.astype(float))).spacing == pytest.approx(scan.spacing)


def test_imagej_lookup_table_leaves_the_counts(path, rng):
    counts = rng.integers(0, 256, (6, 7), np.uint8)
    green = np.outer([0, 256, 0], np.arange(256)).astype(np.uint16)
    tifffile.imwrite(path, counts, imagej=True, colormap=green)
    np.testing.assert_array_equal(read(path).data, counts)


def test_ome_description_is_kept(path, hyperstack, written, recipe):
    notes = {
        "axes": "CZTYX",
        "PhysicalSizeX": 130,
        "PhysicalSizeXUnit": "nm",
        "SignificantBits": 12,
    }
    notes |= {"PhysicalSizeY": 0.13, "PhysicalSizeZ": 0.3}
    notes |= {"Channel": {"Name": ["DAPI", "<α>"], "EmissionWavelength": [461, 520]}}
    tifffile.imwrite(path, hyperstack, ome=True, metadata=notes)
    scan = read(path)
    assert (scan.axes, scan.channel_names, scan.limits) == ("TZYXC", ("DAPI", "<α>"), (0, 4095))
    np.testing.assert_array_equal(scan.data, hyperstack.transpose(2, 1, 3, 4, 0))
    finer = scan.data.repeat(2, axis=3).astype(np.float32)
    result = written(replace(scan, unit="photons"), finer)
    pixels = tifffile.xml2dict(tifffile.tiffcomment(result))["OME"]["Image"]["Pixels"]
    assert [channel["EmissionWavelength"] for channel in pixels["Channel"]] == [461, 520]
    back = read(result)
    np.testing.assert_array_equal(back.data, finer)
    assert back.spacing == pytest.approx({"Z": 0.3, "Y": 0.13, "X": 0.065})
    assert (back.unit, back.metadata["recipe"]) == ("photons", recipe)
    assert tifffile.tiffcomment(written(back)).count("<CommentAnnotation") == 2


def test_several_series_need_a_choice(path, hyperstack, again):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for size, position in zip((0.1, 0.2), hyperstack[:, 0, 0], strict=True):
            tiff.write(position, metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    with pytest.raises(InputError, match=r"0, 1.*a\.tif\[0\]"):
        read(path)
    back = again(read(f"{path}[1]"))
    np.testing.assert_array_equal(back.data, hyperstack[1, 0, 0])
    assert back.spacing == {"Y": 0.2, "X": 0.2}


@pytest.mark.parametrize("ome", [False, True])
@pytest.mark.parametrize(("photometric", "count"), [("rgb", 4), ("minisblack", 2)])
def test_alpha_is_set_aside_and_put_back(path, rng, written, photometric, count, ome):
    pixels = rng.integers(0, 256, (8, 9, count), np.uint8)
    options = {"photometric": photometric, "planarconfig": "contig", "ome": ome}
    tifffile.imwrite(path, pixels, extrasamples=["unassalpha"], **options)
    scan = read(path)
    np.testing.assert_array_equal(scan.alpha, pixels[..., -1])
    assert scan.axes == ("YXC" if count == 4 else "YX")
    np.testing.assert_array_equal(tifffile.imread(written(scan)), pixels)
    np.testing.assert_array_equal(read(written(scan, format="png")).alpha, scan.alpha)


def test_measured_density_is_a_pixel_size(path, again):
    tifffile.imwrite(path, np.ones((5, 6)), resolution=(5e4, 4e4), resolutionunit="CENTIMETER")
    scan = read(path)
    assert again(scan).spacing == scan.spacing == pytest.approx({"Y": 0.25, "X": 0.2})
    assert again(scan, np.ones((7, 7))).spacing == {}


def test_white_is_zero_keeps_its_look(path, written):
    tifffile.imwrite(path, np.full((4, 4), 10, np.uint8), photometric="miniswhite")
    scan = read(path)
    with tifffile.TiffFile(written(scan)) as tiff:
        assert (tiff.pages[0].photometric, tiff.asarray()[0, 0]) == (0, 10)
    assert read(written(scan, format="png")).data[0, 0] == 245


@pytest.mark.parametrize("format", ["tif", "fits", "mat"])
@pytest.mark.parametrize("axes", ["YX", "YXC", "ZYX", "TYX", "TYXC", "TZYX", "TZYXC"])
@pytest.mark.parametrize("colour", [False, True])
def test_axes_survive(rng, again, format, axes, colour):
    sides = {"T": 2, "Z": 3, "Y": 5, "X": 4, "C": 3}
    data = rng.normal(size=[sides[axis] for axis in axes])
    spacing = {axis: 0.1 * sides[axis] for axis in axes if axis in "ZYX"}
    scan = Scan(data, axes, spacing, "µm", "counts", colour=colour and "C" in axes)
    back = again(scan, format=format)
    np.testing.assert_array_equal(back.data, data)
    assert back.axes == axes
    if format != "mat":
        assert (back.colour, back.unit) == (scan.colour, "counts")
        assert back.spacing == pytest.approx(spacing)

import tomllib

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from restorer.files import read


@pytest.mark.parametrize(
    "pattern",
    [
        "formats/png/*.png",
        "formats/tiff/*",
        "formats/exif/*6.jpg",
        "microscopy/*",
        "spectra/*",
        "astronomy/*",
        "photos/colour/*",
        "camera-shake/*kernel1.*",
    ],
)
def test_every_file_comes_back(real_data, again, recipe, pattern):
    paths = sorted(real_data.glob(pattern))
    assert paths
    for path in paths:
        scan = read(path)
        assert scan.data.dtype.isnative
        np.testing.assert_array_equal(read(path, lazy=True).data[1::3], scan.data[1::3])
        for role in ("restored", "std"):
            back = again(scan, role=role)
            np.testing.assert_allclose(back.data, scan.data, rtol=1e-12, err_msg=str(path))
            assert (back.axes, back.unit, back.colour) == (scan.axes, scan.unit, scan.colour)
            assert back.spacing == pytest.approx(scan.spacing)
            assert back.metadata.get("dpi", {}) == pytest.approx(scan.metadata.get("dpi", {}), 1e-3)
            assert back.metadata.get("icc") == scan.metadata.get("icc")
            np.testing.assert_array_equal(back.alpha, scan.alpha)
            np.testing.assert_array_equal(back.coordinates, scan.coordinates)
            if scan.format != "npy":
                assert tomllib.loads(back.metadata["recipe"]) == tomllib.loads(recipe)


def test_png_suite_matches_a_third_party(real_data):
    expected = np.load(real_data / "formats/png/expected_rgba.npz")
    for name in expected:
        scan = read(real_data / f"formats/png/{name}.png")
        full = np.iinfo(scan.data.dtype).max
        rgb = np.atleast_3d(scan.data) * (full // scan.limits[1] if scan.limits else 1)
        truth = expected[name].reshape(*rgb.shape[:2], 4)
        assert (rgb == truth[..., :3]).all(), name
        assert ((full if scan.alpha is None else scan.alpha) == truth[..., 3]).all(), name


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_portraits_open_upright(real_data, orientation):
    plain = read(real_data / "formats/exif/Portrait_1.jpg")
    scan = read(real_data / f"formats/exif/Portrait_{orientation}.jpg")
    assert np.abs(scan.data.astype(int) - plain.data).mean() < 3


def test_shapes_show_one_picture(real_data):
    truth = read(real_data / "formats/tiff/shapes_uncompressed.tif").data / 255
    for path in real_data.glob("formats/tiff/shapes_*"):
        if "half" not in path.name:
            scan = read(path)
            top = 1 if scan.data.dtype.kind == "f" else np.iinfo(scan.data.dtype).max
            top = scan.limits[1] if scan.limits else top
            assert scan.axes == "YXC"
            assert np.abs(scan.data[..., :3] / top - truth).mean() < 0.02, path


@pytest.mark.parametrize(
    ("name", "axes", "shape"),
    [
        ("formats/tiff/multi-channel.ome.tif", "YXC", (167, 439, 3)),
        ("formats/tiff/time-series.ome.tif", "TYX", (7, 167, 439)),
        ("formats/tiff/z-series.ome.tif", "ZYX", (5, 167, 439)),
        ("formats/tiff/mri.tif", "ZYX", (27, 128, 128)),
        ("microscopy/dapi_001.tif", "ZYX", (40, 201, 101)),
        ("spectra/silicon_raman.txt", "X", (1024,)),
        ("spectra/tg.csv", "X", (3247,)),
    ],
)
def test_axes(real_data, name, axes, shape):
    scan = read(real_data / name)
    assert (scan.axes, scan.data.shape, scan.colour) == (axes, shape, False)
    assert scan.spacing_unit is None


def test_fits_values_and_cards_survive(real_data, written):
    for path in real_data.glob("astronomy/*.fits"):
        scan = read(path)
        np.testing.assert_array_equal(scan.data, fits.getdata(path))
        before, after = fits.getheader(path), fits.getheader(written(scan))
        kept = set(before) - {"BITPIX", "BZERO", "BSCALE", "DATAMIN", "DATAMAX", "HISTORY", ""}
        assert {key: str(after[key]) for key in kept} == {key: str(before[key]) for key in kept}
    spitzer = read(real_data / "astronomy/spitzer_example_image.fits")
    assert (spitzer.spacing["X"], spitzer.spacing_unit) == (pytest.approx(1.2), "arcsec")


def test_spectra_keep_their_header_and_x_bytes(real_data, written):
    path = real_data / "spectra/silicon_raman.txt"
    scan = read(path)
    np.testing.assert_array_equal(scan.data, np.loadtxt(path, encoding="latin-1")[:, 1])
    before, after = (p.read_bytes().splitlines() for p in (path, written(scan, scan.data + 1)))
    assert after[:38] == before[:38]
    assert [row.split()[0] for row in after[38:1062]] == [row.split()[0] for row in before[38:]]


def test_tiff_keeps_its_exif(real_data, written):
    path = real_data / "formats/tiff/shapes_lzw.tif"
    scan = read(path)
    result = written(scan, scan.data)
    with tifffile.TiffFile(path) as before, tifffile.TiffFile(result) as after:
        assert after.pages[0].tags["ExifTag"].value == before.pages[0].tags["ExifTag"].value
    with Image.open(result) as image:
        np.testing.assert_array_equal(image, scan.data)

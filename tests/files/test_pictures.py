import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from restorer.files import output_suffix, read
from restorer.model.errors import InputError
from restorer.model.scan import Scan


@pytest.fixture
def rgb(rng):
    return rng.integers(0, 256, (12, 20, 3), np.uint8)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_orientation_is_applied_once(tmp_path, rgb, again, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = tmp_path / f"a{suffix}"
    Image.fromarray(rgb).save(path, exif=exif)
    with path.open("rb") as file, Image.open(file) as image:
        truth = np.array(ImageOps.exif_transpose(image))
    scan = read(path)
    np.testing.assert_array_equal(scan.data, truth)
    np.testing.assert_array_equal(read(path, lazy=True).data[2:9:2, ::-3], truth[2:9:2, ::-3])
    np.testing.assert_array_equal(again(scan).data, truth)


@pytest.mark.parametrize("format", ["png", "tif"])
def test_exif_profile_and_density_are_kept(tmp_path, rgb, written, format):
    exif = Image.Exif()
    exif.update({274: 6, 271: "Maker", 34665: {34855: 800}, 34853: {1: "N"}})
    icc = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(rgb).save(tmp_path / "a.jpg", exif=exif, icc_profile=icc, dpi=(300, 150))
    scan = read(tmp_path / "a.jpg")
    assert not scan.spacing
    with Image.open(written(scan, scan.data, format=format)) as image:
        kept = image.getexif()
        assert (kept.get(274, 1), kept[271]) == (1, "Maker")
        assert (kept.get_ifd(34665)[34855], kept.get_ifd(34853)[1]) == (800, "N")
        assert image.info["icc_profile"] == icc
        assert tuple(map(float, image.info["dpi"])) == pytest.approx((150, 300), 1e-3)


def test_broken_exif_costs_no_picture(tmp_path, rgb, again):
    Image.fromarray(rgb).save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\xff\xff\0\0junk")
    assert again(read(tmp_path / "a.jpg")).data.shape == rgb.shape


def test_deep_colour_and_alpha_stay_deep(tmp_path, rng, written):
    rgba = rng.integers(0, 65536, (9, 7, 4), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(rgba))
    scan = read(tmp_path / "a.png")
    np.testing.assert_array_equal(scan.data, rgba[..., :3])
    np.testing.assert_array_equal(imagecodecs.png_decode(written(scan).read_bytes()), rgba)


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tif"])
def test_palettes_are_expanded(tmp_path, rgb, suffix):
    image = Image.fromarray(rgb).quantize(16)
    image.save(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(read(tmp_path / f"a{suffix}").data, image.convert("RGB"))


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_is_not_rgba(tmp_path, written, suffix):
    Image.new("CMYK", (8, 8), (10, 80, 160, 240)).save(tmp_path / f"a{suffix}")
    scan = read(tmp_path / f"a{suffix}")
    assert (scan.alpha, scan.colour) == (None, False)
    with tifffile.TiffFile(written(scan)) as tiff:
        assert tiff.pages[0].photometric == tifffile.PHOTOMETRIC.SEPARATED
        np.testing.assert_allclose(tiff.asarray()[0, 0], (10, 80, 160, 240), atol=2)


def test_png_rounds_and_never_wraps(tmp_path, again):
    Image.new("L", (4, 1)).save(tmp_path / "a.png")
    scan = read(tmp_path / "a.png")
    assert again(scan, np.array([[-3.0, 1.4, 1.6, 300.0]])).data.tolist() == [[0, 1, 2, 255]]
    assert output_suffix(scan, "std") == ".tif"


def test_floats_in_png_keep_their_scale(rng, again):
    data = rng.normal(0, 1e-6, (10, 11))
    data[3, 4] = np.nan
    back = again(Scan(data, "YX"), format="png").data
    np.testing.assert_allclose(back, data, atol=(np.nanmax(data) - np.nanmin(data)) / 1.3e5)


def test_one_bit_stays_one_bit(tmp_path, rng, written):
    bits = rng.random((5, 13)) > 0.5
    Image.fromarray(bits).save(tmp_path / "a.png")
    scan = read(tmp_path / "a.png")
    assert scan.limits == (0, 1)
    with Image.open(written(scan)) as image:
        assert image.mode == "1"
        np.testing.assert_array_equal(image, bits)


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_animations_are_not_cut_to_one_frame(tmp_path, rgb, suffix):
    frames = [Image.fromarray(rgb), Image.fromarray(255 - rgb)]
    frames[0].save(tmp_path / f"a{suffix}", save_all=True, append_images=frames[1:])
    with pytest.raises(InputError, match="animation"):
        read(tmp_path / f"a{suffix}")

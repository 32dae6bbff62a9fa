import gzip

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

from restorer.files import read
from restorer.model.errors import InputError

SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 30.0, "CRVAL2": 40.0}
SKY |= {"CRPIX1": 3.0, "CRPIX2": 7.5}
SCALE = {"CDELT1": -1 / 3600, "CDELT2": 1 / 3600}
CD = {"CD1_1": -0.6 / 3600, "CD1_2": 0.8 / 3600, "CD2_1": 0.8 / 3600, "CD2_2": 0.6 / 3600}
SIP = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 2, "B_ORDER": 2}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.fits"


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_keep_their_type(path, written, dtype):
    data = np.array([[np.iinfo(dtype).min, 1], [5, np.iinfo(dtype).max]], dtype)
    fits.writeto(path, data)
    scan = read(path)
    assert scan.data.dtype == dtype
    np.testing.assert_array_equal(scan.data, data)
    np.testing.assert_array_equal(fits.getdata(written(scan, data)), data)


def test_scale_and_blank(path, written):
    unit = fits.PrimaryHDU(np.array([[1, -99], [3, 4]], np.int16))
    unit.header.update(BSCALE=0.5, BZERO=10, BLANK=-99)
    unit.writeto(path, checksum=True)
    scan = read(path)
    np.testing.assert_array_equal(scan.data, [[10.5, np.nan], [11.5, 12]])
    with fits.open(written(scan)) as units:
        units.verify("exception")
        assert not {"BLANK", "BZERO", "CHECKSUM"} & set(units[0].header)
        np.testing.assert_array_equal(units[0].data, scan.data)


def test_extensions(path, rng, written):
    a, b = rng.normal(size=(2, 5, 6))
    units = [
        fits.PrimaryHDU(header=fits.Header({"TELESCOP": "Ours"})),
        fits.ImageHDU(b, name="ERR"),
    ]
    units.append(fits.ImageHDU(a, fits.Header(SKY | SCALE), name="SCI", ver=1))
    fits.HDUList(units).writeto(path)
    np.testing.assert_array_equal(read(path).data, a)
    np.testing.assert_array_equal(read(f"{path}[err]").data, b)
    with fits.open(written(read(path))) as result:
        result.verify("exception")
        assert (result["SCI"].header["TELESCOP"], result[0].header["CRVAL1"]) == ("Ours", 30)
    fits.append(path, a + 1, fits.Header({"EXTNAME": "SCI", "EXTVER": 2}))
    with pytest.raises(InputError, match=r"ERR, SCI,1, SCI,2.*a\.fits\[SCI,1\]"):
        read(path)
    for choice in ("SCI,2", "3"):
        np.testing.assert_array_equal(read(f"{path}[{choice}]").data, a + 1)


def test_compressed(path, rng, again):
    data = rng.integers(0, 65536, (20, 30), np.uint16)
    packed, zipped = path.with_name("a.fits.fz"), path.with_name("a.fits.gz")
    fits.CompImageHDU(data, fits.Header(SKY | SCALE)).writeto(packed)
    fits.writeto(path, data, fits.Header(SKY | SCALE))
    zipped.write_bytes(gzip.compress(path.read_bytes()))
    for source in (packed, zipped):
        np.testing.assert_array_equal(read(source, lazy=True).data[3:9:2, 4:], data[3:9:2, 4:])
        back = again(read(source))
        np.testing.assert_array_equal(back.data, data)
        assert back.spacing == pytest.approx({"Y": 1, "X": 1})


def test_radio_cube_gets_its_short_axes_back(path, rng, written):
    cube = rng.normal(size=(1, 3, 5, 6))
    fits.writeto(path, cube, fits.Header(SKY | SCALE | {"CTYPE3": "FREQ", "CTYPE4": "STOKES"}))
    scan = read(path)
    assert (scan.axes, scan.colour) == ("ZYX", False)
    np.testing.assert_array_equal(fits.getdata(written(scan)), cube)


def test_spectrum_has_coordinates(path, again):
    fits.writeto(path, np.ones(4), fits.Header({"CRVAL1": 500.0, "CDELT1": -2.0, "CRPIX1": 2}))
    for format in (None, "csv"):
        assert again(read(path), format=format).coordinates.tolist() == [502, 500, 498, 496]


@pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")
@pytest.mark.parametrize(
    "cards",
    [
        CD,
        SCALE | {"CROTA2": 20.0},
        SCALE | {"PC1_1": 0.6, "PC1_2": -0.8, "PC2_1": 0.8, "PC2_2": 0.6},
        CD | SIP | {"A_2_0": 1e-2, "A_1_1": 2e-2, "B_0_2": -1e-2},
    ],
)
def test_finer_grid_points_at_the_same_sky(path, written, cards):
    fits.writeto(path, np.ones((8, 9)), fits.Header(SKY | cards))
    scan = read(path)
    assert scan.spacing == pytest.approx({"Y": 1, "X": 1})
    before, after = WCS(fits.getheader(path)), WCS(fits.getheader(written(scan, np.ones((16, 27)))))
    x, y = np.array([0.0, 8, 3]), np.array([0.0, 2, 7])
    finer = after.all_pix2world((x + 0.5) * 3 - 0.5, (y + 0.5) * 2 - 0.5, 0)
    np.testing.assert_allclose(finer, before.all_pix2world(x, y, 0), rtol=0, atol=1e-9)
    assert "CRVAL1" not in fits.getheader(written(scan, np.ones((5, 5))))


def test_illegal_cards_cost_nothing_else(path, again):
    fits.writeto(
        path, np.ones((3, 3)), fits.Header({"OBSERVER": "Rene", "GAIN": 1.5, "BUNIT": "K"})
    )
    path.write_bytes(path.read_bytes().replace(b"Rene", b"Ren\xe9").replace(b"1.5", b"1,5"))
    assert again(read(path)).unit == "K"

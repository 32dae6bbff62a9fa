import subprocess
import sys

import numpy as np
import pytest
import tifffile
from astropy.io import fits

from restorer.files import LazyArray, lazy, read, write
from restorer.model.errors import InputError

KEYS = [
    ...,
    2,
    (-1, 5, 7),
    np.s_[1:4, 10:35, 15:40],
    np.s_[::2, 3::17, ::-5],
    np.s_[..., 33],
    np.s_[:, None, 36:99],
    np.s_[3:3],
]
GREY = {"photometric": "minisblack"}
SAVERS = {
    "plain.tif": lambda path, a: tifffile.imwrite(path, a, byteorder=">", **GREY),
    "strips.tif": lambda path, a: tifffile.imwrite(
        path, a, compression="lzw", predictor=True, rowsperstrip=8, **GREY
    ),
    "tiles.tif": lambda path, a: tifffile.imwrite(
        path, a, compression="zlib", tile=(16, 32), **GREY
    ),
    "blocks.tif": lambda path, a: tifffile.imwrite(
        path, a, tile=(2, 16, 16), volumetric=True, **GREY
    ),
    "pages.tif": lambda path, a: [tifffile.imwrite(path, p, append=True, metadata=None) for p in a],
    "c.npy": np.save,
    "fortran.npy": lambda path, a: np.save(path, np.asfortranarray(a)),
    "a.fits": fits.writeto,
}


@pytest.fixture
def stack(rng):
    return rng.integers(0, 65536, (5, 37, 45), np.uint16)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(lazy, "PIECE_BYTES", 700)


@pytest.mark.parametrize("name", SAVERS)
def test_slices_match_numpy(tmp_path, stack, name):
    SAVERS[name](tmp_path / name, stack)
    data = read(tmp_path / name, lazy=True).data
    assert isinstance(data, LazyArray)
    assert (data.shape, data.dtype, data.ndim) == (stack.shape, stack.dtype, 3)
    for key in KEYS:
        np.testing.assert_array_equal(data[key], stack[key], strict=True)
    with pytest.raises(IndexError):
        data[5]


@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_colour_slices(tmp_path, stack, planes):
    rgb = np.moveaxis(stack[:3], 0, -1)
    options = {
        "photometric": "rgb",
        "planarconfig": planes,
        "compression": "zlib",
        "tile": (16, 16),
    }
    tifffile.imwrite(
        tmp_path / "a.tif", rgb if planes == "contig" else stack[:3], metadata=None, **options
    )
    data = read(tmp_path / "a.tif", lazy=True).data
    np.testing.assert_array_equal(data[10:35, 5::3, 1:], rgb[10:35, 5::3, 1:])


def test_only_the_strips_asked_for_are_decoded(tmp_path, stack):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, stack[0], compression="zlib", rowsperstrip=8)
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    data = read(path, lazy=True).data
    np.testing.assert_array_equal(data[:32], stack[0, :32])
    with pytest.raises(InputError, match=r"a\.tif: .*damaged"):
        data[32:]


@pytest.mark.parametrize("suffix", [".tif", ".npy", ".fits"])
def test_lazy_arrays_are_written(tmp_path, stack, suffix):
    np.save(tmp_path / "a.npy", stack)
    scan = read(tmp_path / "a.npy", lazy=True)
    write(tmp_path / f"b{suffix}", scan.data, scan)
    np.testing.assert_array_equal(read(tmp_path / f"b{suffix}").data, stack)


COPY = """
import re, sys, astropy.io.fits, tifffile
from pathlib import Path
from restorer.files import read, write

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) >> 10

before = peak()
for source, target in zip(sys.argv[1:], sys.argv[2:]):
    scan = read(source, lazy=True)
    write(target, scan.data, scan)
    scan.data[::50, ::50]
    Path(source).unlink()
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak resident size from /proc")
def test_memory_stays_flat(tmp_path):
    paths = [tmp_path / name for name in ("a.npy", "b.tif", "c.fits", "d.npy")]
    image = np.lib.format.open_memmap(paths[0], "w+", np.float32, (8192, 6144))
    image[-1, -1] = 7
    del image
    run = subprocess.run([sys.executable, "-c", COPY, *paths], capture_output=True, check=True)
    assert int(run.stdout) < 64, "MiB of growth while copying 192 MiB"
    assert read(paths[-1], lazy=True).data[-1, -1] == 7
    paths[-1].unlink()

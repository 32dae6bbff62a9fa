import os
import struct
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image
from scipy import io

from restorer.files import atomic, output_suffix, read, write
from restorer.model.errors import InputError
from restorer.model.scan import Scan

PIXELS = np.random.default_rng(0).integers(0, 256, (96, 128), np.uint8)
STACK = np.stack([PIXELS] * 5)
SAVERS = {
    **{
        f"a.{suffix}": lambda path: Image.fromarray(PIXELS).save(path)
        for suffix in ("png", "jpg", "bmp", "webp", "tif")
    },
    "stack.tif": lambda path: tifffile.imwrite(path, STACK),
    "lzw.tif": lambda path: tifffile.imwrite(path, STACK, compression="lzw", metadata=None),
    "imagej.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True),
    "one-directory.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True, truncate=True),
    "a.ome.tif": lambda path: tifffile.imwrite(path, STACK, compression="zlib"),
    "a.fits": lambda path: fits.writeto(path, STACK),
    "a.fits.gz": lambda path: fits.writeto(path, PIXELS),
    "a.fits.fz": lambda path: fits.CompImageHDU(STACK).writeto(path),
    "a.npy": lambda path: np.save(path, PIXELS),
    "a.npz": lambda path: np.savez(path, PIXELS),
    "a.mat": lambda path: io.savemat(path, {"a": PIXELS}),
}


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", SAVERS)
def test_truncated(tmp_path, name, lazy):
    path = tmp_path / name
    SAVERS[name](path)
    assert 128 in read(path, lazy=lazy).data.shape
    content = path.read_bytes()
    for length in (0, 3, 20, 150, *(len(content) * tenths // 10 for tenths in (2, 5, 9))):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=f"{name}: .*{'truncated' if length else 'is empty'}"):
            read(path, lazy=lazy)


@pytest.mark.parametrize(
    ("name", "wrong", "cause"),
    [
        ("a.jpg", "b.png", "holds JPEG"),
        ("a.png", "b.csv", "holds PNG"),
        ("a.fits", "b.tif", "holds FITS"),
        ("a.tif", "b.mat", "holds TIFF"),
        ("a.png", "b.docx", "ends in none of"),
    ],
)
def test_misnamed(tmp_path, name, wrong, cause):
    SAVERS[name](tmp_path / name)
    with pytest.raises(InputError, match=f"{wrong}: .*{cause}"):
        read((tmp_path / name).rename(tmp_path / wrong))


def test_missing(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png: no such file"):
        read(tmp_path / "gone.png")


def inflate_header(path, side):
    content = bytearray(path.read_bytes())
    if path.suffix == ".png":
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    elif path.suffix == ".jpg":
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, *[min(side, 65000)] * 2)
    elif path.suffix == ".bmp":
        struct.pack_into("<II", content, 18, side, side)
    elif path.suffix == ".mat":
        struct.pack_into("<II", content, 160, side, side)
    elif path.suffix == ".npy":
        content = content.replace(
            b"(96, 128), }".ljust(30), (b"(%d, %d), }" % (side, side)).ljust(30)
        )
    elif path.suffix == ".fits":
        content = content.replace(b"     128", b"%8d" % side, 1).replace(
            b"      96", b"%8d" % side, 1
        )
    else:
        with tifffile.TiffFile(path) as tiff:
            for tag in (page.tags[code] for page in tiff.pages for code in (256, 257, 278)):
                struct.pack_into("<HHII", content, tag.offset, tag.code, 4, 1, side)
    path.write_bytes(content)


@pytest.mark.parametrize(("side", "cause"), [(30_000, "truncated"), (900_000, "over the limit")])
@pytest.mark.parametrize(
    "name", ["a.png", "a.jpg", "a.bmp", "a.mat", "a.npy", "a.fits", "a.tif", "lzw.tif"]
)
def test_large_claims_take_no_memory(tmp_path, name, side, cause):
    path = tmp_path / name
    SAVERS[name](path)
    read(path)
    inflate_header(path, side)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 2e7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("scan", "format", "cause"),
    [
        (Scan(STACK, "ZYX"), "png", "PNG cannot hold .*5 × 96 × 128.*tif, fits, npy"),
        (Scan(STACK, "ZYX"), "csv", "cannot hold"),
        (Scan(PIXELS * 1j, "YX"), "fits", "complex"),
        (Scan(PIXELS, "YX"), "jpg", "can be written are"),
    ],
)
def test_unfit_format_is_refused_before_any_work(tmp_path, scan, format, cause):
    with pytest.raises(InputError, match=cause):
        output_suffix(scan, "restored", format)
    with pytest.raises(InputError, match=cause):
        write(tmp_path / f"a.{format}", scan.data, scan)
    assert not list(tmp_path.iterdir())


def test_failed_write_leaves_the_old_file(tmp_path):
    target = tmp_path / "report.json"
    with atomic(target) as temporary:
        temporary.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(target) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (target.read_text(), list(tmp_path.iterdir())) == ("old", [target])
    (tmp_path / "plain").touch()
    assert target.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_format_loads_only_its_own_library(tmp_path):
    np.save(tmp_path / "a.npy", PIXELS)
    code = "import sys, restorer.files as f; f.read(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, os.fspath(tmp_path / "a.npy")]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert not loaded & {"astropy", "tifffile", "imagecodecs", "scipy.io", "PIL", "h5py"}

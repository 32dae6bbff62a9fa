"""Whole programs, from start to exit: the command and the window, beside scripts of the peers."""

import os
import tempfile
from functools import partial
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import sweep_scenes as scenes
from common import psnr, python
from sweep_rows import Row

import restorer

SIGMA = 15
HUGE = (4001, 5999)
IMPORTS = "import numba, scipy.fft, imageio.v3"
COPY = "import sys, imageio.v3 as iio; iio.imwrite(sys.argv[2], iio.imread(sys.argv[1]))"
# The strengths are those that do best on these inputs.
TOTAL_VARIATION = f"""
import sys, numpy as np, imageio.v3 as iio
from skimage.restoration import denoise_tv_chambolle
y = iio.imread(sys.argv[1])
x = denoise_tv_chambolle(y.astype("f4"), {0.7 * SIGMA}, channel_axis=-1 if y.ndim == 3 else None)
iio.imwrite(sys.argv[2], x.round().clip(0, 255).astype(y.dtype))
"""
WAVELETS = f"""
import sys, numpy as np
from skimage.restoration import cycle_spin, denoise_wavelet
table = np.loadtxt(sys.argv[1], delimiter=",")
options = dict(sigma={SIGMA}, wavelet="sym4", rescale_sigma=False)
table[:, 1] = cycle_spin(table[:, 1], denoise_wavelet, 3, func_kw=options, workers=1)
np.savetxt(sys.argv[2], table, "%.8g", ",")
"""
WINDOW = Path(__file__).with_name("sweep_window.py")


def noisy_file(folder, suffix, shape):
    """The path, and the truth."""
    truth = scenes.spots(shape) if len(shape) == 1 else scenes.photograph(shape)
    data = truth + SIGMA * np.random.default_rng(0).standard_normal(shape, np.float32)
    path = folder / f"input{suffix}"
    if suffix == ".csv":
        np.savetxt(path, np.column_stack([200 + 0.01 * np.arange(len(data)), data]), "%.4f", ",")
    else:
        options = {"quality": 95} if suffix == ".jpg" else {}
        iio.imwrite(path, data.round().clip(0, 255).astype(np.uint8), **options)
    return path, truth


def command(path, *flags, **variables):
    words = "--batch", path, "-o", path.parent / "out", "--overwrite", *flags
    return python("-m", "restorer", *words, **variables)


def window(path, **variables):
    if not os.environ.get("DISPLAY"):
        variables["QT_QPA_PLATFORM"] = "offscreen"
    result = path.with_name(f"shown{path.suffix}")
    return python(WINDOW, path, result, XDG_CONFIG_HOME=str(path.parent), **variables)


def fastest(*programs):
    """Of each, run in turn. A run that compiles does not count, and a long one is not repeated."""
    best = [None] * len(programs)
    for _ in range(3):
        for number, program in enumerate(programs):
            if best[number] is None or best[number].seconds < 2:
                ran = program()
                ran = program() if "compiling" in ran.output else ran
                best[number] = min(ran, best[number] or ran, key=lambda one: one.seconds)
    return best


def compared(name, ours, peer_name, peer, note="", most=None):
    peaks = (max(ran.resident, default=None) for ran in (ours, peer))
    return Row(name, ours.seconds, peer_name, peer.seconds, note, *peaks, most)


def against_script(suffix, shape, flags, peer_name, script, folder, name):
    path, truth = noisy_file(folder, suffix, shape)
    theirs = folder / f"peer{suffix.replace('.jpg', '.png')}"
    ours, peer = fastest(
        partial(command, path, *flags.split()), partial(python, "-c", script, path, theirs)
    )
    results = next((folder / "out").glob("*_restored.*")), theirs
    scores = [psnr(restorer.read(result).data, truth) for result in results]
    note = "" if script == COPY else "{:.1f} dB against {:.1f}".format(*scores)
    return compared(name, ours, peer_name, peer, note)


def through_the_window(folder, name):
    path, _ = noisy_file(folder, ".png", (751, 1001))
    ours, peer = fastest(partial(window, path), partial(command, path))
    return compared(name, ours, "our command", peer)


def start_up(words, most, folder, name):
    ours = partial(python, "-m", "restorer", *words)
    if not words:
        ours = partial(command, noisy_file(folder, ".png", (128, 128))[0])
    ours, peer = fastest(ours, partial(python, "-c", IMPORTS))
    return compared(name, ours, f"`{IMPORTS}`", peer, most=most)


def cold(program, folder, name):
    path, _ = noisy_file(folder, ".png", (256, 256))
    ran = program(path, RESTORER_CACHE=str(folder / "empty"))
    if "compiling" not in ran.output:
        raise RuntimeError("compiling was not shown")
    return Row(name, ran.seconds, "the limit", 15, "compiling is shown", max(ran.resident), most=1)


def _against(suffix, shape, flags="", peer_name="scikit-image TV", script=TOTAL_VARIATION):
    return partial(against_script, suffix, shape, flags, peer_name, script)


PROGRAMS = {
    "start: `--help`": partial(start_up, ["--help"], 0.7),
    "start: a 128² PNG, warm": partial(start_up, [], 3),
    "start: a 256² PNG, empty cache": partial(cold, command),
    "start: the window and a 256² PNG, empty cache": partial(cold, window),
    "window: open, restore and save a 751×1001 PNG": through_the_window,
    "command: a 601×803 colour PNG": _against(".png", (601, 803, 3)),
    "command: a table of 300,001 rows": _against(
        ".csv", (300_001,), "", "NumPy and scikit-image wavelets", WAVELETS
    ),
    "command: 24 MP grey TIFF, `piecewise`": _against(".tif", HUGE, "--preset piecewise"),
    "command: 24 MP grey TIFF, `fast`": _against(".tif", HUGE, "--preset fast"),
    "command: 24 MP colour JPEG, all but the steps": _against(
        ".jpg",
        (*HUGE, 3),
        "--preset piecewise --sampler proximal-descent --steps 1",
        "imageio, to PNG",
        COPY,
    ),
}


def rows(name):
    with tempfile.TemporaryDirectory() as folder:
        yield PROGRAMS[name](Path(folder), name)


def tasks():
    return {name: partial(rows, name) for name in PROGRAMS}

"""Batch at scale: python benchmarks/batch.py [huge] [files] [seams] [memory] [--quick]

Whole commands are timed, in processes of their own. With --quick, pictures and folders are smaller.
"""

import json
import os
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import tifffile
from common import best_time, photographs, print_table, python

import restorer
from restorer.inputs import load
from restorer.parts import Parts
from restorer.pieces.budget import OVERHEAD, Budget
from restorer.pieces.cutting import layout_for
from restorer.tuning.defaults import with_preset

QUICK = "--quick" in sys.argv
BLUR = "gaussian-blur:sigma=1.6"


def command(*words):
    """Seconds, and the resident bytes of all its processes over time."""
    return python("-m", "restorer", *words)[:2]


def noisy(clean, seed=0):
    return (clean + 15 * np.random.default_rng(seed).standard_normal(clean.shape)).astype("f4")


def mosaic(side):
    """Real photographs side by side, with noise."""
    crops = [photograph[:256, :256] for photograph in photographs()]
    count = side // 256
    rows = [
        np.hstack([crops[(7 * y + x) % len(crops)] for x in range(count)]) for y in range(count)
    ]
    return np.vstack([noisy(row, seed) for seed, row in enumerate(rows)])


def huge(folder):
    """Tuning and start-up are left out of the time, or they would flatter the large picture."""
    options = ["--preset", "piecewise", "--steps", 100, "--memory", "700MB", "--overwrite"]
    options += ["--weight", 0.05, "--noise", "gaussian:sigma=15", "-o", folder / "out"]
    tifffile.imwrite(folder / "a.tif", mosaic(256))
    idle = min(command("--batch", folder / "a.tif", *options)[0] for _ in range(2))
    rows, first = [], None
    for side in (2048, 4096 if QUICK else 8192):
        tifffile.imwrite(folder / "a.tif", mosaic(side))
        seconds, resident = command("--batch", folder / "a.tif", *options)
        tiles = json.loads((folder / "out/a_report.json").read_text()).get("tiles", 1)
        pace = (seconds - idle) / side**2
        first = first or pace
        peak = f"{max(resident) / 1e6:.0f}"
        rows.append((side**2 >> 20, tiles, peak, f"{seconds:.1f}", f"{pace / first:.2f}"))
    print_table(
        ["Megapixels", "Tiles", "Peak MB of 700", "Seconds", "Time a pixel, relative"], rows
    )


def files(folder):
    """Against `restore` on the same arrays, in memory, in a warm process on one thread."""
    count, sources = 200 if QUICK else 1000, photographs()
    arrays = [noisy(sources[n % len(sources)][n % 150 :, 99:][:128, :128], n) for n in range(count)]
    (folder / "in").mkdir()
    for n, array in enumerate(arrays):
        tifffile.imwrite(folder / f"in/{n}.tif", array)
    sample = arrays[::9]
    compute = best_time(
        lambda: [restorer.restore(a, preset="piecewise", threads=1) for a in sample], repeats=1
    ) * (count / len(sample))
    rows = []
    for threads in sorted({1, os.cpu_count()}):
        options = ["-o", folder / f"out{threads}", "--preset", "piecewise", "--threads", threads]
        seconds, resident = command("--batch", folder / "in", *options)
        early, late = (f"{resident[len(resident) * n // 10] / 1e6:.0f}" for n in (3, 9))
        rows.append((count, threads, f"{seconds:.1f}", f"{seconds / compute:.2f}", early, late))
    print_table(["Files", "Threads", "Seconds", "Against compute", "MB at 30%", "MB at 90%"], rows)


def seams(folder):
    """The distance of tiled from whole, over the distance of another seed from it."""
    clean, rows = photographs()[3][:320, :320], []
    seam = np.any(np.abs(np.indices(clean.shape) + 0.5 - 160) < 3, axis=0)
    for preset, operator, sigma in [
        ("piecewise", "identity", 25),
        ("piecewise", BLUR, 3),
        ("photo", "identity", 25),
        ("photo", BLUR, 3),
    ][: 3 if QUICK else None]:
        data = restorer.simulate(clean, operator, f"gaussian:sigma={sigma}").scan.data
        options = {"preset": preset, "operator": operator, "steps": 400}
        whole, other, tiled = (
            restorer.restore(data, **options, **change)
            for change in ({}, {"seed": 1}, {"tile": 160})
        )
        ratios = [
            np.linalg.norm((getattr(tiled, name) - getattr(whole, name))[where])
            / np.linalg.norm((getattr(other, name) - getattr(whole, name))[where])
            for name in ("estimate", "std")
            for where in (seam, ~seam)
        ]
        rows.append((preset, operator, *(f"{ratio:.2f}" for ratio in ratios)))
    columns = ["Estimate at seams", "elsewhere", "Error bar at seams", "elsewhere"]
    print_table(["Preset", "Operator", *columns], rows)


def memory(folder):
    """What the budget allows for each value, beside what a watched run takes."""
    random, rows = np.random.default_rng(0), []
    wide, deep = ({"name": "psf", "file": random.random(s)} for s in ((31, 31), (9, 11, 11)))
    for label, shape, options in [
        ("piecewise", (600, 600), {"preset": "piecewise"}),
        ("piecewise, PSF", (600, 600), {"preset": "piecewise", "operator": wide}),
        ("photo, colour", (400, 400, 3), {"preset": "photo", "channel_axis": -1}),
        ("wavelet", (500, 500), {"analysis": "wavelet"}),
        ("astronomy, PSF", (600, 600), {"preset": "astronomy", "operator": wide}),
        ("fluorescence, 3-D PSF", (40, 100, 100), {"preset": "fluorescence", "operator": deep}),
    ]:
        data = random.poisson(100, shape).astype("f4")
        options |= {"weight": 0.05, "steps": 10}
        recipe = restorer.restore(data[(slice(48),) * data.ndim], **options).recipe
        parts = Parts(load(data, options.get("channel_axis")))
        allowed = layout_for(parts, with_preset(recipe), Budget.of("20GB"))[0].need - OVERHEAD
        tracemalloc.start()
        for snapshot in restorer.iterate(data, **options):
            _ = snapshot.estimate, snapshot.std
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append((label, allowed // data.size, peak // data.size))
    print_table(["Recipe", "Bytes allowed a value", "Bytes taken"], rows)


if __name__ == "__main__":
    parts = [huge, files, seams, memory]
    for part in [part for part in parts if part.__name__ in sys.argv] or parts[:3]:
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))

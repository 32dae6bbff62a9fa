"""What the benchmarks share: the real files, scoring, timing and printing."""

import os
import platform
import time
from pathlib import Path

import numpy as np

import restorer

DATA = Path(
    os.environ.get("RESTORER_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
)


def photographs(folder="bsd68"):
    """Each as float64, from 0 to 255."""
    paths = sorted((DATA / "photos" / folder).glob("*.png"))
    if not paths:
        raise SystemExit(f"no photographs in {DATA / 'photos' / folder}; set RESTORER_DATA")
    return [restorer.read(path).data.astype(float) for path in paths]


def psnr(estimate, truth, peak=255.0):
    return 10 * np.log10(peak**2 / np.mean((estimate - truth) ** 2))


def coverage(result, truth):
    """The share of values whose truth lies within the 90% interval."""
    return np.mean(np.abs(result.estimate - truth) <= 1.645 * result.std)


def best_time(work, repeats=5):
    """Seconds for the fastest of several runs, after one to warm up."""
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores"


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print(f"\n{processor()}\n")

"""What the benchmarks share: the real files, scoring, timing and printing."""

import contextlib
import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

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


def resident(process):
    """Its most bytes so far, where the kernel keeps that mark, or else its present ones."""
    status = Path(f"/proc/{process.pid}/status")
    if status.exists():
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    return process.memory_info().rss


class Ran(NamedTuple):
    seconds: float
    # The bytes of all its processes, over time.
    resident: list[int]
    output: str


def python(*words, **variables):
    """Runs the interpreter with these words, and these additions to the environment."""
    with tempfile.TemporaryFile("w+") as output:
        words, sizes, ended = [sys.executable, *map(str, words)], [], threading.Event()
        began = time.perf_counter()
        child = subprocess.Popen(words, stdout=output, stderr=output, env=os.environ | variables)

        def watch(process):
            while not ended.wait(0.02 if len(sizes) < 50 else 0.1):
                with contextlib.suppress(psutil.Error, OSError, IndexError):
                    others = sum(one.memory_info().rss for one in process.children())
                    sizes.append(resident(process) + others)

        threading.Thread(target=watch, args=[psutil.Process(child.pid)], daemon=True).start()
        child.wait()
        seconds = time.perf_counter() - began
        ended.set()
        output.seek(0)
        if child.returncode:
            raise RuntimeError(f"{' '.join(words)} failed: {output.read()}")
        return Ran(seconds, sizes, output.read())


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores"


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print(f"\n{processor()}\n")

import subprocess
import sys
import time

import numpy as np
import pytest
import tifffile

from restorer.cli import main


def _picture(shape=(48, 64), seed=0, sigma=8.0):
    """Blocks of unequal size on a ramp, with noise."""
    random = np.random.default_rng(seed)
    levels = random.uniform(40, 200, [n // 11 + 1 for n in shape])
    clean = levels[np.ix_(*(np.arange(n) // 11 for n in shape))] + np.linspace(0, 20, shape[-1])
    return (clean + sigma * random.standard_normal(shape)).astype(np.float32)


@pytest.fixture
def picture():
    return _picture


@pytest.fixture
def tif(tmp_path, monkeypatch):
    """Writes a noisy picture under the working folder, which is the test's own."""
    monkeypatch.chdir(tmp_path)

    def write(name, *arguments, **keywords):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, _picture(*arguments, **keywords))
        return name

    return write


@pytest.fixture
def batch():
    """`restorer --batch`, in this process, into "out", with a recipe that needs no search."""

    def run(*words, output="out"):
        quick = ["--preset", "piecewise", "--weight", "0.1", "--steps", "20", "--threads", "1"]
        return main([*quick, "-o", output, "--batch", *map(str, words)])

    return run


@pytest.fixture
def started():
    """Starts Python code with arguments, and kills what is still running after the test."""
    processes = []

    def start(code, *words, **keywords):
        keywords = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | keywords
        # A shell's background jobs ignore Ctrl-C, and their children inherit that.
        code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{code}"
        processes.append(
            subprocess.Popen([sys.executable, "-c", code, *map(str, words)], **keywords)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def until():
    def wait(condition):
        for _ in range(12_000):
            if found := condition():
                return found
            time.sleep(0.01)
        pytest.fail("it never happened")

    return wait

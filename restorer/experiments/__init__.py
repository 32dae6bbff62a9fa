"""The figures of the thesis's Chapter 7, redrawn through the public API.

No truth enters any tuning. It only makes the data and scores the results.
"""

import json
import os
import time
from collections.abc import Generator
from importlib import import_module
from pathlib import Path

from restorer.model.errors import InputError

FORMAT_VERSION = 1

_EXPERIMENTS = {
    "figure-7.1": ("phase_diagrams", "Phase diagrams: does the right group size help?"),
    "figure-7.2": ("head", "The Shepp–Logan phantom from random signs, beside TV minimisation"),
    "figure-7.3": ("flat_signal", "A ±1 signal from random signs, with the linf penalty"),
    "figure-7.4": ("penalties", "l1, FIRM and SCAD on inpainting, deblurring and random signs"),
}
NAMES = tuple(_EXPERIMENTS)


def description(name: str) -> str:
    return _EXPERIMENTS[_known(name)][1]


def paths(name: str, folder: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The figure and its numbers."""
    return Path(folder, f"{_known(name)}.png"), Path(folder, f"{_known(name)}.json")


def run(
    name: str,
    folder: str | os.PathLike[str],
    *,
    small: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
) -> Generator[float, None, None]:
    """Yields the share that is done, and writes `paths` at the end. To cancel, stop asking.

    A `small` run takes seconds. A wrong call fails here, before any work.
    """
    from restorer.engine.threads import thread_count

    name, threads = _known(name), thread_count(threads)
    _refuse_existing(name, folder, overwrite)
    Path(folder).mkdir(parents=True, exist_ok=True)
    return _running(name, Path(folder), small, overwrite, threads)


def _running(
    name: str, folder: Path, small: bool, overwrite: bool, threads: int | None
) -> Generator[float, None, None]:
    from restorer.files import atomic

    from .drawing import new_figure
    from .runs import Runs

    began = time.perf_counter()
    experiment = import_module(f".{_EXPERIMENTS[name][0]}", __name__)
    picture, record = paths(name, folder)
    # Opened first, so that a folder which cannot be written costs no work.
    with atomic(record) as record_part, atomic(picture) as picture_part:
        yield 0.0
        figure = new_figure()
        numbers = yield from experiment.draw(figure, Runs(threads), small)
        figure.savefig(picture_part, format="png")
        head = {"format_version": FORMAT_VERSION, "experiment": name, "small": small}
        numbers = head | {"seconds": time.perf_counter() - began} | numbers
        record_part.write_text(json.dumps(numbers, indent=1, allow_nan=False) + "\n", "utf-8")
        _refuse_existing(name, folder, overwrite)
    yield 1.0


def _known(name: str) -> str:
    if (tidy := name.strip().lower()) not in _EXPERIMENTS:
        raise InputError(f"there is no experiment named {name!r}. There are: {', '.join(NAMES)}.")
    return tidy


def _refuse_existing(name: str, folder: str | os.PathLike[str], overwrite: bool) -> None:
    from restorer.files import refuse_existing

    refuse_existing(() if overwrite else paths(name, folder))

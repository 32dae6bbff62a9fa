"""Taking data as the thesis does, and restoring them while reporting progress."""

import math
from collections.abc import Generator
from typing import Any, TypeVar

import numpy as np

import restorer
from restorer.model.arrays import Array
from restorer.simulation import Simulation

T = TypeVar("T")
# Work that yields the share of the experiment that is done.
Work = Generator[float, None, T]

# The thesis's SNR of 5, as its formula turns it into a ratio of amplitudes.
_SIGNAL_TO_NOISE = 10 ** (5 / 10)
NOISE_RULES = {
    "text": "sigma = |Xx| / (sqrt(n) * 10^0.5), as in section 7.1.1",
    "toolbox": "sigma = |Xx| / (n * 10^0.5), as in the code behind the printed figures",
}


def noise_level(clean_data: Array, rule: str) -> Array:
    """For each row, by one of `NOISE_RULES`. The estimators are told it."""
    count = np.sum(~np.isnan(clean_data), axis=-1)
    divisor = np.sqrt(count) if rule == "text" else count
    return np.asarray(np.sqrt(np.nansum(clean_data**2, axis=-1)) / (divisor * _SIGNAL_TO_NOISE))


def taken(truth: Array, operator: Any, rule: str) -> Simulation:
    clean = restorer.simulate(truth, operator)
    sigma = float(noise_level(clean.data.ravel(), rule))
    return restorer.simulate(truth, clean.operator, f"gaussian:sigma={sigma!r}")


def psnr(estimate: Array, truth: Array, peak: float) -> float:
    return 20 * math.log10(peak) - 10 * math.log10(np.mean((estimate - truth) ** 2))


def record(result: restorer.Result) -> dict[str, Any]:
    """What a run chose and how it went."""
    report = result.report
    kept = ("noise_sigma", "weight", "temperature", "steps", "converged", "seconds")
    return {key: report["recipe"][key] for key in ("penalty", "sampler")} | {
        key: report[key] for key in kept
    }


class Runs:
    """The restorations of one experiment, in turn."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._done = 0.0

    def restore(self, share: float, data: Any, **choices: Any) -> Work[restorer.Result]:
        """`share` is about how much of the experiment's time this takes."""
        start = self._done
        for snapshot in restorer.iterate(data, threads=self._threads, **choices):
            self._done = max(self._done, min(start + share * snapshot.progress, 0.99))
            yield self._done
        return snapshot.result()

    def undo(self, share: float, simulation: Simulation, **choices: Any) -> Work[restorer.Result]:
        known = {"operator": simulation.operator, "noise": simulation.noise}
        return self.restore(share, simulation.scan, **known | choices)

"""How the sums over regions vary along a chain, which is what counts their correlations."""

from collections.abc import Sequence

import numpy as np

from restorer.model.arrays import Array
from restorer.model.linear import LinearMap

_MOST_DRAWS = 48
_MOST_BYTES_OF_DRAWS = 1 << 30


def _most_draws(size: int) -> int:
    return min(max(_MOST_BYTES_OF_DRAWS // (4 * size), 12), _MOST_DRAWS)


def bytes_of_draws(size: int) -> int:
    """At most, for an estimate of so many values."""
    return 4 * size * _most_draws(size)


class RegionTracer:
    """Watches a chain. It follows the given masks, and may keep draws for masks chosen later."""

    def __init__(self, linear: LinearMap, masks: Sequence[Array], keep_draws: bool) -> None:
        self._linear = linear
        self._places = [np.nonzero(mask) for mask in masks]
        self._keep_draws = keep_draws
        self._seen = 0
        self._stride = 1
        self.traces: list[list[float]] = [[] for _ in masks]
        self.draws: list[Array] = []

    def __call__(self, x: Array) -> None:
        x = self._linear.framed(x)
        for trace, places in zip(self.traces, self._places, strict=True):
            trace.append(float(x[places].sum(dtype=np.float64)))
        if self._keep_draws and self._seen % self._stride == 0:
            self.draws.append(x.copy())
            if len(self.draws) >= _most_draws(x.size):
                self.draws, self._stride = self.draws[::2], 2 * self._stride
        self._seen += 1


def spread(sums: Sequence[float]) -> float:
    return float(np.std(sums, ddof=1)) if len(sums) > 1 else 0.0

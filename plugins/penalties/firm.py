"""w(r) = r − r²/2μ up to μ, and μ/2 beyond (thesis, 6.23; Gao and Bruce, "WaveShrink with firm
shrinkage")."""

import math
from dataclasses import dataclass
from typing import Annotated

import restorer


@dataclass(frozen=True)
class Firm(restorer.Penalty):
    """Removes small features as l1 does, and leaves large ones at their full height."""

    name = "firm"
    mu: Annotated[
        float,
        restorer.Param(above=0.0, unit="data", typical=3.5, help="Where shrinking stops."),
    ] = restorer.AUTO

    def value(self, r: float) -> float:
        t = min(r, self.mu)
        return t - t * t / (2 * self.mu)

    def prox(self, r: float, step: float) -> float:
        if step < self.mu:
            return min(max(r - step, 0.0) * (self.mu / (self.mu - step)), r)
        # The objective is concave up to μ, so only 0 and r can win.
        return r if r > math.sqrt(step * self.mu) else 0.0


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Firm]

"""w(r) = r²/2δ up to δ, and r − δ/2 beyond."""

from dataclasses import dataclass
from typing import Annotated

import restorer


@dataclass(frozen=True)
class Huber(restorer.Penalty):
    """l1 with its corner rounded: keeps edges, without turning gentle slopes into steps."""

    name = "huber"
    delta: Annotated[
        float,
        restorer.Param(above=0.0, unit="data", typical=0.3, help="The width of the corner."),
    ] = restorer.AUTO

    def value(self, r: float) -> float:
        t = min(r, self.delta)
        return r - t + t * t / (2 * self.delta)

    def derivative(self, r: float) -> float:
        return min(r / self.delta, 1.0)

    def prox(self, r: float, step: float) -> float:
        return max(r - step, r * (self.delta / (self.delta + step)))


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Huber]

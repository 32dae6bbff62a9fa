"""w rises as r up to the knee λ, levels off by aλ, and is (a + 1)λ/2 beyond.

This is (6.25) of the thesis over λ, after Fan and Li, "Variable selection via nonconcave penalized
likelihood and its oracle properties".
"""

from dataclasses import dataclass
from typing import Annotated

import restorer


@dataclass(frozen=True)
class Scad(restorer.Penalty):
    """Exactly l1 for small features, and no shrinking at all for large ones."""

    name = "scad"
    knee: Annotated[
        float,
        restorer.Param(above=0.0, unit="data", typical=1.5, help="Where shrinking starts to ease."),
    ] = restorer.AUTO
    a: Annotated[float, restorer.Param(above=1.0, help="It stops at this many knees.")] = 3.7

    def value(self, r: float) -> float:
        t = min(r, self.a * self.knee)
        return t - max(t - self.knee, 0.0) ** 2 / (2 * (self.a - 1) * self.knee)

    def prox(self, r: float, step: float) -> float:
        end = self.a * self.knee
        bend, soft = end - self.knee, max(r - step, 0.0)
        if step < bend:
            return min(max(soft, (bend * r - step * end) / (bend - step)), r)
        # The objective is concave between the knee and the end, so the minimum lies outside.
        low, high = min(soft, self.knee), max(r, end)
        keep = (high - r) ** 2 + step * (end + self.knee) < (low - r) ** 2 + 2 * step * low
        return high if keep else low


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Scad]

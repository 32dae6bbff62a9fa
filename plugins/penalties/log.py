"""w(r) = (αr)^a + c·log(1 + (r/τ)^b).

This is the prior of Chapter 3 of the thesis, (6.30), less its value at zero. That chapter's
estimator has the weight equal to the temperature.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import restorer


def _power(base: float, exponent: float) -> float:
    """The usual exponent is one, for which `pow` would take most of the time."""
    return base if exponent == 1 else math.pow(base, exponent)


@dataclass(frozen=True)
class Log(restorer.Penalty):
    """Sparser than l1: the larger a feature is, the less it is shrunk."""

    name = "log"
    tau: Annotated[
        float,
        restorer.Param(above=0.0, unit="data", typical=2.0, help="Where the cost starts to bend."),
    ] = restorer.AUTO
    b: Annotated[float, restorer.Param(above=0.0, max=1.0, help="The power inside the log.")] = 1.0
    c: Annotated[float, restorer.Param(above=0.0, help="The weight of the log.")] = 1.0
    alpha: Annotated[
        float, restorer.Param(min=0.0, help="One over the size at which the power term costs 1.")
    ] = 0.0
    a: Annotated[float, restorer.Param(above=0.0, max=1.0, help="That term's power.")] = 1.0

    @classmethod
    def examples(cls) -> "list[Log]":
        return [cls(), cls(b=0.5, c=7.0, alpha=0.3, a=0.4)]

    def value(self, r: float) -> float:
        return _power(self.alpha * r, self.a) + self.c * math.log1p(_power(r / self.tau, self.b))


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Log]

"""w(r) = r²/2."""

from dataclasses import dataclass

import restorer


@dataclass(frozen=True)
class Quadratic(restorer.Penalty):
    """Tikhonov's penalty: a linear filter, which smooths edges along with the noise."""

    name = "quadratic"

    def value(self, r: float) -> float:
        return r * r / 2

    def derivative(self, r: float) -> float:
        return r

    def prox(self, r: float, step: float) -> float:
        return r / (1 + step)


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Quadratic]

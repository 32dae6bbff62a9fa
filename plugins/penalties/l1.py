"""w(r) = r."""

from dataclasses import dataclass

import restorer


@dataclass(frozen=True)
class L1(restorer.Penalty):
    """The Lasso; on a gradient, total variation. Keeps edges sharp and flattens the rest."""

    name = "l1"

    def value(self, r: float) -> float:
        return r

    def prox(self, r: float, step: float) -> float:
        return max(r - step, 0.0)


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [L1]

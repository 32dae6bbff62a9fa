"""w(r) = 2·log(1 + r²/τ²): the prior of Example 3.3.9 of the thesis, less its value at zero."""

import math
from dataclasses import dataclass
from typing import Annotated

import restorer


@dataclass(frozen=True)
class Student(restorer.Penalty):
    """Smooth and heavy-tailed: evens out small features gently and keeps large ones."""

    name = "student"
    tau: Annotated[
        float,
        restorer.Param(above=0.0, unit="data", typical=0.7, help="The size that is shrunk most."),
    ] = restorer.AUTO

    def value(self, r: float) -> float:
        return 2 * math.log1p((r / self.tau) ** 2)

    def derivative(self, r: float) -> float:
        return 4 * r / (self.tau * self.tau + r * r)


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Student]

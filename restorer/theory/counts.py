"""How many standard Gaussian measurements are enough (Propositions 5.4.9 to 5.4.12).

The counts are sufficient, not necessary. A larger `delta` buys a higher probability. `nu` bounds
the dual certificate off the model, and the error bounds grow as 1/(1 − nu).
"""

import math
from dataclasses import dataclass

from .arguments import count, groups_of, number


@dataclass(frozen=True)
class Count:
    proposition: str
    measurements: int
    # That the proposition's error bound holds. None where the thesis says only that it is large.
    probability: float | None
    # That the certificate exists, so that noiseless data give the truth exactly.
    exact_probability: float

    def verdict(self, measurements: int) -> str:
        """Whether so many measurements are enough, in words."""
        asked = f"Proposition {self.proposition} asks for {self.measurements}"
        if count("measurements", measurements) < self.measurements:
            return f"Not guaranteed: {asked}. Fewer may still do, as the bound is cautious."
        if self.probability is None:
            return f"Enough: {asked}. The thesis gives no figure for the probability."
        if not self.probability:
            return f"Not guaranteed: {asked}, but with no positive probability. Raise delta."
        chance = math.floor(1000 * self.probability) / 1000
        return f"Enough with probability at least {chance}: {asked}."


def sparse_count(unknowns: int, nonzero: int, *, delta: float = 2.0, nu: float = 0.9) -> Count:
    """For `l1`."""
    p = count("unknowns", unknowns, least=2)
    s = count("nonzero", nonzero, p)
    delta, nu = _checked(delta, nu)
    inexact = 2 * p ** -_exponent(delta, delta * nu**2 / (2 * s))
    unstable = p ** (1 - delta) + math.exp(-((math.sqrt(2 * math.log(p)) - 1) ** 2) / 2)
    return _count("5.4.9", 2 * delta * s * math.log(p) / nu**2 + s, inexact, unstable)


def saturated_count(unknowns: int, saturated: int, *, delta: float = 2.0, nu: float = 0.9) -> Count:
    """For `linf`, where so many entries have the largest size."""
    p = count("unknowns", unknowns)
    s = count("saturated", saturated, p)
    delta, nu = _checked(delta, nu)
    inexact = 2 * 2 ** (-(s - 1) * _exponent(delta, delta * nu**2 * s / (2 * p)))
    return _count("5.4.10", (1 + 2 * delta * math.log(2) / nu**2) * p - s + 1, inexact, None)


def group_sparse_count(
    unknowns: int, active: int, group: int, *, delta: float = 2.0, nu: float = 0.9
) -> Count:
    """For `l1` on groups, of which `active` are not zero."""
    groups = groups_of(count("unknowns", unknowns), group)
    s = count("active", active, groups)
    delta, nu = _checked(delta, nu, 0)
    each = (1 + delta) * (math.sqrt(group) + 2 * math.sqrt(math.log(groups))) ** 2 / nu**2 + group
    inexact = groups ** (-delta / 2) + groups ** (-(delta**2) / (nu**2 * (4 * delta + 4)))
    return _count("5.4.11", s * each, inexact, groups ** (1 - math.sqrt(1 + delta)) + groups**-2)


def low_rank_count(
    shape: tuple[int, int], rank: int, *, delta: float = 2.0, nu: float = 0.9
) -> Count:
    """For `nuclear`."""
    rows, columns = (count("shape", length) for length in shape)
    r = count("rank", rank, min(rows, columns))
    delta, nu = _checked(delta, nu)
    needed = delta * r * ((1 + 2 / nu**2) * (rows + columns) - (1 + 4 / nu**2) * r)
    return _count("5.4.12", needed, 2 * math.exp(-(nu**2) * (delta - 1) * max(shape) / 8), None)


def _checked(delta: float, nu: float, least: float = 1) -> tuple[float, float]:
    return number("delta", delta, above=least), number("nu", nu, above=0, max=1)


def _exponent(delta: float, share: float) -> float:
    return (math.sqrt(share + delta - 1) - math.sqrt(share)) ** 2


def _count(proposition: str, needed: float, inexact: float, unstable: float | None) -> Count:
    probability = None if unstable is None else max(1 - inexact - unstable, 0.0)
    return Count(proposition, math.ceil(needed), probability, max(1 - inexact, 0.0))

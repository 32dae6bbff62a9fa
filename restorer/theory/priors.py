"""Chapter 3's priors, with the parameters of its corollaries and the remainder of (3.13).

They are for linear regression with Gaussian noise, columns of X that have norm √n, an orthonormal
analysis and R = ∞. The chapter tempers the data term alone, by β ≥ 4σ², so here the weight and
the temperature both equal β/σ².
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from restorer.model.errors import InputError

from .arguments import count, groups_of, number

_LEAST_TEMPERATURE = 4.0


@dataclass(frozen=True)
class SparsityPrior:
    """Run it with `restore(y, operator=X, **prior.choices)`. The fields are those of (6.30)."""

    corollary: str
    penalty: str
    measurements: int
    unknowns: int
    group: int
    sigma: float
    temperature: float
    tau: float
    alpha: float
    a: float
    b: float
    c: float
    # K of (3.12) for the powers a and 1: moments of a group's norm under g.
    moments: tuple[float, float]

    @property
    def choices(self) -> dict[str, Any]:
        names = ("tau", "b", "c", "alpha", "a") if self.penalty == "log" else ("tau",)
        return {
            "noise": f"gaussian:sigma={self.sigma!r}",
            "analysis": f"identity:group={self.group}",
            "penalty": {"name": self.penalty} | {name: getattr(self, name) for name in names},
            "weight": self.temperature,
            "temperature": self.temperature,
        }

    def remainder_terms(self, x: Any) -> dict[str, float]:
        """Φ, Ω and Ψ of Theorem 3.4.1, for a vector to which the estimate is compared."""
        x = np.asarray(x, float)
        if x.size != self.unknowns or not np.isfinite(x).all():
            raise InputError(f"x must be {self.unknowns} finite numbers")
        norms = np.linalg.norm(x.reshape(-1, self.group), axis=1)
        rate = self.temperature * self.sigma**2 / self.measurements
        room = 3 * math.sqrt(self.moments[0]) * len(norms) * self.alpha**self.a
        return {
            "phi": rate * (1 + room + float(np.sum((self.alpha * norms) ** self.a))),
            "omega": rate * self.c * float(np.log1p((norms / self.tau) ** self.b).sum()),
            "psi": 2 * self.moments[1] * math.exp(room) * self.unknowns,
        }

    def remainder(self, x: Any) -> float:
        """By how much the mean of ‖X(estimate − truth)‖²/n can exceed ‖X(x − truth)‖²/n."""
        return sum(self.remainder_terms(x).values())


def log_prior(
    measurements: int,
    unknowns: int,
    sigma: float,
    group: int = 1,
    *,
    a: float = 1.0,
    b: float = 1.0,
    c: float | None = None,
    tau: float | None = None,
    active: int = 1,
    temperature: float = _LEAST_TEMPERATURE,
) -> SparsityPrior:
    """Corollary 3.4.6, with the largest α that it allows.

    It asks only that c > (group + 2)/b and that τ² be of the order 1/pn. By default c is
    (group + 3)/b, and τ makes the remainder least for `active` groups that are far above τ.
    """
    n, p, sigma, temperature = _checked(measurements, unknowns, sigma, temperature)
    groups = groups_of(p, group)
    a, b = number("a", a, above=0, max=1), number("b", b, above=0, max=1)
    c = (group + 3) / b if c is None else number("c", c, above=(group + 2) / b)

    def moment(power: float) -> float:
        """Of the norm to twice this power, for τ = 1."""
        high, low = (2 * power + group) / b, group / b
        return math.exp(
            math.lgamma(high) + math.lgamma(c - high) - math.lgamma(low) - math.lgamma(c - low)
        )

    if tau is None:
        slope = temperature * c * b * count("active", active, groups)
        tau = sigma * math.sqrt(slope / (4 * math.e * moment(1) * p * n))
    tau = number("tau", tau, above=0)
    moments = moment(a) * tau ** (2 * a), moment(1) * tau**2
    alpha = (3 * math.sqrt(moments[0]) * groups) ** (-1 / a)
    return SparsityPrior(
        "3.4.6", "log", n, p, group, sigma, temperature, tau, alpha, a, b, c, moments
    )


def student_prior(
    measurements: int,
    unknowns: int,
    sigma: float,
    *,
    tau: float | None = None,
    active: int = 1,
    temperature: float = _LEAST_TEMPERATURE,
) -> SparsityPrior:
    """Corollary 3.4.3, with α = 0 and τ chosen as in `log_prior`. It allows no groups."""
    n, p, sigma, temperature = _checked(measurements, unknowns, sigma, temperature)
    if tau is None:
        tau = sigma * math.sqrt(temperature * count("active", active, p) / (p * n))
    tau = number("tau", tau, above=0)
    head = "3.4.3", "student", n, p, 1, sigma, temperature, tau
    return SparsityPrior(*head, alpha=0.0, a=1.0, b=1.0, c=4.0, moments=(tau**2, tau**2))


def _checked(n: int, p: int, sigma: float, temperature: float) -> tuple[int, int, float, float]:
    return (
        count("measurements", n),
        count("unknowns", p),
        number("sigma", sigma, above=0),
        number("temperature", temperature, min=_LEAST_TEMPERATURE),
    )

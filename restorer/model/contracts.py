"""The five kinds of plugin, which make up V(x) = F(Xx, y) + weight · Σ_b w(‖(Dx)_b‖₂)."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .arrays import Array
from .errors import InputError
from .grid import Grid
from .linear import LinearMap, Transform
from .plugin import Plugin
from .prox import numerical_prox

if TYPE_CHECKING:
    from restorer.engine.graph import Lazy
    from restorer.engine.target import Target


class Operator(Plugin, ABC):
    """X: how the data were taken."""

    kind = "operator"

    @abstractmethod
    def bind(self, grid: Grid) -> LinearMap:
        """The map that gives data on `grid`."""

    def located(self, grid: Grid) -> Grid:
        """The grid, with the voxel size that this operator was told, for the analysis to use."""
        return grid

    def observed(self, grid: Grid) -> Array | None:
        """Which data count, where not all do. The others are treated as NaN."""
        return None

    def simulate(self, clean: Array, grid: Grid) -> "tuple[Array, Operator]":
        """Noiseless data from a clean picture on `grid`, and the operator that restores them.

        Override this where the data are not on the picture's grid.
        """
        linear = self.bind(grid)
        if linear.reach is None:
            raise InputError(f"{self.name} does not say how to simulate its data")
        data = linear.forward(linear.guess(clean))
        observed = self.observed(grid)
        return (data if observed is None else np.where(observed, data, np.nan)), self

    def remarks(self, grid: Grid) -> list[str]:
        """What the report should tell users about how their input was taken."""
        return []


class Noise(Plugin, ABC):
    """F: the negative log-likelihood, in the data's units.

    `value` and `gradient` take one datum, and are compiled like a penalty's methods. Where
    `separable` is False they take whole arrays instead, in which unobserved data equal their
    predictions.
    """

    kind = "noise"
    separable: ClassVar[bool] = True
    # Outliers make a variance meaningless, so the weight is then judged on held-out data.
    heavy_tailed: ClassVar[bool] = False
    # Where the recipe names no prior, this takes the place of `piecewise`.
    usual_preset: ClassVar[str | None] = None

    @abstractmethod
    def value(self, predicted: Any, observed: Any) -> Any:
        """The loss: zero for a perfect fit."""

    @abstractmethod
    def gradient(self, predicted: Any, observed: Any) -> Any:
        """The derivative of `value` with respect to `predicted`."""

    @abstractmethod
    def curvature(self, observed: Array) -> float | Array:
        """A bound on the second derivative: one for all data, or one for each."""

    @abstractmethod
    def variance(self, predicted: Array) -> float | Array:
        """The variance of the data about these predictions, on the predictions' scale."""

    @abstractmethod
    def sample(self, predicted: Array, random: np.random.Generator) -> Array:
        """Noisy data."""

    @classmethod
    def evident(cls, data: Array) -> bool:
        """Whether a picture plainly has this noise. Asked where the recipe names none."""
        return False

    @property
    def quadratic(self) -> bool:
        """Whether the second derivative is `curvature` everywhere."""
        return False

    @property
    def least(self) -> float:
        """A lower bound on the unknown that this noise implies."""
        return -np.inf

    @property
    def keeps_flux(self) -> bool:
        """Whether the light above `least` is to be scaled so that it adds up to the data's."""
        return False

    def for_simulation(self) -> Self:
        """This noise with any parameter filled in that has an ideal value."""
        return self

    def predictor(self, observed: Array) -> Array:
        """Roughly the predictions that would fit these data exactly."""
        return observed

    def outliers(self, data: Array) -> Array | None:
        """A mask of the data to treat as unobserved. Asked only where they form a picture."""
        return None

    def censoring(self, limits: tuple[float, float]) -> tuple[float, float]:
        """The limits of a type that hide values beyond them; an infinity where one does not."""
        return limits

    def censored_value(self, predicted: float, limit: float, side: float) -> float:
        """The loss of a datum known only to be at least (side 1) or at most (side −1) `limit`."""
        return self.value(predicted, limit) if side * self.gradient(predicted, limit) < 0 else 0.0

    def censored_gradient(self, predicted: float, limit: float, side: float) -> float:
        slope: float = self.gradient(predicted, limit)
        return slope if side * slope < 0 else 0.0


class Analysis(Plugin, ABC):
    """D, with its groups: what the penalty looks at."""

    kind = "analysis"
    # True where `bind` gives a penalty for each group, so that the recipe needs none.
    brings_penalty: ClassVar[bool] = False

    @abstractmethod
    def bind(self, grid: Grid) -> Transform:
        """The transform of an unknown on `grid`."""


class Penalty(Plugin, ABC):
    """w: the cost of a group whose norm is r, in the data's units.

    Only `value` is needed. A closed `prox` is a little faster, and a penalty that is smooth
    everywhere, at zero too, may give `derivative`, which spares the chains any smoothing.

    Where `separable` is False, `value` and `prox` take the whole array of groups instead, with
    the members of each group along the first axis.
    """

    kind = "penalty"
    separable: ClassVar[bool] = True
    # What it goes with where the recipe names no analysis.
    usual_analysis: ClassVar[str] = "gradient"

    @abstractmethod
    def value(self, r: Any) -> Any:
        """w(r), which must not decrease."""

    def prox(self, r: Any, step: float) -> Any:
        """The t ≥ 0 that minimises (t − r)²/2 + step·value(t)."""
        if r <= 0:
            return 0.0
        value = np.vectorize(self.value, otypes=[float])
        return float(numerical_prox(value, np.array([r], float), step)[0])

    def derivative(self, r: float) -> float:
        """w′(r)."""
        raise NotImplementedError

    @classmethod
    def gives(cls, method: str) -> bool:
        """Whether the author wrote this method."""
        return getattr(cls, method) is not getattr(Penalty, method)

    def noise_level(self, data: Array) -> float | None:
        """The noise's standard deviation, if what this penalty expects of the data shows it.

        The host's own estimate needs a picture with smooth parts. It takes the smaller of the two.
        """
        return None

    def refusal(self, grid: Grid, transform: Transform) -> str | None:
        """Why this penalty makes no sense for these coefficients, if so."""
        return None


class Sampler(Plugin, ABC):
    """A state and a step. The driver owns the loop, the moments and the decision to stop.

    Both are written with lazy arrays, which the engine fuses and compiles.
    """

    kind = "sampler"
    # False for a minimiser, which has no error bars.
    stochastic: ClassVar[bool] = True

    def refusal(self, target: "Target") -> str | None:
        """Why this sampler cannot run the target, and which one can."""
        return None

    def start(self, target: "Target", x: "Lazy") -> "dict[str, Lazy]":
        """The first state. Its entry "x" is the unknown."""
        return {"x": x}

    @abstractmethod
    def step(self, target: "Target", state: "dict[str, Lazy]") -> "dict[str, Lazy]":
        """The next state."""


KINDS: dict[str, type[Plugin]] = {
    contract.kind: contract for contract in (Operator, Noise, Analysis, Penalty, Sampler)
}

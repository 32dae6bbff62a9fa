"""Linear maps on whole arrays: the form that every operator and analysis has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Array, Shape
from .filling import filled

if TYPE_CHECKING:
    from .contracts import Penalty


class LinearMap(ABC):
    """A map from arrays of shape `(channels, *shape)`. Subclasses give `forward` and `adjoint`.

    An operator's unknown may be larger than the picture: `frame` is the part that users get.
    `reach` is set where each datum lies on a pixel of the frame and depends only on pixels that
    many steps away, which is what lets work be done on crops and tiles.
    """

    def __init__(
        self,
        shape: Shape,
        channels: int = 1,
        *,
        frame: Sequence[slice] | None = None,
        reach: Shape | None = None,
        nonnegative: bool = False,
    ) -> None:
        self.shape = tuple(shape)
        self.channels = channels
        self.frame = tuple(frame or (slice(0, length) for length in shape))
        self.reach = reach
        # No entry of the matrix is negative, so each voxel can be given its own step.
        self.nonnegative = nonnegative
        # Where the data are a coarser picture: how many of the unknown's pixels a datum spans, and
        # the reach in the data's pixels.
        self.zoom: Shape = (1,) * len(self.shape)
        self.data_reach = reach
        # How many threads the map may use. The host sets it; results must not depend on it.
        self.threads = 1

    @abstractmethod
    def forward(self, x: Array) -> Array:
        """The map's value, channels (or an analysis's components) first. Leave `x` unchanged."""

    @abstractmethod
    def adjoint(self, y: Array) -> Array:
        """The transpose. It is real even where `forward` is complex."""

    @cached_property
    def norm(self) -> float:
        """An upper bound on the largest singular value. Override it where that is known."""
        x = np.random.default_rng(0).standard_normal((self.channels, *self.shape), np.float32)
        squared = 0.0
        for _ in range(60):
            x = np.asarray(self.adjoint(self.forward(x / np.linalg.norm(x))))
            previous, squared = squared, float(np.linalg.norm(x.astype(np.float64)))
            if squared <= previous * 1.0005:
                break
            x = x / squared
        # Power iteration approaches the norm from below.
        return float(np.sqrt(squared) * 1.03)

    @cached_property
    def output_shape(self) -> Shape:
        return np.shape(self.forward(np.zeros((self.channels, *self.shape), np.float32)))

    @cached_property
    def response_to_constant(self) -> tuple[float, float]:
        """The least and greatest output for an input of ones."""
        response = np.real(self.forward(np.ones((self.channels, *self.shape), np.float32)))
        return float(response.min()), float(response.max())

    @property
    def pointwise(self) -> bool:
        """Whether each output depends only on its own pixel."""
        return self.reach is not None and not any(self.reach)

    @property
    def blurs(self) -> bool:
        """Whether each output depends on its own pixel and on neighbours."""
        return any(self.reach or ())

    def image_of_a_point(self) -> Array:
        """The output for a one in the middle of the frame, in every channel."""
        point = np.zeros((self.channels, *self.shape), np.float32)
        point[(slice(None), *((part.start + part.stop) // 2 for part in self.frame))] = 1
        return self.forward(point)

    def framed(self, x: Array) -> Array:
        return x[(slice(None), *self.frame)]

    def noise_level(self, data: Array) -> float | None:
        """The noise's standard deviation, where data that are no picture still show it."""
        return None

    def guess(self, data: Array) -> Array:
        """A rough unknown to start from. `data` has NaN where nothing was observed."""
        if self.reach is not None:
            margins = [
                (part.start, n - part.stop) for part, n in zip(self.frame, self.shape, strict=True)
            ]
            return np.pad(filled(data), [(0, 0), *margins], mode="edge")
        observed = np.isfinite(data)
        # Kept near one, so that neither tiny units nor huge ones leave float32.
        size = float(np.abs(data[observed]).max()) or 1.0
        known = np.where(observed, data, 0) / size
        direction = np.asarray(self.adjoint(known), np.float64)
        length = np.sum(np.abs(self.forward(direction)[observed]) ** 2, dtype=np.float64)
        return direction * (size * np.sum(direction**2) / length if length else 0.0)


@dataclass(frozen=True)
class Transform:
    """An analysis D bound to a grid, with its groups.

    `linear.forward` gives `(components, *sites)`. Each entry of `groups` lists components that
    share one norm at every site; by default all of them do.
    """

    linear: LinearMap
    groups: Sequence[Sequence[int]] | None = None
    # D Dᵀ = I, so that the prox of the whole prior is closed.
    orthonormal: bool = False
    # In noise levels: where a concave penalty is known to denoise best, which spares the search.
    threshold: float | None = None
    # Scales the default error bars, where this prior's spread differs from total variation's.
    calibration: float = 1.0
    # One for each group, where the analysis brings its own instead of the recipe's.
    penalties: "Sequence[Penalty] | None" = None
    # One for each group, whose cost is then share·w(gain·norm). For separable penalties only.
    gains: Sequence[float] | None = None
    shares: Sequence[float] | None = None

    @cached_property
    def members(self) -> tuple[tuple[int, ...], ...]:
        groups = self.groups or [range(self.linear.output_shape[0])]
        return tuple(tuple(group) for group in groups)

"""How a learned prior is matched to a problem. Training and restoring follow the same rule."""

import math
from typing import NamedTuple


class Conditions(NamedTuple):
    sigma: float  # the noise level
    contrast: float  # the standard deviation of the picture
    lost: float  # the share of white noise's energy that the operator removes
    missing: float  # the share of pixels that are not observed

    @property
    def scale(self) -> float:
        """The size of the errors to expect: noise, and detail that the operator removed."""
        return math.sqrt(self.sigma**2 + self.lost * (0.15 * self.contrast) ** 2)

    @property
    def weight(self) -> float:
        """Training fits the prior to denoising at weight 1. Scarcer data need less of it."""
        return 1 - 0.55 * self.lost

    @property
    def hints(self) -> tuple[float, float, float]:
        """What the guide is told besides the first estimate. All are zero for denoising."""
        return self.lost, self.missing, 1 - self.sigma / self.scale

"""From a slider's place to a value, and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from restorer.model.parameters import Parameter


@dataclass(frozen=True)
class Dial:
    """The values that a slider runs through, rounded to what users would type."""

    low: float
    high: float
    geometric: bool = True
    steps: int = 200

    @classmethod
    def of(cls, parameter: Parameter) -> "Dial | None":
        """For the size or the direction of a blur."""
        limits = parameter.declared
        if limits.unit == "°":
            return cls(-90, 90, False, 180)
        if limits.unit != "px" or parameter.kind not in ("float", "numbers"):
            return None
        high = min((limits.max or 200) / 10, 80)
        return cls(max(limits.min or 0, 0.4), max(high, 10))

    def value(self, place: int) -> float:
        spacing = np.geomspace if self.geometric else np.linspace
        return float(f"{spacing(self.low, self.high, self.steps + 1)[place]:.3g}")

    def place(self, value: Any) -> int | None:
        """None unless it is one number, or text that spells one."""
        try:
            (number,) = np.ravel(value).astype(float)
        except (TypeError, ValueError):
            return None
        spacing = np.geomspace if self.geometric else np.linspace
        return int(np.abs(spacing(self.low, self.high, self.steps + 1) - number).argmin())


STRENGTH = Dial(1 / 8, 8, steps=120)

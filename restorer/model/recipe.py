"""Every choice that decides a result."""

import dataclasses
import typing
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from .bounds import Bounds, checked_bounds
from .contracts import KINDS, Analysis, Noise, Operator, Penalty, Sampler
from .parameters import Numbers, Param, Parameter, declaration

# These belong to the temperature that they were chosen with.
CALIBRATIONS = "calibration", "region_calibration", "hole_calibration"


@dataclass(frozen=True, eq=False)
class Recipe:
    """None means: take it from the preset or, failing that, choose it from the data."""

    preset: str | None = None
    operator: Operator | None = None
    noise: Noise | None = None
    analysis: Analysis | None = None
    penalty: Penalty | None = None
    sampler: Sampler | None = None
    weight: Annotated[float | None, Param(min=0.0, help="How much the penalty counts (λ).")] = None
    strength: Annotated[
        float | None,
        Param(above=0.0, help="Scales the weight: above 1 is smoother, below sharper."),
    ] = None
    adaptation: Annotated[
        float | None,
        Param(min=0.0, max=2.0, help="Under photon noise, weakens the penalty where it is bright."),
    ] = None
    sky: Annotated[
        float | None,
        Param(min=0.0, help="Stay above the sky: what is wider than this many PSFs. 0 for none."),
    ] = None
    temperature: Annotated[
        float | None, Param(above=0.0, help="β: 1 is the posterior, and near 0 the minimiser.")
    ] = None
    calibration: Annotated[
        float | None, Param(above=0.0, help="Scales the chain's spread into the error bars.")
    ] = None
    region_calibration: Annotated[
        float | None, Param(above=0.0, help="The same for the error bars of regions.")
    ] = None
    hole_calibration: Annotated[
        float | None, Param(min=0.0, help="Scales the least error bar in a hole. 0 for none.")
    ] = None
    bounds: Bounds | None = None
    steps: Annotated[
        int | None, Param(min=1, help="Run exactly so many steps, burn-in included.")
    ] = None
    seed: Annotated[
        int | None, Param(min=0, max=2.0**53, help="Fixes the result, bit for bit. 0 by default.")
    ] = None
    tile: Annotated[
        Numbers | None,
        Param(min=1.0, unit="px", help="Work in tiles this large. By default, as memory requires."),
    ] = None
    share_tuning: Annotated[
        bool | None, Param(help="One noise level and weight for a whole series, against flicker.")
    ] = None

    def __post_init__(self) -> None:
        for number in self.numbers():
            object.__setattr__(self, number.name, number.checked(getattr(self, number.name)))
        if self.bounds is not None:
            object.__setattr__(self, "bounds", checked_bounds(self.bounds))

    @classmethod
    @cache
    def numbers(cls) -> tuple[Parameter, ...]:
        """The declarations of the choices that are plain numbers."""
        hints = typing.get_type_hints(cls, include_extras=True)
        return tuple(
            declaration(field, hints[field.name], "recipe")
            for field in dataclasses.fields(cls)
            if field.name not in (*KINDS, "preset", "bounds")
        )

    def choices(self) -> dict[str, Any]:
        """The choices that have been made."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def replace(self, **changes: Any) -> "Recipe":
        return dataclasses.replace(self, **changes)

    def over(self, other: "Recipe") -> "Recipe":
        """These choices, with the other's filling the gaps."""
        if self.temperature not in (None, other.temperature):
            other = other.replace(**dict.fromkeys(CALIBRATIONS))
        return other.replace(**self.choices())

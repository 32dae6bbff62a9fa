"""Kinetic Langevin dynamics on the smoothed V, by the BAOAB splitting.

From Leimkuhler and Matthews, "Rational construction of stochastic numerical methods for molecular
sampling". The two half kicks that meet between steps are taken as one.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import restorer

from ._shared import FAITHFUL_SMOOTHING, SMOOTHING, STEP

# Times 1/√L. The scheme is stable up to 2, but heats up at kinks well before that.
_STEP = 1.4
_PATCHES = 0.25
# A force that changes the velocity by so many usual speeds in a step holds a value against a bound.
# Less will do for one that starts exactly on it.
_PRESSED, _PRESSED_AT_FIRST = 2.0, 0.4
# Curvatures count this many times over where the chain is to be true to its temperature.
_CARE_AT_KINKS, _CARE_AT_BOUNDS = 2.5, 8


def _moved(
    x: float, v: float, force: float, noise: float, half: float, kept: float, kick: float
) -> tuple[float, float]:
    pushed = v - (half + half) * force
    stirred = kept * pushed + kick * noise
    return x + half * (pushed + stirred), stirred


def _confined(
    x: float,
    v: float,
    force: float,
    noise: float,
    half: float,
    kept: float,
    kick: float,
    speed: float,
    low: float,
    high: float,
) -> tuple[float, float]:
    """`speed` is the usual one at this temperature."""
    free, stirred = _moved(x, v, force, noise, half, kept, kick)
    blocked, wall = (free < low) | (free > high), (low if free < low else high)
    # Data can press a value into a layer thinner than one step, where it would never move again.
    # Its height there is exponential, which half the sum of two squared normals is.
    impulse, fresh = (half + half) * force, speed * noise
    drawn = wall + (v * v + fresh * fresh) / (force + force)
    is_pressed = abs(impulse) > speed * np.float32(_PRESSED_AT_FIRST if x == wall else _PRESSED)
    if blocked & is_pressed & (low <= drawn) & (drawn <= high):
        return drawn, fresh
    # Otherwise the path is retraced. Mirroring it would add energy at every bounce.
    return (x if blocked else free), (impulse - v if blocked else stirred)


@dataclass(frozen=True)
class Kinetic(restorer.Sampler):
    """A Langevin chain with momentum: the same answer as semi-fblmc in far fewer steps."""

    name = "kinetic"
    step_scale: Annotated[float, STEP] = 1.0
    smoothing: Annotated[float | None, SMOOTHING] = None
    friction: Annotated[
        float, restorer.Param(above=0.0, help="Relative to the slowest motion of the chain.")
    ] = 0.5

    def start(self, target: "restorer.Target", x: "restorer.Lazy") -> "restorer.State":
        # Twice the thermal energy, since a chain that starts at the minimiser has no other.
        return {"x": x, "velocity": target.normal(x) * math.sqrt(2 * target.temperature)}

    def step(self, target: "restorer.Target", state: "restorer.State") -> "restorer.State":
        x, heat = state["x"], target.temperature
        prior = target.smoothed_prior(self.smoothing or FAITHFUL_SMOOTHING)

        faithful = self.smoothing is None
        kink = prior.lipschitz * (_CARE_AT_KINKS if faithful and prior.smoothing else 1)
        walls = _CARE_AT_BOUNDS if faithful and target.bounded else 1

        def size(curvature: Any) -> Any:
            return self.step_scale * _STEP / np.sqrt(walls * curvature + kink)

        # What holds a value is its datum or, where data say little, the prior, which lets whole
        # patches move several times more slowly than single values.
        slowest = math.sqrt(target.data.lipschitz)
        if not target.data.complete:
            slowest = min(slowest, _PATCHES * math.sqrt(heat) / target.prior.width(heat))
        kept = math.exp(-self.friction * slowest * np.max(size(target.data.curvature)))
        x, velocity = target.apply_many(
            2,
            _confined if target.bounded else _moved,
            x,
            state["velocity"],
            target.data.gradient(x) + prior.gradient(x),
            target.normal(x),
            target.per_voxel(size, lambda h: h / 2),
            kept,
            math.sqrt(heat * (1 - kept**2)),
            *((math.sqrt(heat), *target.bounds) if target.bounded else ()),
        )
        return {"x": x, "velocity": velocity}


@restorer.hookimpl
def restorer_samplers() -> list[type[restorer.Sampler]]:
    return [Kinetic]

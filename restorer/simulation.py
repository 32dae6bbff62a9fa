"""Degrades a clean picture, so that a restoration can be judged against the truth."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from restorer.inputs import load
from restorer.model.arrays import Array
from restorer.model.contracts import Noise, Operator
from restorer.model.errors import InputError
from restorer.model.scan import Scan
from restorer.parts import Parts
from restorer.recipes import plugin_from


@dataclass(frozen=True, eq=False)
class Simulation:
    """Restore it with `restore(simulation.scan, operator=simulation.operator)`."""

    scan: Scan
    operator: Operator
    noise: Noise | None

    @property
    def data(self) -> Array:
        return self.scan.data


def simulate(
    clean: Any,
    operator: Any = "identity",
    noise: Any = None,
    *,
    seed: int = 0,
    channel_axis: int | None = None,
) -> Simulation:
    """Applies an operator, then a noise whose size is given. The data have their channels last."""
    scan = load(clean, channel_axis)
    parts, random = Parts(scan), np.random.default_rng(seed)
    taking, disturbing = plugin_from("operator", operator), noise and plugin_from("noise", noise)
    assert isinstance(taking, Operator) and isinstance(disturbing, Noise | None)
    disturbing = disturbing and disturbing.for_simulation()
    if disturbing and (missing := disturbing.automatic()):
        raise InputError(f"to simulate {disturbing.name} noise, give its {missing[0].name}")
    pieces, restoring = [], taking
    for index in parts.indices:
        data, restoring = taking.simulate(parts.values(index), parts.grid(index))
        if disturbing:
            data = np.where(np.isnan(data), np.nan, disturbing.sample(np.nan_to_num(data), random))
        pieces.append(data)
    whole = parts.assembled(pieces)
    if whole.shape == scan.data.shape:
        degraded = dataclasses.replace(scan, data=whole, limits=None, path=None)
    else:
        spatial = "ZYX"[1 - pieces[0].ndim :]
        axes = "T" * ("T" in scan.axes) + spatial + "C" * ("C" in scan.axes)
        degraded = Scan(whole, axes, colour=scan.colour)
    return Simulation(degraded, restoring, disturbing)

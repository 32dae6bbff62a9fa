"""One step with each registered plugin, against streaming its arrays once."""

import math
import time
from functools import partial

import numpy as np
import sweep_scenes as scenes
from common import best_time
from sweep_rows import Row

import restorer
from restorer import testing
from restorer.engine.threads import thread_count
from restorer.engine.walker import Walker
from restorer.parts import Parts
from restorer.recipes import recipe_from
from restorer.run import Run
from restorer.tuning.defaults import with_preset

SHAPES = {"1-D": (150_001,), "2-D": (383, 389), "colour": (227, 223), "3-D": (37, 61, 67)}
# A matrix grows as the square of the picture.
SHAPES_UNDER_A_MATRIX = {"1-D": (2003,), "2-D": (43, 47), "colour": (43, 47), "3-D": (11, 13, 15)}
SECONDS = 0.06
# The state, its velocity, the data and two running sums.
ARRAYS = 5


def _matrix(shape):
    size = math.prod(shape)
    return np.random.default_rng(0).standard_normal((size // 2, size), np.float32)


OPERATORS = {
    "airy": lambda shape: {"radius": 3.1},
    "defocus": lambda shape: {"radius": 4.3},
    "downsample": lambda shape: {"factor": 2},
    "fourier-mask": lambda shape: {"file": scenes.low_frequencies(shape)},
    "gaussian-blur": lambda shape: {"sigma": 2.1},
    "identity": lambda shape: {},
    "mask": lambda shape: {"file": scenes.kept(shape, 0.6)},
    "matrix": lambda shape: {"file": _matrix(shape)},
    "moffat": lambda shape: {"fwhm": 3.3},
    "motion": lambda shape: {"length": 13, "angle": 20 * (len(shape) > 1)},
    "point-sources": lambda shape: {"file": scenes.spots(shape), "radius": 4},
    "psf": lambda shape: {"file": scenes.shake(len(shape))},
    "random-projection": lambda shape: {},
    "widefield": lambda shape: {
        "na": 1.2,
        "wavelength": 520,
        "voxel": (0.3, 0.1, 0.1)[-len(shape) :],
    },
}
KINDS = ("operator", "noise", "analysis", "penalty", "sampler")


def choices(kind, plugin, shape):
    """Total variation, but for this one plugin."""
    usual = {"noise": "gaussian:sigma=5", "analysis": "gradient", "penalty": "l1"}
    if kind == "operator":
        if plugin.name not in OPERATORS:
            raise LookupError(f"add the operator {plugin.name} to OPERATORS in {__name__}.py")
        return usual | {kind: {"name": plugin.name} | OPERATORS[plugin.name](shape)}
    chosen = usual | {kind: testing.examples(plugin)[0]}
    if kind == "analysis" and plugin.brings_penalty:
        del chosen["penalty"]
    if kind == "penalty" or plugin.name == "fblmc":
        chosen["analysis"] = getattr(plugin, "usual_analysis", "identity")
    return chosen


def walker_for(chosen, shape, colour, threads):
    clean = scenes.patches(shape) + 10
    clean = np.stack([clean, clean[::-1], clean / 2], -1) if colour else clean
    operator = chosen.get("operator", "identity")
    made = restorer.simulate(
        clean, operator, "gaussian:sigma=2", channel_axis=-1 if colour else None
    )
    recipe = with_preset(recipe_from(chosen | {"operator": made.operator, "weight": 0.05}))
    parts = Parts(made.scan)
    run = Run(parts.measurement(parts.indices[0], made.operator), recipe, threads)
    next(_ for _ in run if run.course)
    walker = Walker(run.recipe.sampler, run.course.walker.target)
    if walker.sampler.stochastic:
        walker.accumulate()
    return walker


def step_seconds(walker, clock=time.perf_counter):
    def timed(steps):
        began = clock()
        walker.advance(steps)
        return (clock() - began) / steps

    timed(1)
    steps = max(round(SECONDS / 2 / timed(2)), 1)
    return min(timed(steps) for _ in range(2))


def stream_seconds(floats):
    """To read and write so many floats once, in NumPy."""
    values = np.ones(floats, np.float32)
    return best_time(partial(np.negative, values, values), 20)


def rows(kind, plugin):
    """The row is that of the worst shape."""
    found = {}
    bytes_an_entry = {"matrix": 4, "random-projection": 1 / 8}.get(plugin.name, 0)
    for label, shape in (SHAPES_UNDER_A_MATRIX if bytes_an_entry else SHAPES).items():
        try:
            walker = walker_for(
                choices(kind, plugin, shape), shape, label == "colour", thread_count(None)
            )
        except restorer.InputError:
            # It is not for data of this shape.
            continue
        measurement = walker.target.problem.measurement
        size = measurement.linear.framed(walker.x).size
        # A matrix is passed twice, forward and back.
        entries = 2 * measurement.data[0].size * walker.x[0].size
        floats = ARRAYS * size + int(entries * bytes_an_entry / 4)
        found[label] = step_seconds(walker), stream_seconds(floats), size
    worst = max(found, key=lambda label: found[label][0] / found[label][1])
    each = ", ".join(f"{label} {t / size * 1e9:.1f}" for label, (t, _, size) in found.items())
    ours, stream, _ = found[worst]
    yield Row(f"step: {kind} `{plugin.name}`", ours, "streaming", stream, f"ns a value: {each}")


def tasks():
    return {
        f"step: {kind} `{plugin.name}`": partial(rows, kind, plugin)
        for kind in KINDS
        for plugin in testing.registered(kind)
    }

"""An operator's or an analysis's map, on every shape that it takes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from restorer.engine.graph import stored
from restorer.engine.program import computed
from restorer.engine.workspace import Workspace
from restorer.model.arrays import Array
from restorer.model.contracts import Analysis, Operator
from restorer.model.errors import InputError
from restorer.model.grid import Grid
from restorer.model.linear import LinearMap
from restorer.model.problem import Measurement, Problem
from restorer.recipes import recipe_from

from .subjects import SHAPES, CheckError

_GRIDS = [
    Grid(SHAPES[0], noise_level=0.1),
    Grid(SHAPES[1], noise_level=0.1),
    Grid(SHAPES[1], 3, noise_level=0.1),
    Grid(SHAPES[2], spacing=(0.3, 0.1, 0.1), spacing_unit="µm", noise_level=0.1),
]
# Maps may work in float32.
_TOLERANCE = 1e-4


class _Case(NamedTuple):
    where: str
    linear: LinearMap
    problem: Problem
    x: Array
    y: Array


def _cases(plugin: Operator | Analysis) -> Iterator[_Case]:
    """The plugin in a whole problem, on each grid that it does not refuse."""
    random, refusals = np.random.default_rng(0), []
    for grid in _GRIDS:
        try:
            problem = _problem(plugin, grid, random.random((grid.channels, *grid.shape)))
        except InputError as refusal:
            refusals.append(str(refusal))
            continue
        linear = (problem.measurement if plugin.kind == "operator" else problem.transform).linear
        x = random.standard_normal((linear.channels, *linear.shape), np.float32)
        y = linear.forward(x.copy())
        like = random.standard_normal((2, *y.shape), np.float32)
        y = like[0] + 1j * like[1] if np.iscomplexobj(y) else like[0]
        yield _Case(f"for x of shape {x.shape}", linear, problem, x, y)
    if len(refusals) == len(_GRIDS):
        reasons = "; ".join(dict.fromkeys(refusals))
        raise CheckError(plugin, f"its examples must take one of the shapes {SHAPES}: {reasons}")


def _problem(plugin: Operator | Analysis, grid: Grid, clean: Array) -> Problem:
    plain = {"operator": "identity", "noise": "gaussian:sigma=0.1", "analysis": "identity"}
    recipe = recipe_from(plain | {"penalty": "l1", plugin.kind: plugin})
    operator, data = recipe.operator, clean
    assert operator and recipe.noise and recipe.analysis
    if type(operator).simulate is not Operator.simulate or operator.bind(grid).reach is not None:
        data, operator = operator.simulate(clean, grid)
    if data.shape != clean.shape:
        grid = Grid(data.shape[1:], len(data))
    measurement = Measurement.of(data, grid, operator)
    transform = recipe.analysis.bind(measurement.unknown)
    return Problem(measurement, recipe.noise, transform, recipe.penalty, 1.0)


def _length(values: Array) -> float:
    return float(np.linalg.norm(np.ravel(values).astype(complex)))


def _differ(got: Array, wanted: Array) -> bool:
    return not _length(got - wanted) <= _TOLERANCE * _length(wanted)


def check_adjoint(plugin: Operator | Analysis) -> None:
    """`forward` is linear, `adjoint` is its transpose, and neither changes its argument."""
    for where, linear, _, x, y in _cases(plugin):
        lent = x.copy(), y.copy()
        image, pulled = np.array(linear.forward(lent[0])), np.array(linear.adjoint(lent[1]))
        if not (np.array_equal(lent[0], x) and np.array_equal(lent[1], y)):
            raise CheckError(plugin, f"{where}, forward or adjoint changes its argument")
        if pulled.shape != x.shape or np.iscomplexobj(pulled):
            raise CheckError(
                plugin, f"{where}, adjoint gives {pulled.dtype} of shape {pulled.shape}"
            )
        if _differ(doubled := linear.forward(-2 * x), -2 * image):
            raise CheckError(
                plugin,
                f"{where}, forward is not linear: forward(−2x) + 2·forward(x) has length "
                f"{_length(doubled + 2 * image):.6g}",
            )
        # In the second pair the two sides cannot both be near zero by chance.
        for a, b in ((x, y), (pulled, y), (x, image)):
            there = np.vdot(b.astype(complex), linear.forward(a.copy())).real
            back = np.vdot(a.astype(float), linear.adjoint(b.copy()))
            size = _length(b) * _length(a) * _length(image) / _length(x) / np.sqrt(x.size)
            if not abs(there - back) <= _TOLERANCE * (size + abs(there) / 10):
                raise CheckError(
                    plugin,
                    f"{where}, ⟨forward(x), y⟩ = {there:.7g} but ⟨x, adjoint(y)⟩ = {back:.7g}",
                )


def check_norm(plugin: Operator | Analysis) -> None:
    """No x is stretched by more than `norm`."""
    for where, linear, _, x, _ in _cases(plugin):
        stretch = 0.0
        for _ in range(80):
            image = linear.forward((x / (_length(x) or 1.0)).astype(np.float32))
            stretch, x = max(stretch, _length(image)), linear.adjoint(image)
        if not stretch <= linear.norm * (1 + _TOLERANCE):
            raise CheckError(
                plugin, f"{where}, norm is {linear.norm:.6g}, but one is stretched by {stretch:.6g}"
            )


def check_claims(plugin: Operator | Analysis) -> None:
    """What it says of itself is true: its output's shape, its groups, its signs, orthonormality."""
    for where, linear, problem, x, _ in _cases(plugin):
        image, transform = linear.forward(x), problem.transform
        if image.shape != linear.output_shape:
            raise CheckError(
                plugin, f"{where}, output_shape is {linear.output_shape}, not {image.shape}"
            )
        if linear.nonnegative:
            spikes = linear.forward((x >= np.sort(x, axis=None)[-3]).astype(np.float32))
            if spikes.min() < -_TOLERANCE * np.abs(spikes).max():
                raise CheckError(
                    plugin, f"{where}, it claims to be nonnegative, but gives {spikes.min():.6g}"
                )
        if isinstance(plugin, Operator):
            continue
        members = [component for group in transform.members for component in group]
        if len(set(members)) < len(members) or not set(members) <= set(range(len(image))):
            raise CheckError(
                plugin,
                f"{where}, the groups {transform.members} must not overlap, and must lie among "
                f"the {len(image)} components",
            )
        if transform.orthonormal and _differ(again := linear.forward(linear.adjoint(image)), image):
            raise CheckError(
                plugin,
                f"{where}, it claims to be orthonormal, but forward(adjoint(u)) has length "
                f"{_length(again):.6g} for a u of length {_length(image):.6g}",
            )


def check_engine_form(plugin: Operator | Analysis) -> None:
    """The engine, which fuses a stencil into its own loops, agrees with `forward` and `adjoint`."""
    for where, linear, problem, x, _ in _cases(plugin):
        space = Workspace(problem)
        lazy = space.operator if plugin.kind == "operator" else space.analysis
        image = np.array(linear.forward(x))
        laid_out = stored(lazy.space, np.nan_to_num(lazy.laid_out(image)))
        forward = lazy.gathered(np.array(computed(lazy.forward(stored(space.space, x)))))
        pairs = {
            "forward": (forward, image),
            "adjoint": (computed(lazy.adjoint(laid_out)), linear.adjoint(image)),
        }
        for method, (got, wanted) in pairs.items():
            if _differ(got, wanted):
                at = tuple(map(int, np.unravel_index(np.abs(got - wanted).argmax(), wanted.shape)))
                raise CheckError(
                    plugin,
                    f"{where}, {method} gives {wanted[at]:.6g} at {at}, the engine {got[at]:.6g}",
                )

"""The compiled filter bank against its NumPy definition, and that against SciPy."""

import numpy as np
import pytest
from scipy import ndimage

import restorer
from restorer.engine.graph import stored
from restorer.engine.prior import Prior
from restorer.engine.program import computed
from restorer.engine.target import Target
from restorer.model.problem import Measurement, Problem
from restorer.recipes import plugin_from

SHAPES = [(1, 1, 1), (1, 1, 9), (1, 7, 2), (1, 70, 131), (3, 35, 66)]


def problem_with(channels, height, width, guided):
    random = np.random.default_rng(0)
    data = 40 * random.standard_normal((channels, height, width))
    grid = restorer.Grid((height, width), channels)
    analysis = plugin_from("analysis", "learned:scale=25")
    transform = analysis.rebind(grid, data / 4, 1) if guided else analysis.bind(grid)
    measurement = Measurement.of(data, grid, plugin_from("operator", "identity"))
    return Problem(measurement, plugin_from("noise", "gaussian:sigma=25"), transform, None, 0.7)


def energy(problem, x):
    coefficients = problem.transform.linear.forward(x)
    value = np.vectorize(problem.penalties[0].value)
    norms = [np.linalg.norm(coefficients[list(g)], axis=0) for g in problem.transform.members]
    return problem.weight * float(np.sum(value(norms) - value(0.0)))


def test_filters_are_correlations_of_the_mirrored_picture():
    random = np.random.default_rng(0)
    x, fine, coarse = (random.random(s) for s in [(1, 9, 12), (1, 1, 5, 5), (1, 1, 3, 3)])
    gains = random.integers(256, size=(2, 9, 12), dtype=np.uint8)
    bank = restorer.FilterBank((9, 12), [fine, coarse], [restorer.Family(np.ones(1), gains)])
    smoothed = ndimage.correlate(x[0], np.outer([1, 2, 1], [1, 2, 1]) / 16)
    dilated = np.zeros((5, 5))
    dilated[::2, ::2] = coarse
    expected = [ndimage.correlate(x[0], fine[0, 0]), ndimage.correlate(smoothed, dilated)]
    np.testing.assert_allclose(bank.forward(x), (gains / 255) ** 2 * expected)


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_kernel_gives_the_energy_and_its_gradient(shape, guided):
    problem = problem_with(*shape, guided)
    target = Target(problem, threads=2)
    space = target.workspace
    x = stored(space.space, space.guess)
    point = space.guess.astype(float) * space.scale + space.offset
    assert computed(target.prior.costs(x)).sum() == pytest.approx(
        energy(problem, point), 1e-4, 1e-6
    )

    gradient = computed(target.prior.gradient(x))
    direction = np.random.default_rng(1).standard_normal(shape)
    ahead, behind = (energy(problem, point + h * direction) for h in (1e-3, -1e-3))
    slope = np.sum(gradient * direction) / space.scale
    assert slope == pytest.approx((ahead - behind) / 2e-3, 2e-3, 1e-6)
    by_stages = computed(Prior(problem, space).gradient(x))
    np.testing.assert_allclose(gradient, by_stages, atol=1e-4 * (1 + np.abs(by_stages).max()))


@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("shape", [(1, 1, 20), (1, 2, 3), (1, 11, 12), (3, 4, 5)])
def test_norm_bounds_the_matrix_at_full_gain(shape, guided):
    bank = problem_with(*shape, guided).transform.linear
    bank = restorer.FilterBank(
        bank.shape, bank.levels, [f._replace(gains=None) for f in bank.families]
    )
    units = np.eye(np.prod(shape)).reshape(-1, *shape)
    gram = np.array([bank.adjoint(bank.forward(unit)).ravel() for unit in units])
    np.testing.assert_allclose(gram, gram.T, atol=1e-9)
    assert np.linalg.eigvalsh(gram).max() <= bank.norm**2


def test_correlate_matches_scipy():
    random = np.random.default_rng(0)
    planes, kernels = random.standard_normal((3, 11, 70)), random.standard_normal((6, 3, 3, 3))
    expected = [
        sum(ndimage.correlate(p, k, mode="constant") for p, k in zip(planes, own, strict=True))
        for own in kernels
    ]
    np.testing.assert_allclose(restorer.correlate(planes, kernels), expected, atol=1e-4)

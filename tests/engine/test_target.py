"""What samplers and tuning are given, against the same thing in dense matrices."""

import numpy as np
import pytest
from scipy import ndimage, stats

import restorer
from restorer.engine.graph import stored
from restorer.engine.program import computed
from restorer.model.pausing import completed
from restorer.model.problem import Measurement
from restorer.recipes import recipe_from
from restorer.tuning import pilot
from restorer.tuning.binding import problem_of
from restorer.tuning.noise import unknown_level

N = 40
BLUR = ndimage.gaussian_filter1d(np.eye(N), 1.5, axis=0, mode="wrap")


def problem(data, grid=None, **choices):
    usual = {
        "operator": "gaussian-blur:sigma=1.5,boundary=periodic",
        "noise": "gaussian:sigma=2",
        "analysis": "gradient",
        "penalty": "l1",
    }
    recipe = recipe_from(usual | choices)
    grid = grid or restorer.Grid(data.shape)
    return problem_of(Measurement.of(data[None], grid, recipe.operator), recipe)


def test_the_data_terms_gradient_and_hessian():
    data, x = np.random.default_rng(0).normal(0, 7, (2, N))
    data[[0, 17]] = np.nan
    target = restorer.Target(problem(data))
    scale, seen = target.workspace.scale, BLUR[~np.isnan(data)]
    inside = stored(target.workspace.space, x[None] / scale)
    gradient = seen.T @ (seen @ x - data[~np.isnan(data)]) / 2**2
    np.testing.assert_allclose(computed(target.data.gradient(inside))[0] / scale, gradient, 0, 1e-5)
    product = computed(target.data.hessian_product(inside))[0] / scale
    np.testing.assert_allclose(product, seen.T @ seen @ x / 2**2, 0, 1e-5)


def test_each_draw_that_a_sampler_asks_for_is_independent():
    target = restorer.Target(problem(np.arange(4000.0)))
    like = stored(target.workspace.space, np.zeros((2, 4000)))
    draws = np.concatenate([computed(target.normal(like)) for _ in range(2)])
    np.testing.assert_allclose(np.cov(draws), np.eye(4), atol=0.1)


def test_a_rotation_with_a_gain_is_undone_by_the_guess_and_in_the_noise_level():
    truth, matrix = np.arange(float(N)), 5 * stats.ortho_group.rvs(N, random_state=0)
    made = problem(matrix @ truth, operator=matrix)
    np.testing.assert_allclose(made.guess()[0], truth, atol=1e-3)
    assert unknown_level(made.noise, made.measurement) == pytest.approx(2 / 5, rel=1e-4)


def test_finer_voxels_have_shorter_sides():
    grid = restorer.Grid((4, 5, 6), spacing=(0.3, 0.2, 0.2))
    made = problem(np.ones(grid.shape), grid, operator="downsample:factor=1x2x4")
    assert made.measurement.unknown.spacing == pytest.approx((0.3, 0.1, 0.05))


def test_the_pilots_first_step_is_richardson_and_lucys(monkeypatch):
    monkeypatch.setattr(pilot, "_STEPS", 1)
    monkeypatch.setattr(pilot, "_SEED", 0)
    light = np.random.default_rng(0).uniform(1e3, 1e4, N)
    made = problem(light + 100, noise="poisson:gain=3,offset=100,read=0")
    estimate, _ = completed(pilot.pilot(restorer.Target(made), gain=3))
    step = light * (BLUR.T @ (light / (BLUR @ light)))
    np.testing.assert_allclose(estimate[0] - 100, step, rtol=1e-3)


@pytest.mark.parametrize("penalty", ["l1", "huber:delta=3", "log:tau=4,b=0.7", "student:tau=5"])
def test_the_priors_cost_and_prox_are_the_penaltys_own(penalty):
    x = np.geomspace(0.01, 100, N) * (-1) ** np.arange(N)
    target = restorer.Target(problem(x, analysis="identity", penalty=penalty, weight=0.7))
    scale, own = target.workspace.scale, target.problem.penalty
    inside = stored(target.workspace.space, x[None] / scale)
    costs = [0.7 * own.value(abs(value)) for value in x]
    np.testing.assert_allclose(computed(target.prior.costs(inside))[0], costs, rtol=1e-4)
    kept = [np.sign(value) * own.prox(abs(value), 0.7 * 2) for value in x]
    ours = computed(target.prior.prox(inside, 2 / scale**2))[0] * scale
    np.testing.assert_allclose(ours, kept, atol=1e-3)

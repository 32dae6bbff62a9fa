"""The figures of a result, and the units that they are in, against closed forms."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage, special, stats

import restorer
from restorer.recipes import plugin_from

MINIMISER = {"sampler": "proximal-descent", "noise": "gaussian:sigma=2"}


@pytest.fixture
def steps():
    random = np.random.default_rng(0)
    return np.kron(random.uniform(0, 50, (3, 4)), np.ones((8, 8))) + random.normal(0, 2, (24, 32))


@pytest.mark.parametrize("channels", [3, 4], ids=["colours together", "stains apart"])
def test_independent_values_add_up_in_a_region_as_their_variances_do(channels):
    data, sigma, weight = np.random.default_rng(0).normal(0, 3, (8, 8, channels)), 2.0, 0.75
    region = restorer.restore(
        data,
        channel_axis=-1,
        noise=f"gaussian:sigma={sigma}",
        analysis="identity",
        penalty="quadratic",
        weight=weight,
        temperature=1,
        steps=4000,
        regions=[np.ones(data.shape)],
    ).regions[0]
    variance = 1 / (1 / sigma**2 + weight)
    assert region.sum_std == pytest.approx(np.sqrt(variance * data.size), rel=0.3)
    assert region.mean_std == pytest.approx(np.sqrt(variance / data.size), rel=0.3)


@pytest.mark.parametrize(("dtype", "peak"), [(np.uint8, 255), (float, 30)])
def test_the_error_and_the_psnr(steps, dtype, peak):
    truth = steps.clip(10, 40).astype(dtype)
    result = restorer.restore(steps, truth=truth, penalty="l1", weight=0.3, **MINIMISER)
    mean_square = np.mean((result.estimate - truth) ** 2)
    assert result.report["error"] == pytest.approx(np.sqrt(mean_square))
    assert result.report["psnr"] == pytest.approx(10 * np.log10(peak**2 / mean_square))


def test_a_high_pedestal_moves_the_estimate_and_its_bounds_but_not_the_residual(steps):
    def last(pedestal):
        *_, snapshot = restorer.iterate(
            steps + pedestal,
            operator="gaussian-blur:sigma=1,boundary=periodic",
            penalty="l1",
            weight=0.3,
            bounds=(pedestal + 10, pedestal + 40),
            steps=200,
            **MINIMISER,
        )
        return snapshot

    low, high = last(0), last(1e4)
    np.testing.assert_allclose(high.estimate - 1e4, low.estimate, atol=0.01)
    predicted = ndimage.gaussian_filter(low.estimate, 1, mode="wrap")
    np.testing.assert_allclose(high.residual, steps - predicted, atol=0.01)


def test_black_is_censored_as_white_is():
    data = np.random.default_rng(0).normal(np.repeat([-9, 20], 30), 2).clip(0).astype(np.uint8)
    dark, bright = (
        restorer.restore(values, penalty="l1", weight=0.3, steps=300, **MINIMISER)
        for values in (data, 255 - data)
    )
    np.testing.assert_allclose(dark.estimate, 255 - bright.estimate, atol=0.01)
    assert dark.report["energy"] == pytest.approx(bright.report["energy"], rel=1e-3)


def test_the_nuclear_minimiser_shrinks_the_singular_values(steps):
    result = restorer.restore(steps, penalty="nuclear", weight=5, **MINIMISER)
    left, values, right = np.linalg.svd(steps, full_matrices=False)
    exact = left * np.maximum(values - 5 * 2**2, 0) @ right
    np.testing.assert_allclose(result.estimate, exact, atol=0.01)


def test_the_robust_loss_is_hubers():
    noise = plugin_from("noise", "robust:sigma=2,k=1.3")
    for misfit in (-9.0, -2.0, 0.5, 3.0, 40.0):
        assert noise.value(7 + misfit, 7) == pytest.approx(special.huber(1.3, misfit / 2))


def test_complex_noise_has_sigma_in_each_part():
    operator = {"name": "fourier-mask", "file": np.ones((64, 64))}
    data = restorer.simulate(np.zeros((64, 64)), operator, "gaussian:sigma=3").data
    covariance = np.cov(data.real.ravel(), data.imag.ravel())
    np.testing.assert_allclose(covariance, 9 * np.eye(2), atol=0.6)


@pytest.mark.parametrize(("x", "inside"), [(0.5, 1.5), (2.0, 2.0), (4.25, 3.75), (-9.0, 4.0)])
def test_a_bound_is_a_mirror(x, inside):
    assert restorer.mirrored(x, 1.0, 4.0) == inside


def test_the_least_noise_is_that_of_rounding_but_only_for_whole_numbers(steps):
    def sigma(values):
        scan = restorer.Scan(values, "YX", limits=(-300, 300))
        return restorer.restore(scan, penalty="l1", weight=1, steps=1).report["noise_sigma"]

    assert sigma(np.full((24, 32), 7.0)) == pytest.approx(stats.uniform.std())
    assert sigma(steps / 100) == pytest.approx(0.02, rel=0.2)


def test_a_simulated_camera_has_its_mean_and_variance():
    data = restorer.simulate(np.full(20_000, 340.0), noise="poisson:gain=3,offset=100,read=9").data
    assert data.mean() == pytest.approx(340, abs=1)
    assert data.var() == pytest.approx(3 * 240 + 9**2, rel=0.04)


def test_an_interval_is_normal_and_stays_within_the_bounds(steps):
    result = restorer.restore(steps, penalty="l1", weight=0.3, bounds=(10, 40), steps=100)
    wanted = [np.clip(result.estimate + z * result.std, 10, 40) for z in stats.norm.interval(0.8)]
    np.testing.assert_allclose(result.interval(0.8), wanted)


def test_each_calibration_scales_its_own_error_bars(steps):
    options = {"penalty": "l1", "weight": 0.3, "steps": 100, "regions": [steps > 20]}
    plain, scaled = (
        restorer.restore(steps, calibration=pixels, region_calibration=regions, **options)
        for pixels, regions in ((1, 1), (2, 3))
    )
    np.testing.assert_allclose(scaled.std, 2 * plain.std)
    assert scaled.regions[0].sum_std == pytest.approx(3 * plain.regions[0].sum_std)


def test_change_is_the_root_mean_square_move_between_snapshots(steps):
    snapshots = list(restorer.iterate(steps, penalty="l1", weight=0.3, **MINIMISER))
    pairs = [(a, b) for a, b in pairwise(snapshots) if b.change]
    assert pairs
    for before, after in pairs:
        move = np.sqrt(np.mean((after.estimate - before.estimate) ** 2))
        assert after.change == pytest.approx(move, rel=1e-3, abs=1e-5)

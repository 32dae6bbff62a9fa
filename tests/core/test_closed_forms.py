"""The figures of a result, and the units that they are in, against closed forms."""

import numpy as np
import pytest
from scipy import ndimage, special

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

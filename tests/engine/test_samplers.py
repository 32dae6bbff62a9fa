"""Chains and the minimiser, at their default steps, against independent truth."""

import numpy as np
import pytest
from scipy import ndimage, optimize
from skimage.restoration import denoise_tv_chambolle

import restorer

CHAINS = {"fblmc": 12000, "fblmc:scheme=6.15": 12000, "semi-fblmc": 12000, "kinetic": 4000}


def quadrature(energy, low=-15.0, high=15.0):
    x = np.linspace(low, high, 20001)
    density = np.exp(-(energy(x) - energy(x).min()))
    mean = np.average(x, weights=density)
    return mean, np.sqrt(np.average((x - mean) ** 2, weights=density))


def pooled(result, count):
    """The mean and spread over rows of identical, independent problems."""
    means, variances = (a.reshape(count, -1) for a in (result.estimate, result.std**2))
    temperature = result.report["temperature"]
    return means.mean(axis=1), np.sqrt(temperature * variances.mean(axis=1) + means.var(axis=1))


@pytest.mark.parametrize("sampler", CHAINS)
@pytest.mark.parametrize("temperature", [1, 0.5])
@pytest.mark.parametrize(("weight", "bounds"), [(0.3, None), (1.5, None), (5, None), (1, (0, 2.5))])
def test_chains_match_quadrature_with_l1(sampler, temperature, weight, bounds):
    sigma, values = 3.0, np.array([-3.0, 0.0, 0.7, 1.5, 2.5, 6.0])
    result = restorer.restore(
        np.repeat(sigma * values, 256),
        noise=f"gaussian:sigma={sigma}",
        analysis="identity",
        penalty="l1",
        sampler=sampler,
        weight=weight / sigma,
        temperature=temperature,
        bounds=bounds and (0, sigma * bounds[1]),
        steps=CHAINS[sampler],
    )
    exact = [
        quadrature(lambda x, y=y: ((x - y) ** 2 / 2 + weight * abs(x)) / temperature, *bounds or ())
        for y in values
    ]
    mean, spread = pooled(result, len(values))
    np.testing.assert_allclose(mean / sigma, np.array(exact)[:, 0], atol=0.05)
    np.testing.assert_allclose(spread / sigma, np.array(exact)[:, 1], rtol=0.07)


@pytest.mark.parametrize("temperature", [1, 0.05])
def test_values_that_data_press_against_a_bound_fill_their_thin_layer(temperature):
    values = np.array([-30.0, -8.0, 14.0, 36.0])
    result = restorer.restore(
        np.repeat(values, 256),
        noise="gaussian:sigma=1",
        analysis="identity",
        penalty="l1",
        weight=0.5,
        temperature=temperature,
        bounds=(0, 6),
        steps=600,
    )
    # The density falls exponentially from the bound.
    walls = np.clip(values, 0, 6)
    layer = temperature / np.abs(walls - values + 0.5)
    mean, spread = pooled(result, len(values))
    np.testing.assert_allclose([np.abs(mean - walls), spread], [layer, layer], rtol=0.08)
    assert result.std.min() > 0


@pytest.mark.parametrize(
    ("sampler", "analysis"),
    [*((name, "identity") for name in CHAINS), ("semi-fblmc", "gradient"), ("kinetic", "gradient")],
)
@pytest.mark.parametrize("boundary", ["periodic", "open"])
def test_chains_match_the_gaussian_posterior_under_blur(sampler, analysis, boundary):
    n, sigma, weight, margin = 24, 0.5, 1.2, 4 * (boundary == "open")
    eye = np.eye(n + 2 * margin)
    blur = ndimage.gaussian_filter1d(eye, 1.0, axis=0, mode="wrap")[margin : margin + n]
    d = eye if analysis == "identity" else np.diff(eye, axis=0)
    data = 2 * np.sin(np.arange(n) / 2) + np.random.default_rng(0).normal(0, sigma, n)
    covariance = np.linalg.inv(blur.T @ blur / sigma**2 + weight * d.T @ d)
    mean = (covariance @ blur.T @ data / sigma**2)[margin : margin + n]
    spread = np.sqrt(np.diag(covariance))[margin : margin + n]
    result = restorer.restore(
        data,
        operator=f"gaussian-blur:sigma=1,boundary={boundary}",
        noise=f"gaussian:sigma={sigma}",
        analysis=analysis,
        penalty="quadratic",
        sampler=sampler,
        weight=weight,
        temperature=1,
        steps=60_000 if "6.15" in sampler or sampler == "kinetic" else 600_000,
        regions={"all": np.ones(n)},
    )
    tolerance = 0.25 if "6.15" in sampler else 0.1
    assert np.max(np.abs(result.estimate - mean) / spread) < tolerance
    assert np.mean(result.std / spread) == pytest.approx(1, abs=0.05)
    together = np.sqrt(covariance[margin : margin + n, margin : margin + n].sum())
    assert result.regions["all"].sum_std == pytest.approx(together, rel=0.25)


def total_variation(x):
    return np.hypot(np.diff(x, axis=0, append=x[-1:]), np.diff(x, append=x[:, -1:])).sum()


@pytest.mark.parametrize("weight", [0.02, 0.1, 0.6])
def test_the_minimiser_reaches_chambolles_objective(weight):
    random = np.random.default_rng(0)
    data = np.kron(random.random((5, 6)), np.ones((10, 9))) + random.normal(0, 0.1, (50, 54))
    ours = restorer.restore(
        data, noise="gaussian:sigma=1", penalty="l1", sampler="proximal-descent", weight=weight
    )
    peer = denoise_tv_chambolle(data, weight, eps=1e-12, max_num_iter=5000)
    ours_at, peer_at = (
        np.sum((x - data) ** 2) / 2 + weight * total_variation(x) for x in (ours.estimate, peer)
    )
    assert ours.report["converged"] and ours.std is None
    assert ours_at == pytest.approx(peer_at, rel=1e-3)
    assert ours.report["energy"] == pytest.approx(ours_at, rel=1e-5)


def test_the_group_minimiser_is_block_soft_thresholding():
    data = np.random.default_rng(0).normal(size=40)
    result = restorer.restore(
        data,
        noise="gaussian:sigma=1",
        analysis="identity:group=4",
        penalty="l1",
        sampler="proximal-descent",
        weight=1.8,
    )
    groups = data.reshape(-1, 4)
    exact = groups * np.maximum(1 - 1.8 / np.linalg.norm(groups, axis=1, keepdims=True), 0)
    np.testing.assert_allclose(result.estimate, exact.ravel(), atol=1e-5)
    assert np.array_equal(result.estimate == 0, exact.ravel() == 0)


def test_the_minimiser_is_exact_with_blur_holes_and_bounds():
    n, weight = 30, 0.05
    blur = ndimage.gaussian_filter1d(np.eye(n), 1.2, axis=0, mode="wrap")
    data = blur @ np.repeat([-0.5, 1.5, 0.4], 10) + np.random.default_rng(0).normal(0, 0.05, n)
    data[[4, 17, 18]] = np.nan

    def objective(x):
        return np.nansum((blur @ x - data) ** 2) / 2 + weight * np.abs(np.diff(x)).sum()

    # As a smooth problem in x and the sizes of its differences.
    d = np.diff(np.eye(n), axis=0)
    sizes = optimize.LinearConstraint(np.block([[d, np.eye(n - 1)], [-d, np.eye(n - 1)]]), 0)
    exact = optimize.minimize(
        lambda z: np.nansum((blur @ z[:n] - data) ** 2) / 2 + weight * z[n:].sum(),
        np.full(2 * n - 1, 0.5),
        bounds=[(0, 1)] * (2 * n - 1),
        constraints=sizes,
        options={"ftol": 1e-12, "maxiter": 500},
    )
    result = restorer.restore(
        data,
        operator="gaussian-blur:sigma=1.2,boundary=periodic",
        noise="gaussian:sigma=1",
        penalty="l1",
        sampler="proximal-descent",
        weight=weight,
        bounds=(0, 1),
    )
    assert result.estimate.min() >= 0 and result.estimate.max() <= 1
    assert objective(result.estimate) == pytest.approx(exact.fun, rel=1e-3)


def test_fblmc_refuses_a_gradient_and_names_what_can_run_it():
    with pytest.raises(restorer.InputError, match="semi-fblmc"):
        restorer.restore(np.eye(8), analysis="gradient", sampler="fblmc", weight=1)


def test_divergence_is_an_error_and_never_a_picture():
    data = np.random.default_rng(0).normal(size=(32, 32))
    options = {"penalty": "quadratic", "weight": 1, "sampler": "kinetic:step_scale=3", "steps": 999}
    with pytest.raises(restorer.DivergenceError, match="kinetic diverged"):
        for snapshot in restorer.iterate(data, **options):
            assert np.isfinite(snapshot.estimate).all()


@pytest.mark.parametrize("sampler", ["semi-fblmc", "kinetic", "proximal-descent"])
@pytest.mark.parametrize(
    ("shape", "operator"),
    [
        ((301, 270), "identity"),
        ((301, 270), "gaussian-blur:sigma=1.6,boundary=periodic"),
        ((40, 50, 70), "gaussian-blur:sigma=0.7"),
        ((256, 256), {"name": "psf", "file": np.random.default_rng(0).random((31, 31))}),
    ],
)
def test_one_seed_gives_the_same_bits_on_any_number_of_threads(sampler, shape, operator):
    data = np.random.default_rng(0).normal(size=shape)
    data[data > 2] = np.nan
    options = {"penalty": "l1", "weight": 1, "noise": "gaussian:sigma=0.5", "steps": 40}

    def run(**more):
        return restorer.restore(data, operator=operator, sampler=sampler, **options, **more)

    one = run(threads=1)
    for other in (run(threads=2), run(threads=5)):
        assert np.array_equal(one.estimate, other.estimate) and np.array_equal(one.std, other.std)
    assert np.array_equal(one.estimate, run(seed=1).estimate) == (sampler == "proximal-descent")


def test_the_minimiser_is_near_within_a_few_hundred_steps_at_a_heavy_weight():
    data = np.repeat([0, 10.0, 3], 30) + np.random.default_rng(0).normal(0, 1, 90)
    d, weight = np.diff(np.eye(90), axis=0), 10
    dual = optimize.lsq_linear(d.T, data, (-weight, weight), "bvls").x
    least = np.sum((d.T @ dual) ** 2) / 2 + weight * np.abs(d @ (data - d.T @ dual)).sum()
    options = {"noise": "gaussian:sigma=1", "penalty": "l1", "sampler": "proximal-descent"}
    result = restorer.restore(data, weight=weight, steps=200, **options)
    assert result.report["energy"] == pytest.approx(least, rel=0.015)


@pytest.mark.parametrize("bounds", [None, (0.2, 0.7)])
def test_denoising_by_total_variation_is_all_but_exact_within_two_hundred_steps(bounds):
    random = np.random.default_rng(0)
    data = ndimage.gaussian_filter(random.normal(0.5, 3, (40, 44)), 3)
    data += random.normal(0, 0.1, data.shape)
    options = {"noise": "gaussian:sigma=1", "penalty": "l1", "sampler": "proximal-descent"}
    ours = restorer.restore(data, weight=0.05, steps=200, bounds=bounds, **options).estimate
    peer = denoise_tv_chambolle(data, 0.05, eps=0, max_num_iter=5000).clip(*bounds or (-9, 9))
    ours_at, peer_at = (
        np.sum((x - data) ** 2) / 2 + 0.05 * total_variation(x) for x in (ours, peer)
    )
    assert ours_at < peer_at * (1 + 1e-6)
    assert bounds is None or (ours.min(), ours.max()) == pytest.approx(bounds)

"""What is chosen from the data, judged against the truth."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, signal

import restorer
from restorer.model.problem import Measurement
from restorer.recipes import plugin_from
from restorer.tuning.misfit import misfit_deviation
from restorer.tuning.noise_level import noise_level
from restorer.tuning.smooth_noise import smooth_noise_level

BLUR = "gaussian-blur:sigma=1.6"


def scene(side=128, seed=0):
    """Overlapping discs of many sizes, lightly textured."""
    random, picture = np.random.default_rng(seed), np.full((side, side), 120.0)
    rows, columns = np.indices(picture.shape)
    for radius in np.geomspace(side / 3, 2, side * side // 150):
        row, column = random.uniform(0, side, 2)
        picture[np.hypot(rows - row, columns - column) < radius] = random.uniform(40, 215)
    return picture + 12 * ndimage.gaussian_filter(random.normal(size=picture.shape), 1.5)


def degraded(truth, blur=0.0, sigma=5.0, missing=0.0):
    random = np.random.default_rng(1)
    data = ndimage.gaussian_filter(truth, blur) + random.normal(0, sigma, truth.shape)
    return np.where(random.random(truth.shape) < missing, np.nan, data)


def error(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


@pytest.mark.parametrize(
    ("clean", "missing"),
    [
        (scene()[None], 0),
        (scene()[None], 0.03),
        (scene(200)[None], 0.5),
        (ndimage.gaussian_filter(scene(), 2)[None], 0),
        (scene() * np.array([1, 0.8, 0.5])[:, None, None], 0),
        (np.stack([scene(64)] * 12)[None], 0),
        (100 * np.sin(np.arange(2000) / 9)[None], 0),
        (100 * np.sin(np.arange(2000) / 30)[None], 0.3),
        (np.zeros((1, 24, 24)), 0),
    ],
)
def test_the_noise_level(clean, missing):
    assert noise_level(degraded(clean, sigma=6, missing=missing)) == pytest.approx(
        6, rel=0.3 if missing == 0.5 else 0.12
    )


@pytest.mark.parametrize(
    ("operator", "damage"),
    [
        ("identity", {"sigma": 25}),
        (BLUR, {"blur": 1.6, "sigma": 2}),
        ("identity", {"missing": 0.5}),
    ],
)
def test_the_weight_is_about_the_best_and_the_error_bars_hold(operator, damage):
    truth = scene()
    data = degraded(truth, **damage)
    result = restorer.restore(data, operator=operator, preset="piecewise")
    others = [
        restorer.restore(data, recipe=result.recipe, strength=s) for s in (0.4, 0.7, 1.5, 2.5)
    ]
    assert error(result.estimate, truth) < 1.04 * min(error(o.estimate, truth) for o in others)
    assert others[0].report["weight"] == pytest.approx(0.4 * result.report["weight"])
    assert result.report["converged"]
    assert 0.85 < np.mean(np.abs(result.estimate - truth) < 1.645 * result.std) < 0.98


@pytest.mark.parametrize("quality", [75, 92])
def test_a_noisy_jpeg_is_denoised(quality):
    truth = ndimage.zoom(scene(), 2, order=1)[..., None] * [1.0, 0.9, 0.8]
    stream = io.BytesIO()
    noisy = np.clip(degraded(truth, sigma=15), 0, 255).astype(np.uint8)
    Image.fromarray(noisy).save(stream, "jpeg", quality=quality)
    data = np.array(Image.open(stream))
    result = restorer.restore(data, channel_axis=-1, preset="fast")
    assert error(result.estimate, truth) < 0.5 * error(data, truth)


def test_a_clean_picture_is_not_taken_for_a_noisy_one():
    assert noise_level(ndimage.zoom(scene(), 2, order=1)[None]) < 1.5


def test_a_wrong_psf_counts_as_noise_and_a_right_one_does_not():
    random = np.random.default_rng(0)
    kernel = np.zeros((15, 15))
    kernel[np.arange(15), np.round(7 + 5 * np.sin(np.arange(15) / 3)).astype(int)] = 1 / 15
    data = signal.convolve(scene(270), kernel, "valid") + random.normal(0, 0.3, (256, 256))

    def misfit(psf):
        operator = plugin_from("operator", {"name": "psf", "file": psf})
        return misfit_deviation(Measurement.of(data[None], restorer.Grid(data.shape), operator))

    assert misfit(kernel) < 0.05
    assert misfit(kernel * random.uniform(0.3, 1.7, kernel.shape)) > 0.3


@pytest.mark.parametrize("preset", [None, "piecewise"])
@pytest.mark.parametrize(("factor", "shift"), [(1e-18, 0), (1e12, 0), (1, -1e7)])
@pytest.mark.parametrize("shape", ["picture", "blurred", "signal"])
def test_units_do_not_matter(preset, factor, shift, shape):
    data = degraded(scene(48), blur=1.6 * (shape == "blurred"))
    data = data.ravel()[:600] if shape == "signal" else data
    options = {"preset": preset, "operator": BLUR if shape == "blurred" else None}
    plain, other = (restorer.restore(d, **options) for d in (data, factor * data + shift))
    assert error((other.estimate - shift) / factor, plain.estimate) < 0.05 * plain.std.mean()
    assert other.std.mean() / factor == pytest.approx(plain.std.mean(), rel=0.03)


def test_clipped_noise_does_not_bias_the_estimate():
    truth = np.kron([[6, 249]], np.ones((64, 64)))
    stored = np.clip(np.round(degraded(truth, sigma=25)), 0, 255).astype(np.uint8)
    estimate = restorer.restore(stored, noise="gaussian:sigma=25", preset="piecewise").estimate
    assert stored[:, :56].mean() > 12
    assert [estimate[:, :56].mean(), estimate[:, -56:].mean()] == pytest.approx([6, 249], abs=2)


@pytest.mark.parametrize("preset", [None, "piecewise"])
def test_a_white_ground_stays_white(preset):
    page = np.full((48, 48, 3), 255, np.uint8)
    page[10:20, 10:30] = 255, 0, 0
    page[30:40, 5:40] = scene(48)[30:40, 5:40, None]
    result = restorer.restore(page, channel_axis=-1, preset=preset, noise="gaussian:sigma=1")
    assert np.abs(result.estimate - page).max() < 6 and result.report["converged"]


def test_a_saturated_highlight_does_not_ring():
    truth = np.full((64, 64), 60.0)
    truth[29:35, 29:35] = 1500
    stored = np.clip(np.round(degraded(truth, 1.6, 2)), 0, 255).astype(np.uint8)
    estimate = restorer.restore(stored, operator=BLUR, preset="piecewise").estimate
    assert estimate.min() > 40 and estimate.max() > 500


def test_borders_do_not_ring():
    truth = np.add.outer(np.linspace(0, 200, 80), np.linspace(0, 50, 80))
    data = degraded(truth, 1.6, 1)[8:-8, 8:-8]
    estimate = restorer.restore(data, operator=BLUR, preset="piecewise").estimate
    assert np.abs(estimate - truth[8:-8, 8:-8]).max() < 5


def test_colour_is_better_together_and_gains_no_fringes():
    truth = scene()[..., None] * [1.0, 0.9, 0.8]
    data = degraded(truth, sigma=20)
    together = restorer.restore(data, channel_axis=-1, preset="piecewise").estimate
    apart = np.stack(
        [restorer.restore(data[..., c], preset="piecewise").estimate for c in range(3)], -1
    )
    assert error(together, truth) < 0.85 * error(apart, truth)
    assert np.std(together - truth, axis=-1).mean() < 0.6 * np.std(apart - truth, axis=-1).mean()


def test_a_spectrum_keeps_its_peaks_by_default():
    x = np.arange(1500)
    peaks = [(200, 1.5), (500, 5), (1000, 25)]
    truth = 3 + sum(np.exp(-(((x - place) / width) ** 2) / 2) for place, width in peaks)
    result = restorer.restore(degraded(truth, sigma=0.02))
    assert result.recipe.preset == "spectrum" and error(result.estimate, truth) < 0.006
    for place, width in peaks:
        span = slice(place - int(4 * width), place + int(4 * width) + 1)
        assert result.estimate[place] == pytest.approx(4, abs=0.05)
        assert np.sum(result.estimate[span] - 3) == pytest.approx(np.sum(truth[span] - 3), rel=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_spikes_are_recovered_with_no_weight_given(seed):
    random, truth = np.random.default_rng(seed), np.zeros(256)
    truth[random.choice(256, 10, replace=False)] = random.choice([-1, 1], 10)
    matrix = random.normal(size=(90, 256))
    result = restorer.restore(
        matrix @ truth + random.normal(0, 0.1, 90), operator=matrix, preset="sparse"
    )
    assert np.linalg.norm(result.estimate - truth) < 0.1 * np.linalg.norm(truth)
    assert result.report["noise_sigma"] == pytest.approx(0.1, rel=0.4)


@pytest.mark.parametrize("operator", [None, BLUR])
@pytest.mark.parametrize(
    "data",
    [
        np.full((20, 20), 7.5),
        np.zeros((20, 20)),
        np.full((20, 20), 255, np.uint8),
        np.full(30, 1e-18),
        np.arange(9.0).reshape(3, 3),
        np.linspace(1, 2, 50)[None],
        np.ones((1, 1)),
    ],
)
def test_constant_and_tiny_data_work(data, operator):
    result = restorer.restore(data, operator=operator)
    assert result.estimate.shape == result.std.shape == data.shape and np.isfinite(result.std).all()
    tolerance = 0.4 * np.ptp(data) or 1e-3 * float(data.max()) or 1e-3
    np.testing.assert_allclose(result.estimate, data, atol=tolerance)


@pytest.mark.parametrize("shape", ["picture", "signal"])
@pytest.mark.parametrize("width", [0.6, 0.9])
def test_noise_that_is_correlated_between_neighbours_is_removed(shape, width):
    truth = ndimage.zoom(scene(), 2, order=1)
    truth = truth if shape == "picture" else 100 * np.sin(np.arange(2000) / 40) ** 9
    noise = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=truth.shape), width)
    data = truth + 12 * noise / noise.std()
    result = restorer.restore(data, sampler="proximal-descent")
    assert error(result.estimate, truth) < 0.7 * error(data, truth)


def test_texture_and_ripples_are_not_taken_for_correlated_noise():
    random = np.random.default_rng(0)
    grain, strength = (ndimage.gaussian_filter(random.normal(size=(200, 200)), w) for w in (0.6, 3))
    assert smooth_noise_level(grain[None], blurred=False) > grain.std()
    assert not smooth_noise_level((grain * np.exp(8 * strength))[None], blurred=False)
    ripple = np.sin(np.arange(3000)) + 0.01 * random.normal(size=3000)
    assert not smooth_noise_level(ripple[None], blurred=False)


def test_a_large_picture_under_a_periodic_blur_is_tuned_as_under_an_open_one():
    truth = np.kron(scene(110), np.ones((3, 3)))
    data = degraded(ndimage.gaussian_filter(truth, 1.6, mode="wrap"), sigma=2)
    options = {"preset": "piecewise", "sampler": "proximal-descent", "steps": 1}
    periodic, open_ = (
        restorer.restore(data, operator=f"{BLUR},boundary={boundary}", **options).report["weight"]
        for boundary in ("periodic", "open")
    )
    assert periodic == pytest.approx(open_, rel=0.1)

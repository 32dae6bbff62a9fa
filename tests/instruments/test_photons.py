"""Poisson noise, and the presets for pictures of light."""

import dataclasses

import numpy as np
import pytest
from scipy import ndimage, signal, stats
from skimage.restoration import richardson_lucy

import restorer
from restorer.recipes import plugin_from, preset_names

MINIMISER = {"sampler": "proximal-descent", "threads": 1}


def counted(light, seed=0):
    return np.random.default_rng(seed).poisson(np.maximum(light, 0))


def psnr(estimate, truth):
    return 10 * np.log10(truth.max() ** 2 / np.mean((estimate - truth) ** 2))


def spots(side=64):
    y, x = np.indices((side, side)) * 64 / side
    places = (14, 16, 7), (40, 22, 5), (30, 48, 9), (54, 50, 3)
    return sum(np.hypot(y - a, x - b) < radius for a, b, radius in places) * 1.0


def filaments(shape):
    random, scene = np.random.default_rng(0), np.zeros(shape)
    for _ in range(5):
        start, end = random.uniform(0.15, 0.85, (2, 3)) * shape
        np.add.at(scene, tuple(np.linspace(start, end, 100).astype(int).T), 1)
    return ndimage.gaussian_filter(scene, 0.8)


def test_the_loss_is_the_likelihood_and_the_gradient_its_slope():
    noise = plugin_from("noise", "poisson:gain=2,offset=100,read=0")
    drop = noise.value(100 + 2 * 40, 100 + 2 * 50) - noise.value(100 + 2 * 55, 100 + 2 * 50)
    exact = stats.poisson.logpmf(50, 55) - stats.poisson.logpmf(50, 40)
    assert drop == pytest.approx(exact, rel=0.01)
    for predicted, observed in (100.5, 100), (101, 97.5), (140, 180), (100.1, 103):
        rise = noise.value(predicted + 1e-5, observed) - noise.value(predicted - 1e-5, observed)
        assert noise.gradient(predicted, observed) == pytest.approx(rise / 2e-5, rel=1e-5)


@pytest.mark.parametrize(("gain", "offset", "read"), [(1, 0, 0), (2.5, 100, 0), (2, 100, 4)])
@pytest.mark.parametrize("peak", [200, 5000])
def test_the_camera_is_read_off_the_picture(peak, gain, offset, read):
    light = peak * ndimage.gaussian_filter(spots(256), 8)
    data = gain * counted(light) + offset + np.random.default_rng(1).normal(0, read, light.shape)
    found = plugin_from("noise", "poisson").fitted(data[None], restorer.Grid(data.shape))
    assert found.gain == pytest.approx(gain, rel=0.08)
    assert (found.offset, found.read) == pytest.approx((offset, read), abs=1.5)


def test_a_crowded_field_gets_no_offset_above_its_sky(real_data):
    data = restorer.read(real_data / "astronomy" / "spitzer_example_image.fits").data
    found = plugin_from("noise", "poisson").fitted(data[None], restorer.Grid(data.shape))
    assert np.mean(data < found.offset - 3 * found.read) < 1e-3


def test_an_offset_above_the_data_is_refused():
    with pytest.raises(restorer.InputError, match="offset"):
        restorer.restore(counted(spots()), noise="poisson:gain=1,offset=100,read=0")


@pytest.mark.parametrize("sampler", ["proximal-descent", None])
@pytest.mark.parametrize("preset", preset_names())
def test_flux_is_kept_at_three_counts_on_a_dark_ground(preset, sampler):
    data = counted(3 * (spots()[30] if preset == "spectrum" else spots())).astype(np.uint16)
    result = restorer.restore(data, noise="poisson", preset=preset, sampler=sampler, steps=200)
    assert result.estimate.min() >= 0
    assert result.estimate.sum() == pytest.approx(data.sum(), rel=0.01)


def test_the_plain_minimiser_does_lose_flux():
    data, plain = counted(3 * spots()), "poisson:keep_flux=false"
    result = restorer.restore(data, noise=plain, preset="piecewise", weight=0.8, **MINIMISER)
    assert result.estimate.sum() < 0.92 * data.sum()


@pytest.mark.parametrize(
    "data", [np.zeros((24, 24)), np.full((24, 24), 7.0), np.eye(3), np.ones(9)]
)
@pytest.mark.parametrize("preset", ["fluorescence", "astronomy"])
def test_blank_and_tiny_pictures_keep_their_light(preset, data):
    result = restorer.restore(data, operator="gaussian-blur:sigma=0.5", preset=preset, steps=50)
    assert result.estimate.mean() == pytest.approx(data.mean(), rel=0.3, abs=0.01)


def test_the_cameras_units_do_not_change_the_result():
    photons, blur = counted(ndimage.gaussian_filter(40 * spots(), 1.5)), "gaussian-blur:sigma=1.5"
    first, second = (
        restorer.restore(
            gain * photons + offset,
            operator=blur,
            noise=f"poisson:gain={gain},offset={offset},read=0",
            steps=60,
            **MINIMISER,
        ).estimate
        for gain, offset in ((1, 0), (1e-6, 2e-4))
    )
    assert np.abs((second - 2e-4) / 1e-6 - first).max() < 0.5


def test_a_stack_beats_richardson_lucy_and_repeats_from_its_recipe():
    optics = "widefield:na=1.3,wavelength=520,voxel=0.2x0.1,size=15x31x31"
    linear = plugin_from("operator", optics).bind(restorer.Grid((15, 31, 31)))
    point = np.zeros((1, *linear.shape))
    linear.framed(point)[0, 7, 15, 15] = 1
    kernel, truth = np.maximum(linear.forward(point)[0], 0), 300 * filaments((20, 40, 40))
    data = counted(signal.fftconvolve(truth, kernel, "same")).astype(np.float32)

    result = restorer.restore(data, operator=optics, preset="fluorescence", steps=150, threads=1)
    peer = max(psnr(richardson_lucy(data, kernel, n, clip=False), truth) for n in (10, 25, 60))
    assert psnr(result.estimate, truth) > peer + 4
    assert result.estimate.sum() == pytest.approx(truth.sum(), rel=0.05)
    again = restorer.restore(data, recipe=result.recipe, threads=2)
    np.testing.assert_array_equal(again.estimate, result.estimate)


def test_time_points_are_restored_alone_and_voxel_sides_count():
    movie = counted(np.array([30, 90])[:, None, None, None] * filaments((8, 24, 24)) + 1)
    scan = restorer.Scan(movie, "TZYX", {"Z": 0.4, "Y": 0.1, "X": 0.1}, "µm")
    noise = "poisson:gain=1,offset=0,read=0"
    options = {"preset": "fluorescence", "noise": noise, "weight": 1, "steps": 30, **MINIMISER}
    whole = restorer.restore(scan, **options).estimate
    alone = restorer.restore(dataclasses.replace(scan, data=movie[1], axes="ZYX"), **options)
    np.testing.assert_array_equal(whole[1], alone.estimate)
    assert not np.allclose(whole[1], restorer.restore(movie[1], **options).estimate, atol=0.5)


@pytest.mark.parametrize("subtracted", [0, 250])
def test_stars_keep_their_flux_and_get_no_dark_rings(subtracted):
    y, x = np.indices((96, 96))
    sky, stars = 200.0 + x, np.zeros((96, 96))
    fluxes = {(24, 24): 3e6, (70, 30): 2e5, (30, 72): 6e4}
    for place, flux in fluxes.items():
        stars[place] = flux
    data = counted(ndimage.gaussian_filter(stars, 1.6) + sky) - float(subtracted)
    result = restorer.restore(data, operator="gaussian-blur:sigma=1.6", preset="astronomy")
    light = result.estimate + subtracted - sky
    for (a, b), flux in fluxes.items():
        distance = np.hypot(y - a, x - b)
        assert light[distance <= 7].sum() == pytest.approx(flux, rel=0.02)
        assert light[distance <= 12].min() > -np.sqrt(sky[a, b])
        assert light[a, b] > 2 * (data[a, b] + subtracted - sky[a, b])


def lit_scene(side=128):
    """Discs of many sizes, from 0.05 to 1."""
    random, picture = np.random.default_rng(0), np.full((side, side), 0.3)
    y, x = np.indices(picture.shape)
    for radius in np.geomspace(side / 3, 3, 60):
        a, b = random.uniform(0, side, 2)
        picture[np.hypot(y - a, x - b) < radius] = random.uniform(0.05, 1)
    return ndimage.gaussian_filter(picture, 0.7)


@pytest.mark.parametrize(
    ("light", "gain", "offset", "read"),
    [(40 * spots(128), 1, 0, 0), (5 * lit_scene(), 0.2, 0, 0), (300 * lit_scene(), 2.2, 100, 3)],
)
def test_photon_noise_is_noticed_without_being_named(light, gain, offset, read):
    data = gain * counted(ndimage.gaussian_filter(light, 1.5)) + offset
    data = data + np.random.default_rng(1).normal(0, read, light.shape)
    result = restorer.restore(data, operator="gaussian-blur:sigma=1.5", **MINIMISER)
    assert result.recipe.noise.name == "poisson"
    assert psnr((result.estimate - offset) / gain, light) > psnr((data - offset) / gain, light) + 2


@pytest.mark.parametrize("clean", [200 * spots(128), 255 * lit_scene()])
@pytest.mark.parametrize("sigma", [0, 1.2, 5, 25])
def test_gaussian_noise_that_was_clipped_at_black_is_not_taken_for_it(clean, sigma):
    data = np.clip(clean + np.random.default_rng(0).normal(0, sigma, clean.shape), 0, 255).round()
    assert not type(plugin_from("noise", "poisson")).evident(data[None])


@pytest.mark.parametrize("peak", [5, 100])
def test_the_learned_prior_does_as_well_as_on_stabilised_counts(peak):
    light = peak * lit_scene()
    data, options = counted(light), {"preset": "fast", "threads": 1}
    direct = restorer.restore(data, noise="poisson", **options).estimate
    roots = restorer.restore(2 * np.sqrt(data + 3 / 8), noise="gaussian:sigma=1", **options)
    assert psnr(direct, light) > psnr(roots.estimate**2 / 4 - 1 / 8, light) - 0.3


@pytest.mark.parametrize(
    ("preset", "blur", "peak"),
    [("piecewise", 0, 4), ("fluorescence", 2, 4), ("fluorescence", 0, 500)],
)
def test_the_weight_for_counts_is_about_the_best(preset, blur, peak):
    light = peak * lit_scene()
    data, operator = counted(ndimage.gaussian_filter(light, blur)), f"gaussian-blur:sigma={blur}"
    options = {"operator": operator if blur else None, "noise": "poisson", "preset": preset}
    chosen, *others = (
        psnr(restorer.restore(data, strength=k, **options, **MINIMISER).estimate, light)
        for k in (1, 0.4, 2.5)
    )
    assert chosen > max(others) - 0.5


def test_a_dim_ground_keeps_its_light_beside_a_bright_object():
    light = np.hstack([60 * spots(96), np.zeros((96, 160))]) + 0.3
    data, options = counted(light), {"noise": "poisson", "preset": "piecewise", "weight": 1}
    estimate = restorer.restore(data, **options, threads=1).estimate
    for part in np.s_[:, :96], np.s_[:, 128:]:
        assert estimate[part].sum() == pytest.approx(data[part].sum(), rel=0.03)


def test_a_short_signal_with_a_few_peaks_is_not_taken_for_photons_by_chance():
    poisson, random = plugin_from("noise", "poisson"), np.random.default_rng(0)
    peaks = (115, 200, 1.4), (165, 200, 1.4), (512, 200, 1.4), (670, 100, 5)
    clean = 5 + sum(h * np.exp(-(((np.arange(1001) - x) / w) ** 2)) for x, h, w in peaks)
    assert sum(poisson.evident(random.normal(clean, 5)[None]) for _ in range(600)) <= 1

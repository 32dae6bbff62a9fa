"""PSFs from files, from stars and beads, and from a picture's own spectrum."""

import json

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from scipy import ndimage

import restorer
from restorer.recipes import plugin_from, recipe_from


def bell(side, sigma, ndim=2):
    squares = sum((index - side // 2) ** 2 for index in np.indices((side,) * ndim))
    return np.exp(-squares / (2 * sigma**2)) / np.exp(-squares / (2 * sigma**2)).sum()


def prepared(file, shape=None, **grid):
    """The kernel in use, and the remarks on it."""
    operator = plugin_from("operator", {"name": "psf", "file": file})
    grid = restorer.Grid(shape or file.shape, **grid)
    return operator.bind(grid).image_of_a_point()[0], " ".join(operator.remarks(grid))


RADIUS = np.hypot(*(np.indices((41, 41)) - 20))
CLEAN = {
    "box": np.ones((9, 9)),
    "streak": np.eye(15),
    "raised centre": np.array([[1.0, 1, 1], [1, 4, 1], [1, 1, 1]]),
    "cut short": bell(9, 3),
    "nearly flat": bell(7, 6),
    "even sides": bell(16, 2),
    "wings": (1 + (RADIUS / 3) ** 2) ** -1.5,
    "rings": np.sinc(RADIUS / 2.3) ** 2,
    "annulus": ((RADIUS > 5) & (RADIUS < 9)) * 1.0,
    "line": bell(31, 6, 1),
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_psf_is_only_normalised(name):
    kernel, remarks = prepared(7 * CLEAN[name])
    np.testing.assert_allclose(kernel, CLEAN[name] / CLEAN[name].sum(), atol=1e-6)
    assert "normalised" in remarks and "peak" not in remarks


def test_camera_shake_kernels_are_not_moved(real_data):
    for path in sorted((real_data / "camera-shake").glob("kernel*.npy")):
        np.testing.assert_allclose(prepared(np.load(path))[0], np.load(path), atol=1e-5)


@pytest.mark.parametrize(("ndim", "noise"), [(2, 0), (2, 3), (3, 3)])
def test_background_and_noise_are_taken_off(ndim, noise):
    truth = bell(32, 2, ndim)
    bead = 1000 * truth / truth.max() + 100
    kernel, remarks = prepared(bead + np.random.default_rng(0).normal(0, noise, truth.shape))
    assert np.abs(kernel - truth).sum() < 0.06
    assert "background" in remarks


def test_a_peak_off_the_centre_is_reported():
    assert "The peak of the PSF is (0, 5) px" in prepared(np.roll(bell(31, 1.5), 5, axis=1))[1]


@pytest.mark.parametrize("pixel", [0.25, 0.4, 1.5])
def test_a_psf_is_resampled_to_the_datas_pixels(tmp_path, pixel):
    path = tmp_path / "psf.fits"
    fits.writeto(path, bell(80, 3 / pixel), fits.Header({"SECPIX": pixel}))
    kernel, remarks = prepared(path, (31, 31), spacing=(1.0, 1.0), spacing_unit="arcsec")
    assert np.abs(kernel - bell(31, 3)).sum() < 0.02
    assert "resampled" in remarks
    _, remarks = prepared(path, (31, 31), spacing=(1.0, 1.0), spacing_unit="µm")
    assert "cannot be compared" in remarks and "resampled" not in remarks


def test_each_stain_gets_its_own_psf(tmp_path):
    path, kernels = tmp_path / "psf.tif", np.float32([bell(21, 1), bell(21, 2)])
    tifffile.imwrite(path, kernels, imagej=True, metadata={"axes": "CYX"})
    kernel, _ = prepared(path, (21, 21), channel=1, channel_count=2)
    np.testing.assert_allclose(kernel, kernels[1], atol=1e-5)


@pytest.mark.parametrize("content", [np.zeros((5, 5)), -np.ones((5, 5)), np.full((5, 5), np.nan)])
def test_a_useless_psf_is_named(tmp_path, content):
    np.save(tmp_path / "bad.npy", content)
    with pytest.raises(restorer.InputError, match=r"bad\.npy"):
        prepared(tmp_path / "bad.npy", (9, 9))


def sources(shape, sigma, count):
    """Between pixels, on a sloping sky, with a galaxy and a hot pixel."""
    random, axes = np.random.default_rng(0), np.indices(shape, sparse=True)

    def spot(width):
        place = random.uniform(0.1, 0.9, len(shape)) * shape
        return np.exp(
            -sum(((a - p) / w) ** 2 for a, p, w in zip(axes, place, width, strict=True)) / 2
        )

    light = 50 + 0.05 * axes[-1] + 3000 * spot(np.multiply(sigma, 3))
    light = light + sum(random.uniform(500, 5000) * spot(sigma) for _ in range(count))
    image = random.poisson(light).astype(float)
    image[(5,) * len(shape)] = 1e5
    return image


@pytest.mark.parametrize(
    ("shape", "sigma", "count"),
    [((256, 256), (1.3, 1.8), 40), ((40, 128, 128), (2.2, 1.2, 1.2), 14)],
)
def test_a_psf_is_measured_from_point_sources(shape, sigma, count):
    operator = plugin_from("operator", "point-sources")
    kernel = operator.fitted(sources(shape, sigma, count)[None], restorer.Grid(shape)).measured[
        ..., 0
    ]
    point = np.zeros(kernel.shape)
    point[tuple(n // 2 for n in kernel.shape)] = 1
    assert np.abs(kernel - ndimage.gaussian_filter(point, sigma)).sum() < 0.06


def test_a_measured_psf_is_kept_in_the_recipe(tmp_path):
    np.save(tmp_path / "stars.npy", sources((128, 128), (1.5, 1.5), 12))
    data = np.random.default_rng(1).normal(size=(32, 32))
    quick = {"preset": "piecewise", "weight": 1, "steps": 5, "sampler": "proximal-descent"}
    first = restorer.restore(data, operator=f"point-sources:file={tmp_path}/stars.npy", **quick)
    assert "measured from" in first.report["remarks"][0]
    (tmp_path / "stars.npy").unlink()
    recipe = recipe_from(json.loads(json.dumps(first.report["recipe"])))
    np.testing.assert_array_equal(restorer.restore(data, recipe=recipe).estimate, first.estimate)


def test_an_image_without_stars_is_refused():
    with pytest.raises(restorer.InputError, match="no star"):
        restorer.restore(np.random.default_rng(0).normal(size=(64, 64)), operator="point-sources")


@pytest.mark.parametrize("sigma", [1, 2, 4])
def test_a_blurs_width_is_read_off_photographs(real_data, sigma):
    operator, errors = plugin_from("operator", "gaussian-blur:sigma=auto"), []
    for path in sorted((real_data / "photos" / "bsd68").glob("*.png"))[::2]:
        data = ndimage.gaussian_filter(restorer.read(path).data.astype(float), sigma)
        data += np.random.default_rng(0).normal(0, 2, data.shape)
        errors.append(operator.fitted(data[None], restorer.Grid(data.shape)).sigma[0] / sigma - 1)
    assert np.mean(np.abs(errors) < 0.15) >= 0.9


@pytest.mark.parametrize("sigma", [1.5, 3.0])
def test_a_blurs_width_is_read_off_a_scene_that_follows_a_power_law(sigma):
    random, line = np.random.default_rng(0), np.fft.fftfreq(256)
    amplitude = (np.hypot(line[:, None], line) + 1e-3) ** -1.15
    scene = np.fft.ifft2(amplitude * np.fft.fft2(random.normal(size=(256, 256)))).real
    data = ndimage.gaussian_filter(scene, sigma) + random.normal(0, scene.std() / 50, scene.shape)
    fitted = plugin_from("operator", "gaussian-blur").fitted(data[None], restorer.Grid(data.shape))
    assert fitted.sigma[0] == pytest.approx(sigma, rel=0.1)

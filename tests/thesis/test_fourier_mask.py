import numpy as np
import pytest
from numpy import fft
from scipy import ndimage

import restorer
from restorer.samples import phantom, sample

LAYOUTS = {
    "plain": (fft.fft2, np.asarray),
    "shifted": (lambda x, norm: fft.fftshift(fft.fft2(x, norm=norm)), fft.fftshift),
    "centred": (lambda x, norm: fft.fftshift(fft.fft2(fft.ifftshift(x), norm=norm)), fft.fftshift),
}


def dense_at_the_centre(shape):
    radius = np.hypot(fft.fftfreq(shape[0])[:, None], fft.fftfreq(shape[1]))
    return np.random.default_rng(0).random(shape) * radius < 0.12


def noise(shape, sigma):
    return sigma * np.random.default_rng(1).standard_normal((*shape, 2)).view(complex)[..., 0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("norm", ["ortho", "backward", "forward"])
@pytest.mark.parametrize("listed", [False, True])
def test_ridge_regression_has_its_closed_form(layout, norm, listed):
    shape, (transform, arrange) = (7, 6), LAYOUTS[layout]
    mask = arrange(dense_at_the_centre(shape))
    matrix = np.array([transform(e.reshape(shape), norm=norm)[mask] for e in np.eye(42)]).T
    data = transform(np.random.default_rng(2).random(shape), norm=norm) + noise(shape, 0.01)
    sigma = abs(matrix[0, 0]) * 3
    normal = (matrix.conj().T @ matrix).real + sigma**2 * np.eye(42)
    expected = np.linalg.solve(normal, (matrix.conj().T @ data[mask]).real).reshape(shape)
    result = restorer.restore(
        data[mask] if listed else data,
        operator={"name": "fourier-mask", "file": mask, "layout": layout, "norm": norm},
        noise=f"gaussian:sigma={sigma}",
        analysis="identity",
        penalty="quadratic",
        weight=1,
        sampler="proximal-descent",
        steps=200,
    )
    np.testing.assert_allclose(result.estimate, expected, atol=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("clean", [phantom(63), sample("lighthouse").truth[::6, ::5] / 255])
def test_layout_noise_and_weight_come_from_the_data(layout, clean):
    transform, arrange = LAYOUTS[layout]
    mask = arrange(dense_at_the_centre(clean.shape))
    data = (transform(clean, norm="ortho") + noise(clean.shape, 0.02)) * mask
    result = restorer.restore(
        data,
        operator={"name": "fourier-mask", "file": mask},
        preset="piecewise",
        sampler="proximal-descent",
    )
    assert result.recipe.operator.layout == layout
    assert result.report["noise_sigma"] == pytest.approx(0.02, rel=0.1)
    blank_filled = result.recipe.operator.bind(restorer.Grid(clean.shape)).adjoint(data[None])[0]
    assert np.std(result.estimate - clean) < 0.7 * np.std(blank_filled - clean)


def test_half_a_spectrum_is_simulated_and_restored_with_error_bars():
    clean = phantom(48)
    mask = dense_at_the_centre(clean.shape) & (fft.fftfreq(48) >= 0)
    operator = {"name": "fourier-mask", "file": mask}
    taken = restorer.simulate(clean, operator, "gaussian:sigma=0.02")
    assert np.array_equal(np.isnan(taken.data), ~mask)
    result = restorer.restore(taken.scan, operator=taken.operator, preset="piecewise")
    assert result.report["noise_sigma"] == pytest.approx(0.02, rel=0.6)
    assert np.mean(np.abs(result.estimate - clean) < 1.645 * result.std) > 0.75


def test_real_and_complex_data_are_not_mixed_up():
    with pytest.raises(restorer.InputError, match="needs complex"):
        restorer.restore(np.ones((8, 8)), operator={"name": "fourier-mask", "file": np.eye(8)})
    with pytest.raises(restorer.InputError, match="complex"):
        restorer.restore(noise((8, 8), 1.0))


def test_noise_is_found_where_no_coefficient_has_its_mirror_image():
    kept = np.zeros((63, 63), bool)
    kept[1:32] = kept[0, :32] = True
    made = restorer.simulate(
        phantom(63), {"name": "fourier-mask", "file": kept}, "gaussian:sigma=0.1"
    )
    options = {"penalty": "l1", "sampler": "proximal-descent"}
    report = restorer.restore(made.scan, operator=made.operator, **options).report
    assert report["noise_sigma"] == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize("sigma", [1, 8])
def test_a_bright_textured_picture_keeps_its_error_bars_without_pairs(sigma):
    grain = ndimage.gaussian_filter(np.random.default_rng(3).normal(size=(96, 96)), 1)
    clean = sample("lighthouse").truth[::4, ::4] + 25 * grain + 200
    mask = dense_at_the_centre(clean.shape) & (fft.fftfreq(96) >= 0)
    data = (fft.fft2(clean, norm="ortho") + noise(clean.shape, sigma)) * mask
    result = restorer.restore(
        data, operator={"name": "fourier-mask", "file": mask}, preset="piecewise"
    )
    assert np.std(result.estimate - clean) < 0.3 * clean.std()
    assert np.mean(np.abs(result.estimate - clean) < 1.645 * result.std) > 0.83

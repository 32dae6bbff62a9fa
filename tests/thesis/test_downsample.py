import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import restorer
from restorer.recipes import plugin_from
from restorer.samples import sample

FINE = np.random.default_rng(0).random((36, 48))


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_each_kernel_is_what_its_users_apply(factor):
    def taken(settings):
        return restorer.simulate(FINE, f"downsample:factor={factor},{settings}").data

    blocks = FINE.reshape(36 // factor, factor, -1, factor).mean(axis=(1, 3))
    np.testing.assert_allclose(taken("kernel=box"), blocks, atol=1e-12)
    blurred = ndimage.gaussian_filter(FINE, 1.2, mode="nearest")[::factor, ::factor]
    np.testing.assert_allclose(taken("kernel=point,sigma=1.2"), blurred, atol=1e-12)
    resized = Image.fromarray(FINE.astype(np.float32)).resize(blocks.shape[::-1], Image.BICUBIC)
    inside = np.s_[2:-2, 2:-2]
    np.testing.assert_allclose(
        taken("kernel=bicubic")[inside], np.array(resized)[inside], atol=1e-6
    )


@pytest.mark.parametrize("settings", ["kernel=box", "kernel=bicubic,sigma=0.7", "kernel=point"])
def test_adjoint_norm_and_first_guess(settings):
    linear = plugin_from("operator", f"downsample:factor=2x3,{settings}").bind(
        restorer.Grid((9, 8))
    )
    basis = np.eye(np.prod(linear.shape)).reshape(-1, 1, *linear.shape)
    matrix = np.array([linear.forward(e).ravel() for e in basis]).T
    y = np.random.default_rng(1).standard_normal((1, 9, 8))
    np.testing.assert_allclose(linear.adjoint(y).ravel(), y.ravel() @ matrix, atol=1e-12)
    assert 1 <= linear.norm / np.linalg.norm(matrix, 2) < 1.05
    ramp = np.add.outer(*map(np.arange, linear.shape))[None].astype(float)
    error = linear.framed(linear.guess(linear.forward(ramp)) - ramp)
    assert np.abs(error[:, 4:-4, 6:-6]).max() < 1e-9


def test_it_beats_interpolation_up_to_the_edges():
    clean = sample("lighthouse").truth[50:189, 200:339]
    taken = restorer.simulate(clean, "downsample:sigma=0.8", "gaussian:sigma=2")
    assert taken.data.shape == (70, 70)
    result = restorer.restore(taken.scan, operator=taken.operator, preset="piecewise")
    assert result.report["noise_sigma"] == pytest.approx(2, rel=0.2)
    zoomed = ndimage.zoom(taken.data, 2, mode="reflect", grid_mode=True)[:-1, :-1]
    rim = np.pad(np.zeros((133, 133), bool), 3, constant_values=True)
    for part in (rim, ~rim):
        assert np.std((result.estimate - clean)[part]) < 0.85 * np.std((zoomed - clean)[part])


def test_a_time_series_keeps_its_axes():
    series = restorer.Scan(np.stack([FINE, FINE]), "TYX")
    taken = restorer.simulate(series, "downsample")
    assert (taken.scan.axes, taken.data.shape) == ("TYX", (2, 18, 24))


@pytest.mark.parametrize("settings", ["factor=2.5", "factor=2x2x2", "trim=2"])
def test_refusals(settings):
    with pytest.raises(restorer.InputError, match=settings.partition("=")[0]):
        restorer.restore(FINE, operator=f"downsample:{settings}")

"""The learned prior as users meet it."""

from importlib.resources import files

import numpy as np
import pytest
from restorer_plugins.analyses import _guide
from restorer_plugins.analyses._prior_file import read_prior
from scipy import ndimage
from skimage import data
from skimage.restoration import denoise_nl_means, inpaint_biharmonic

import restorer
from restorer.samples import phantom

SHIPPED = files("restorer_resources") / "priors" / "photo.npz"


def psnr(estimate, truth):
    return 10 * np.log10(255**2 / np.mean((estimate - truth) ** 2))


def coverage(result, truth):
    return np.mean(np.abs(result.estimate - truth) <= 1.645 * result.std)


def with_noise(clean, sigma):
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape)


def test_default_denoises_better_than_total_variation_and_non_local_means(photograph, noisy):
    result = restorer.restore(noisy)
    assert result.recipe.preset == "photo" and result.report["converged"]
    means = denoise_nl_means(noisy, 5, 6, h=16, sigma=20)
    piecewise = restorer.restore(noisy, preset="piecewise").estimate
    best = max(psnr(means, photograph), psnr(piecewise, photograph))
    assert psnr(result.estimate, photograph) > best + 0.7
    assert 0.85 < coverage(result, photograph) < 0.95


def test_deblurs_better_than_total_variation(photograph):
    # Error bars are calibrated over smooth and textured parts together.
    photograph = np.hstack([photograph, data.chelsea()[70:198, 110:238].mean(axis=2)])
    blurred = with_noise(ndimage.gaussian_filter(photograph, 1.6), 2)
    ours, plain = (
        restorer.restore(blurred, operator="gaussian-blur:sigma=1.6", preset=name)
        for name in ("photo", "piecewise")
    )
    assert psnr(ours.estimate, photograph) > psnr(plain.estimate, photograph) + 0.5
    assert 0.85 < coverage(ours, photograph) < 0.95


def test_inpaints_better_than_biharmonic(photograph):
    missing = np.random.default_rng(0).random(photograph.shape) < 0.5
    result = restorer.restore(np.where(missing, np.nan, photograph), preset="photo")
    peer = inpaint_biharmonic(photograph * ~missing, missing)
    assert psnr(result.estimate, photograph) > psnr(peer, photograph) + 1
    assert 0.85 < coverage(result, photograph) < 0.95


def test_colour_is_better_restored_jointly():
    clean = data.astronaut()[80:176, 170:266].astype(float)
    noisy = with_noise(clean, 25)
    joint = restorer.restore(noisy, preset="fast", channel_axis=-1).estimate
    apart = np.dstack([restorer.restore(noisy[..., c], preset="fast").estimate for c in range(3)])
    assert psnr(joint, clean) > psnr(apart, clean) + 1


@pytest.mark.parametrize("sampler", ["kinetic", "semi-fblmc"])
def test_cold_chains_stay_near_the_minimiser_and_agree_on_its_error(noisy, sampler):
    crop = noisy[:48, :48]
    least = restorer.restore(crop, preset="fast")
    chain = restorer.restore(crop, preset="photo", sampler=sampler, steps=3000)
    assert least.std is None
    assert np.sqrt(np.mean((chain.estimate - least.estimate) ** 2)) < 0.2 * chain.std.mean()
    assert 0.15 * 20 < chain.std.mean() < 0.6 * 20


@pytest.mark.parametrize(("gain", "offset"), [(1e-22, 0), (1e25, 0), (1, 1e7)])
def test_units_do_not_matter(noisy, gain, offset):
    plain = restorer.restore(noisy, preset="fast").estimate
    other = restorer.restore(gain * noisy + offset, preset="fast").estimate
    np.testing.assert_allclose((other - offset) / gain, plain, atol=0.3)


def test_threads_and_the_stored_recipe_give_the_same_bits(photograph):
    noisy = with_noise(np.tile(photograph, (1, 3)), 15)
    first = restorer.restore(noisy, threads=1, steps=40)
    for again in (
        restorer.restore(noisy, threads=3, steps=40),
        restorer.restore(noisy, recipe=first.recipe),
    ):
        np.testing.assert_array_equal(again.estimate, first.estimate)
        np.testing.assert_array_equal(again.std, first.std)


def test_the_guides_tiles_leave_no_seams(noisy, monkeypatch):
    picture = (noisy[:, :111] / 20).astype(np.float32)
    whole = _guide.gains(read_prior(None), picture, (0, 0, 0), 1)
    monkeypatch.setattr(_guide, "_TILE", 44)
    monkeypatch.setattr(_guide, "_STRIP", 12)
    np.testing.assert_array_equal(_guide.gains(read_prior(None), picture, (0, 0, 0), 2), whole)


def test_strength_smooths(noisy):
    weak, strong = (restorer.restore(noisy, preset="fast", strength=k).estimate for k in (0.7, 1.5))
    assert np.abs(np.diff(strong)).mean() < 0.8 * np.abs(np.diff(weak)).mean()


@pytest.mark.parametrize(("blur", "sigma"), [(0, 5), (0, 25), (1, 2)])
@pytest.mark.parametrize("clean", [255 * phantom(96), np.pad(np.full((40, 40), 200.0), 28)])
def test_a_drawing_is_no_worse_by_default_than_with_piecewise(clean, blur, sigma):
    taken = with_noise(ndimage.gaussian_filter(clean, blur), sigma)
    operator = f"gaussian-blur:sigma={blur}" if blur else "identity"
    default, piecewise = (
        restorer.restore(taken, operator=operator, preset=name, sampler="proximal-descent")
        for name in (None, "piecewise")
    )
    assert psnr(default.estimate, clean) > psnr(piecewise.estimate, clean) - 0.5


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (3, 3), (9, 65)])
@pytest.mark.parametrize("sigma", [0, 3])
def test_tiny_and_constant_pictures(shape, sigma):
    result = restorer.restore(with_noise(np.full(shape, 50.0), sigma), preset="photo")
    np.testing.assert_allclose(result.estimate, 50, atol=3 * sigma + 1e-3)
    assert np.isfinite(result.std).all()


def test_a_bright_point_and_a_hole_spoil_nothing_else(photograph, noisy):
    spoilt = noisy.copy()
    spoilt[10, 10], spoilt[20:30, 100:110] = 1e6, np.nan
    plain, result = (restorer.restore(y, preset="photo") for y in (noisy, spoilt))
    assert result.estimate[10, 10] == pytest.approx(1e6, rel=1e-3)
    assert (
        psnr(result.estimate[40:], photograph[40:])
        > psnr(plain.estimate[40:], photograph[40:]) - 0.2
    )
    assert result.std[24, 104] > 1.5 * plain.std[24, 104]


def test_other_than_two_axes_are_refused():
    with pytest.raises(restorer.InputError, match="2-D"):
        restorer.restore(np.random.default_rng(0).random((6, 20, 20)), analysis="learned")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format 2"),
        ({"guided.level0": np.zeros(3)}, "guided.level0 is damaged"),
        ({"plain.knee": -1.0}, "penalty is damaged"),
        ({"guide.hints": np.array([{}])}, "pickle"),
    ],
)
def test_a_damaged_prior_is_named(tmp_path, noisy, change, cause):
    path = tmp_path / "prior.npz"
    np.savez(path, **(dict(np.load(SHIPPED)) | change))
    with pytest.raises(restorer.InputError, match=f"prior.npz.*{cause}"):
        restorer.restore(noisy, analysis=f"learned:file={path}")


@pytest.mark.parametrize("content", [None, b"", b"PK\3\4 no archive"])
def test_a_missing_or_foreign_prior_is_named(tmp_path, noisy, content):
    path = tmp_path / "prior.npz"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(restorer.InputError, match=r"prior\.npz"):
        restorer.restore(noisy, analysis=f"learned:file={path}")


def test_the_shipped_prior_is_small():
    assert len(SHIPPED.read_bytes()) < 1_000_000


def test_a_wide_hole_in_a_slope_is_filled_without_many_steps():
    rows, columns = np.indices((96, 96))
    clean = 40.0 + rows + 0.7 * columns
    noisy = clean + np.random.default_rng(0).normal(0, 1, clean.shape)
    noisy[30:66, 30:66] = np.nan
    result, hole = restorer.restore(noisy, preset="fast"), np.isnan(noisy)
    nearest = restorer.filled(noisy[None])[0]
    assert result.report["steps"] < 200
    assert psnr(result.estimate[hole], clean[hole]) > psnr(nearest[hole], clean[hole]) + 6

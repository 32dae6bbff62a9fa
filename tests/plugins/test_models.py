"""Each analysis, penalty and loss is what its formula says, and restores with nothing tuned."""

import numpy as np
import pytest
import pywt
from scipy import ndimage

import restorer
from restorer.recipes import plugin_from


def bound(spec, shape, **grid):
    return plugin_from("analysis", spec).bind(restorer.Grid(shape, **grid))


def error(estimate, clean):
    return np.sqrt(np.mean((estimate - clean) ** 2))


def restored(data, **options):
    return restorer.restore(data, threads=1, **options).estimate


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def picture():
    y, x = np.indices((64, 64))
    return 60 + x + 90.0 * (np.hypot(y - 24, x - 26) < 14) - 40 * ((y > 44) & (x > 20))


def test_the_hessian_of_a_quadratic_has_its_frobenius_norm_on_unequal_voxels(random):
    half, spacing = random.standard_normal((3, 3)), np.array([3.0, 1.0, 1.5])
    places = np.indices((5, 6, 7)) * spacing[:, None, None, None]
    x = np.einsum("i...,ij,j...", places, half, places)
    u = bound("hessian", x.shape, spacing=tuple(spacing)).linear.forward(x[None])
    norms = np.linalg.norm(u, axis=0)[1:-1, 1:-1, 1:-1]
    assert norms == pytest.approx(np.linalg.norm(half + half.T))


def test_fused_and_overlapping_groups(random):
    x = random.standard_normal(20)
    fused = bound("fused:sparsity=0.4", x.shape)
    u = fused.linear.forward(x[None])
    total = sum(np.linalg.norm(u[list(group)], axis=0).sum() for group in fused.members)
    assert total == pytest.approx(np.abs(np.diff(x)).sum() + 0.4 * np.abs(x).sum())
    windows = np.linalg.norm(bound("overlapping:group=5", x.shape).linear.forward(x[None]), axis=0)
    assert windows == pytest.approx(np.sqrt(np.convolve(x**2, np.ones(5) / 5, "same")))


@pytest.mark.parametrize("family", ["haar", "db2", "sym4", "coif2"])
@pytest.mark.parametrize("length", [1, 2, 7, 30, 101])
def test_orthonormal_wavelets_fit_any_length(family, length):
    linear = bound(f"wavelet:family={family},frame=orthonormal", (length,)).linear
    matrix = np.array([linear.forward(spike[None])[0] for spike in np.eye(length)]).T
    if length > 4:
        assert matrix @ matrix.T == pytest.approx(np.eye(len(matrix)), abs=1e-5)
        assert len(matrix) >= length / 2
        # The ends are penalised too.
        assert np.sum(matrix**2, axis=0).min() > 0.15
    baseline = 3 + (family != "haar") * np.arange(length) / length
    assert matrix @ baseline == pytest.approx(0, abs=1e-5)


def test_undecimated_wavelets_are_those_of_pywavelets_with_noise_alike_in_all_bands(random):
    x = np.pad(random.standard_normal(64), 224)
    transform = bound("wavelet:levels=3", x.shape)
    ours = transform.linear.forward(x[None]) * np.array(transform.gains)[:, None]
    theirs = [detail for _, detail in reversed(pywt.swt(x, "sym4", 3))]
    assert np.abs(ours).sum(axis=1) == pytest.approx(np.abs(theirs).sum(axis=1), rel=1e-5)
    transform = bound("wavelet:levels=2", (200, 200))
    noise = transform.linear.forward(random.standard_normal((1, 200, 200)))
    assert noise.std(axis=1) * transform.gains == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("family", ["bior2.2", "dmey", "morl", "nonsense"])
def test_a_family_that_is_not_orthogonal_is_refused(family):
    with pytest.raises(restorer.InputError, match="family must be"):
        bound(f"wavelet:family={family}", (64,))


@pytest.mark.parametrize(
    ("analysis", "sampler"),
    [("wavelet", "kinetic"), ("wavelet:frame=orthonormal", "fblmc"), ("hessian", "kinetic")],
)
def test_a_spectrum_on_a_slope_is_clean_up_to_its_ends(random, analysis, sampler):
    x = np.arange(777)
    clean = 0.5 * x + 40 / (1 + ((x - 300) / 8) ** 2)
    noisy = clean + random.standard_normal(777)
    errors = restored(noisy, analysis=analysis, penalty="firm", sampler=sampler) - clean
    assert errors.std() < 0.4
    assert np.abs(errors[np.r_[:10, -10:0]]).max() < 1


@pytest.mark.parametrize(
    ("spec", "formula"),
    [
        ("firm:mu=3", lambda r: r - r * r / 6 if r <= 3 else 1.5),
        ("huber:delta=2", lambda r: r * r / 4 if r <= 2 else r - 1),
        ("student:tau=2", lambda r: np.log((4 + r * r) ** 2 / 16)),
        (
            "log:a=0.5,b=0.7,c=3,alpha=2,tau=1.5",
            lambda r: (2 * r) ** 0.5 + 3 * np.log((1.5**0.7 + r**0.7) / 1.5**0.7),
        ),
        (
            "scad:knee=2,a=3",
            lambda r: (2 * r if r <= 2 else -(r * r - 12 * r + 4) / 4 if r <= 6 else 8) / 2,
        ),
    ],
)
def test_a_penalty_is_the_thesis_formula(spec, formula):
    penalty, norms = plugin_from("penalty", spec), np.linspace(0, 9, 19)
    assert list(map(penalty.value, norms)) == pytest.approx(list(map(formula, norms)))


def test_the_table_of_a_formula_matches_the_closed_prox():
    class Formula(restorer.Penalty):
        name = "formula"

        def value(self, r):
            return r - r * r / 6 if r < 3 else 1.5

    data = np.linspace(-5, 5, 401)
    options = {"analysis": "identity", "noise": "gaussian:sigma=1", "sampler": "proximal-descent"}
    errors = restored(data, penalty=Formula(), weight=1, **options) - np.sign(data) * np.clip(
        1.5 * (np.abs(data) - 1), 0, np.abs(data)
    )
    assert np.median(np.abs(errors)) < 2e-4 and np.abs(errors).max() < 0.01


@pytest.mark.parametrize("penalty", ["firm", "scad", "log", "student", "huber"])
@pytest.mark.parametrize(("operator", "sigma"), [("identity", 15), ("gaussian-blur:sigma=1.5", 2)])
def test_a_penalty_restores_about_as_well_as_l1(picture, penalty, operator, sigma):
    data = restorer.simulate(picture, operator, f"gaussian:sigma={sigma}").data
    ours, l1 = (
        error(restored(data, operator=operator, penalty=p), picture) for p in (penalty, "l1")
    )
    assert ours < (2 if penalty == "student" else 1.5) * l1 and ours < 0.8 * error(data, picture)


def test_linf_and_nuclear_find_their_own_noise_level(random):
    signs = random.choice([-1.0, 1.0], 500)
    result = restorer.restore(signs + 0.3 * random.standard_normal(500), penalty="linf")
    assert result.report["noise_sigma"] == pytest.approx(0.3, rel=0.15)
    assert error(result.estimate, signs) < 0.25

    table = random.standard_normal((60, 3)) @ random.standard_normal((3, 50))
    data = table + 0.3 * random.standard_normal(table.shape)
    data[random.random(table.shape) < 0.4] = np.nan
    result = restorer.restore(data, penalty="nuclear")
    assert result.report["noise_sigma"] == pytest.approx(0.3, rel=0.15)
    assert error(result.estimate, table) < 0.3


@pytest.mark.parametrize("q", [1, 2, 3])
def test_power_is_the_power_of_the_norm(random, picture, q):
    noise, residual = plugin_from("noise", f"power:q={q},sigma=2"), 2 * random.standard_normal(50)
    rise = noise.value(1.3 * residual, 0.0) - noise.value(residual, 0.0)
    constant = 50 / (2 * np.sqrt(50)) ** q
    assert rise == pytest.approx(constant * np.linalg.norm(residual) ** q * (1.3**q - 1) / q)
    losses = np.array([noise.value(size * residual, 0.0) for size in np.linspace(0, 6, 601)])
    assert losses[0] == 0 and np.diff(losses, 2).min() > -1e-9, "its pieces must join"
    noisy = picture + 10 * random.standard_normal(picture.shape)
    assert error(restored(noisy, noise=f"power:q={q}", penalty="l1"), picture) < 4


@pytest.mark.parametrize(("link", "sigma"), [("exp", 0.2), ("logistic", 0.05)])
def test_a_link_gives_the_estimate_on_its_own_scale(picture, link, sigma):
    clean = picture / 80 - 1
    data = restorer.simulate(clean, noise=f"gaussian:sigma={sigma},link={link}").data
    assert error(restored(data, noise=f"gaussian:link={link}", penalty="l1"), clean) < 0.09
    with pytest.raises(restorer.InputError, match="these data average"):
        restored(-picture, noise=f"gaussian:link={link}")


@pytest.mark.parametrize("kind", ["salt and pepper", "hot pixels", "random values"])
def test_robust_noise_removes_outliers_by_default(random, picture, kind):
    share, wild = {
        "salt and pepper": (0.3, random.choice([0, 255], picture.shape)),
        "hot pixels": (0.01, random.uniform(400, 5000, picture.shape)),
        "random values": (0.1, random.uniform(0, 255, picture.shape)),
    }[kind]
    noisy = picture + 3 * random.standard_normal(picture.shape)
    data = np.where(random.random(picture.shape) < share, wild, noisy)
    data = data.round().astype(np.uint8) if kind == "salt and pepper" else data
    errors = np.abs(restored(data, noise="robust") - picture)
    # Beside an edge, nothing tells which side a lost pixel was on.
    flat = ndimage.morphological_gradient(picture, 5) < 10
    assert errors[flat].max() < 20 and errors.mean() < 2.5


def test_robust_noise_keeps_stars_and_thin_lines(random):
    y, x = np.indices((64, 64))
    clean = 1000 * 0.5 ** ((y - 20) ** 2 + (x - 20) ** 2) + 300.0 * (y == 45)
    data = clean + 2 * random.standard_normal(clean.shape)
    data[[5, 30, 55], [40, 50, 9]] += 800
    assert np.argwhere(plugin_from("noise", "robust").outliers(data[None])[0]).tolist() == [
        [5, 40],
        [30, 50],
        [55, 9],
    ]


def test_robust_noise_removes_cosmic_rays_from_a_spectrum(random):
    clean = 50 / (1 + ((np.arange(600) - 300) / 5) ** 2)
    data = clean + random.standard_normal(600)
    data[[50, 200, 201, 480]] += 300
    assert np.abs(restored(data, noise="robust") - clean).max() < 5

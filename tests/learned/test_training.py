"""--train-prior. What needs PyTorch is skipped without it."""

import numpy as np
import pytest
from PIL import Image
from restorer_plugins.analyses import _guide
from restorer_plugins.analyses._prior_file import read_prior
from skimage import data

import restorer
from restorer.cli import main
from restorer.training import exercises
from restorer.training.descent import MARGIN, Band, prior_gradient
from restorer.training.examples import read_examples


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "clean"
    folder.mkdir()
    for number, image in enumerate([data.camera(), data.astronaut(), data.coins()]):
        Image.fromarray(image[100:200, 150:270]).save(folder / f"{number}.png")
    (folder / "notes.md").write_text("not an image")
    return folder


def test_examples_are_the_same_in_any_units(folder, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    training, held_out = read_examples(folder)
    assert (len(training), len(held_out)) == (2, 1)
    for number, plane in enumerate([*held_out, *training]):
        np.save(other / f"{number}.npy", plane * 1e-6)
    np.testing.assert_allclose(read_examples(other)[0], training, rtol=1e-4)


@pytest.mark.parametrize(
    ("image", "cause"),
    [(np.eye(20), "too small"), (np.where(np.eye(80), np.nan, 1), "missing")],
)
def test_an_unfit_image_is_named(folder, capsys, image, cause):
    np.save(folder / "odd.npy", image)
    assert main(["--train-prior", str(folder), "-o", str(folder / "p.npz")]) == 2
    message = capsys.readouterr().err
    assert "odd.npy" in message and cause in message


def test_an_earlier_prior_is_kept(folder, tmp_path, capsys):
    (earlier := tmp_path / "p.npz").write_text("earlier")
    assert main(["--train-prior", str(folder), "-o", str(earlier)]) == 2
    assert earlier.read_text() == "earlier" and "--overwrite" in capsys.readouterr().err


def test_training_minimises_the_energy_that_restoring_does():
    prior, random = read_prior(None), np.random.default_rng(0)
    levels = [prior["guided.level0"], prior["guided.level1"]]
    x = random.standard_normal((1, 20, 24)).astype(np.float32)
    stored = random.integers(256, size=(32, 20, 24), dtype=np.uint8)
    bank = restorer.FilterBank((20, 24), levels, [restorer.Family(np.ones(1), stored)])
    coefficients = bank.forward(x)
    slopes = np.vectorize(restorer.Knee(0.5, 0.3, 1.0).derivative)(coefficients)

    gains = np.pad((stored / np.float32(255)) ** 2, [(0, 0), *[(MARGIN, MARGIN)] * 2])[None]
    bands = [
        Band(0, levels[0], 0.5, 0.3, gains[:, :24]),
        Band(1, levels[1], 0.5, 0.3, gains[:, 24:]),
    ]
    np.testing.assert_allclose(prior_gradient(x, bands), bank.adjoint(slopes), atol=1e-4)


def test_the_guide_runs_as_it_was_trained():
    torch = pytest.importorskip("torch")
    from restorer.training.fitting import Prior

    torch.manual_seed(0)
    prior = Prior()
    prior.guide.reduced = False
    with torch.no_grad():
        prior.guide.hints.normal_()
        prior.guide.leave.weight *= 20
    x = 3 * np.random.default_rng(0).standard_normal((1, 40, 52), np.float32)
    hints = np.array([[0.5, 0.2, 0.7]], np.float32)
    expected = 255 * prior.guide(x, hints).sigmoid().sqrt()[0].detach().numpy()
    assert expected.std() > 10
    found = _guide.gains(prior.arrays(), x[0], tuple(hints[0]), 1)
    np.testing.assert_allclose(found, expected, atol=0.51)


def test_the_nudged_gradient_is_that_of_the_minimisers_error(photograph):
    torch = pytest.importorskip("torch")
    from restorer.training.bank import Bank, Shape
    from restorer.training.fitting import surrogate_loss

    torch.manual_seed(0)
    bank = Bank([Shape(0, 3, 2, 2), Shape(1, 3, 1, 1)], stiffness=6, knee=1.0)
    sigma = np.array([20], np.float32)
    crop = photograph[None, :40, :40].astype(np.float32)
    exercise = exercises.denoising(crop, sigma, np.random.default_rng(0))

    def loss(gain):
        estimate = exercise.solve(bank.bands(torch.full((1, 3, 40, 40), gain)), 6, crop * 0, 80)
        return np.log(np.mean((estimate - exercise.truth) ** 2) + 3.4 / 20)

    gain = torch.tensor(0.4, requires_grad=True)
    surrogate_loss(bank, gain.expand(1, 3, 40, 40), exercise, exercise.start, 80).backward()
    assert float(gain.grad) == pytest.approx((loss(0.41) - loss(0.39)) / 0.02, rel=0.02)


def test_a_trained_prior_can_be_used(folder, tmp_path, capsys, photograph, noisy):
    pytest.importorskip("torch")
    output = tmp_path / "priors" / "mine.npz"
    assert main(["--train-prior", str(folder), "-o", str(output), "--steps", "60"]) == 0
    printed = capsys.readouterr()
    assert "held out" in printed.out and "60/60" in printed.err
    assert restorer.read(output.with_name("mine_validation.png")).data.std() > 10
    result = restorer.restore(noisy, analysis=f"learned:file={output}", sampler="proximal-descent")
    assert np.std(result.estimate - photograph) < 0.7 * 20

"""Error bars where the data have a hole."""

import numpy as np
import pytest
from scipy import ndimage

import restorer

OPTIONS = {"preset": "piecewise", "noise": "gaussian:sigma=1"}


def textured(shape, side):
    """With a hole in each stretch of 60 columns, of which the first is calm."""
    random = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(random.normal(size=shape), 2.5)
    truth *= 30 / truth.std()
    holes = np.zeros(shape, bool)
    truth[..., :60] = 0
    middle = tuple(slice((n - side) // 2, (n + side) // 2) for n in shape[:-1])
    for centre in range(30, shape[-1], 60):
        holes[(*middle, slice(centre - side // 2, centre + side // 2))] = True
    return truth, holes, np.where(holes, np.nan, truth + random.normal(size=shape))


@pytest.mark.parametrize("shape", [(48, 1500), (30, 30, 240)])
def test_they_follow_the_detail_round_each_hole(shape):
    truth, holes, data = textured(shape, 16)
    result = restorer.restore(data, **OPTIONS)
    errors, calm = np.abs(result.estimate - truth), holes & (truth == 0)
    # The chain's own spread holds less than half. A normal texture is harder than photographs.
    assert 0.75 < np.mean((errors <= 1.645 * result.std)[holes & ~calm]) < 0.98
    assert np.median(result.std[calm]) < np.median(result.std[holes & ~calm]) / 3


def test_the_recipe_holds_that_choice_and_a_temperature_takes_it_back():
    _, holes, data = textured((40, 240), 16)
    result = restorer.restore(data, **OPTIONS)
    recipe = result.report["recipe"]
    assert np.array_equal(restorer.restore(data, recipe=recipe).std, result.std)
    # Recipes stored without the key mean the chain's own spread.
    own = restorer.restore(data, recipe={k: v for k, v in recipe.items() if "hole" not in k})
    assert np.array_equal(own.std[~holes], result.std[~holes])
    assert own.std[holes].mean() < result.std[holes].mean() / 1.5
    warm = restorer.restore(data, recipe=recipe, temperature=1, steps=10)
    assert warm.report["recipe"]["hole_calibration"] == 0

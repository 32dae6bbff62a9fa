"""The shortcuts that keep the setting up of a large job cheap, against the plain formulas."""

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

import restorer
from restorer.model.blocks import mean_of


@pytest.mark.parametrize("shape", [(1, 200_001), (3, 301, 303), (2, 3, 70_001), (1, 5)])
def test_a_mean_by_blocks_counts_each_element_once(shape):
    first, second = np.random.default_rng(0).random((2, *shape))
    assert mean_of(np.multiply, first, second) == pytest.approx(np.mean(first * second), rel=1e-12)


@pytest.mark.parametrize("shape", [(900,), (61, 47), (1, 50), (12, 21, 17)])
@pytest.mark.parametrize("share", [0.0, 0.3, 0.97])
def test_holes_are_filled_from_the_nearest_value(shape, share):
    holes = np.random.default_rng(0).random(shape) < share
    holes[tuple(slice(n // 4, n // 4 + n // 2 + 1) for n in shape)] = True
    holes.flat[0] = False
    # Each value tells where it came from.
    numbered = np.arange(holes.size, dtype=float).reshape(shape)
    result = restorer.filled(np.where(holes, np.nan, numbered)[None])[0]
    origins = np.unravel_index(result.astype(int), shape)
    assert not holes[origins].any()
    distances = np.linalg.norm(origins - np.indices(shape), axis=0)
    np.testing.assert_allclose(distances, distance_transform_edt(holes))

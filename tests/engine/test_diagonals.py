import numpy as np
import pytest

import restorer


def stretches(random, shape):
    """Of every length that has a loop of its own, crossing each other, and leaving rows empty."""
    lengths = np.array([1, 1, 2, 5, 20, 40, 70, 150, 200])
    rows, columns = (random.integers(3, n - lengths) for n in shape)
    return rows, columns, lengths, random.normal(size=len(lengths))


@pytest.mark.parametrize(("before", "after"), [((), ()), ((3,), ()), ((2,), (5,)), ((), (2, 35))])
def test_products_are_those_of_the_dense_matrix(before, after):
    random, shape = np.random.default_rng(0), (500, 431)
    parts, dense = stretches(random, shape), np.zeros(shape)
    for row, column, length, weight in zip(*parts, strict=True):
        dense[row + np.arange(length), column + np.arange(length)] += weight
    matrix, axis = restorer.Diagonals(shape, *parts), len(before)
    for ours, plain in (matrix.along, dense), (matrix.back_along, dense.T):
        x = random.normal(size=(*before, plain.shape[1], *after))
        expected = np.moveaxis(np.tensordot(plain, x, (1, axis)), 0, axis)
        np.testing.assert_allclose(ours(axis, x), expected, atol=1e-5)


def test_nothing_outside_the_arrays_is_touched():
    one = np.ones(1, int)
    with pytest.raises(ValueError, match="outside"):
        restorer.Diagonals((4, 4), one, one, 4 * one, one)
    with pytest.raises(ValueError, match="does not fit"):
        restorer.Diagonals((4, 4), one, one, one, one).along(0, np.zeros(3))

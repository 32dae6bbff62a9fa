import numpy as np
import pytest
from scipy import stats

from restorer.engine import graph
from restorer.engine.layout import Space
from restorer.engine.program import Program
from restorer.engine.random import normal_pair, philox


def draws(count, seed=0, stream=0, step=0):
    home = graph.blank(Space((count,)), 1)
    Program([(home, graph.normal(home, seed, stream))]).run(step)
    return home.values[0].astype(float)


# The known-answer vectors that Random123 publishes for philox4x32-7.
@pytest.mark.parametrize(
    ("counter_and_key", "expected"),
    [
        ([0] * 6, [0x5F6FB709, 0x0D893F64, 0x4F121F81, 0x4F730A48]),
        ([0xFFFFFFFF] * 6, [0x5207DDC2, 0x45165E59, 0x4D8EE751, 0x8C52F662]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0],
            [0x4DFCCABA, 0x190A87F0, 0xC47362BA, 0xB6B5242A],
        ),
    ],
)
def test_philox_gives_the_published_words(counter_and_key, expected):
    assert list(philox(*np.array(counter_and_key, np.uint64))) == expected


def test_compiled_draws_are_box_muller_of_those_words():
    seed, stream, step = (7 << 32) + 5, 3, 11
    ours = draws(128, seed, stream, step).reshape(4, 32)
    for counter in range(32):
        words = philox(*np.array([counter, stream, step, 0, 5, 7], np.uint64))
        a, b, c, d = np.array(words).astype(np.uint32).view(np.int32).astype(float)
        for row, radial, angular in ((0, a, c), (1, b, d)):
            radius = np.sqrt(-2 * np.log((abs(radial) + 0.5) / 2**31))
            exact = radius * np.exp(2j * np.pi * angular / 2**32)
            assert ours[row, counter] + 1j * ours[row + 2, counter] == pytest.approx(
                exact, abs=2e-4
            )


def test_extreme_words_give_finite_draws():
    from numba import njit

    pair = njit(normal_pair)
    for word in map(np.int32, (0, -1, 2**31 - 1, -(2**31))):
        assert np.all(np.abs(pair(word, word)) < 7)


def test_draws_are_standard_normal_and_independent():
    count = 1 << 20
    z, error = draws(count), 4.5 / np.sqrt(count)
    assert stats.kstest(z, "norm").pvalue > 1e-3
    assert np.mean(np.abs(z) > 3.5) == pytest.approx(2 * stats.norm.sf(3.5), rel=0.2)
    others = [np.roll(z, lag) for lag in (1, 32, 64, 128)]
    for other in (*others, draws(count, seed=1), draws(count, stream=1), draws(count, step=1)):
        assert abs(np.corrcoef(z, other)[0, 1]) < error
        assert abs(np.corrcoef(z**2, other**2)[0, 1]) < error

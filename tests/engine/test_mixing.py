import numpy as np
import pytest
from scipy.signal import lfilter

from restorer.engine.mixing import mixing


def judged(chains, batch):
    totals, squares = (
        np.cumsum(power, axis=0)[batch - 1 :: batch] for power in (chains, chains**2)
    )
    return mixing(totals, squares, batch)


@pytest.mark.parametrize("memory", [0.0, 0.8, 0.95])
def test_the_effective_sample_size_of_an_autoregression(memory):
    noise = np.random.default_rng(0).normal(size=(2500, 600))
    found = judged(lfilter([1], [1, -memory], noise, axis=0)[-2048:], 128)
    assert found.effective_samples == pytest.approx(2048 * (1 - memory) / (1 + memory), rel=0.15)
    assert found.r_hat < 1.03


def test_a_random_walk_has_not_mixed():
    found = judged(np.random.default_rng(0).normal(size=(1024, 300)).cumsum(axis=0), 128)
    assert found.effective_samples < 8 and found.r_hat > 1.3


def test_r_hat_of_halves_that_lie_one_deviation_apart():
    chains = np.random.default_rng(0).normal(size=(1024, 300))
    chains[512:] += 1
    # The two means have the sample variance 1/2.
    assert judged(chains, 128).r_hat == pytest.approx(np.sqrt(1 + 1 / 2), abs=0.01)

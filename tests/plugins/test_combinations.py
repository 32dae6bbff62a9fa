"""Any five plugins run together or are refused with a reason.

RESTORER_COMBINATIONS sets how many are drawn.
"""

import os

import numpy as np
import pytest

import restorer
from restorer import testing
from restorer.model.contracts import KINDS

EXAMPLES = {
    kind: [
        testing.examples(p) if kind == "operator" else p.examples()
        for p in testing.registered(kind)
    ]
    for kind in KINDS
}
PICTURES = [*((shape, None) for shape in testing.SHAPES), ((*testing.SHAPES[1], 3), -1)]


def pick(random, options):
    return options[random.integers(len(options))]


def drawn(seed):
    """Data that the operator and the noise could have given, and the keywords to restore them."""
    random = np.random.default_rng(seed)
    chosen = {kind: pick(random, pick(random, EXAMPLES[kind])) for kind in KINDS}
    if chosen["analysis"].brings_penalty and random.random() < 0.8:
        del chosen["penalty"]
    for number in random.permutation(len(PICTURES)):
        shape, channel_axis = PICTURES[number]
        clean = 0.3 + (np.indices(shape).sum(axis=0) > 9) * 0.6
        try:
            noiseless = restorer.simulate(clean, chosen["operator"], channel_axis=channel_axis)
            break
        except restorer.InputError:
            continue
    data, chosen["operator"] = noiseless.data, noiseless.operator
    noise = "gaussian:sigma=0.05" if np.iscomplexobj(data) else testing.examples(chosen["noise"])[0]
    noise = restorer.recipes.plugin_from("noise", noise)
    data = np.where(np.isnan(data), np.nan, noise.sample(np.nan_to_num(data), random))
    if random.random() < 0.3:
        data[random.random(data.shape) < 0.15] = np.nan
    options = {
        "channel_axis": channel_axis,
        "weight": pick(random, [None, 2.0, 2.0]),
        "bounds": pick(random, [None, None, (0.0, 2.0)]),
    }
    return data, shape, chosen | options


@pytest.mark.parametrize("seed", range(int(os.environ.get("RESTORER_COMBINATIONS", 40))))
def test_runs_or_is_refused(seed):
    data, shape, keywords = drawn(seed)
    try:
        result = restorer.restore(data, steps=60, threads=1, **keywords)
    except restorer.InputError as refusal:
        names = [keywords[kind].name for kind in KINDS if kind in keywords]
        assert any(name in str(refusal) for name in names), refusal
        return
    assert result.estimate.shape == shape
    # The picture lies between 0.3 and 0.9.
    assert np.abs(result.estimate).max() < 100
    assert (result.std is not None) == keywords["sampler"].stochastic
    assert result.std is None or np.isfinite(result.std).all()


def test_a_dark_datum_among_bright_ones_stays_dark_without_neighbours_to_hold_it():
    data = np.full((9, 9), 10.0)
    data[4, 4] = 0.5
    options = {"noise": "poisson:gain=1,offset=0,read=0", "analysis": "identity", "weight": 0.1}
    assert (
        restorer.restore(data, sampler="proximal-descent", steps=500, **options).estimate[4, 4] < 1
    )


def test_photon_noise_is_refused_where_the_operator_subtracts():
    with pytest.raises(restorer.InputError, match="negative entries"):
        restorer.restore(np.ones(30), operator="random-projection:shape=40", noise="poisson")

import gc
import json
import subprocess
import sys

import numpy as np
import pytest

import restorer
from restorer.engine.layout import Buffer

FIXED = {"penalty": "l1", "weight": 0.1, "noise": "gaussian:sigma=5", "steps": 60}


@pytest.fixture
def truth():
    return np.kron(np.random.default_rng(0).uniform(40, 200, (4, 5)), np.ones((12, 12)))


@pytest.fixture
def noisy(truth):
    return truth + np.random.default_rng(1).normal(0, 10, truth.shape)


def test_importing_loads_neither_numba_nor_qt():
    code = "import sys, restorer; restorer.Penalty; print({'numba', 'PyQt6'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_exists():
    assert all(getattr(restorer, name) for name in set(dir(restorer)) - {"AUTO"})


@pytest.mark.parametrize("preset", [None, "piecewise"])
def test_a_report_is_json_and_repeats_its_run(noisy, tmp_path, preset):
    untouched = noisy.copy()
    result = restorer.restore(noisy, preset=preset, strength=1.5, bounds=(0, None))
    required = "format_version recipe noise_sigma weight temperature steps converged seconds"
    assert set(required.split()) <= result.report.keys()
    path = tmp_path / "report.json"
    path.write_text(json.dumps(result.report, allow_nan=False))
    again = restorer.restore(noisy, recipe=path)
    assert np.array_equal(again.estimate, result.estimate) and np.array_equal(again.std, result.std)
    assert np.array_equal(noisy, untouched)


def test_iterate_is_the_same_run_as_it_goes(noisy, truth):
    options = FIXED | {"steps": 400, "truth": truth}
    snapshots = list(restorer.iterate(noisy, **options))
    assert [*dict.fromkeys(s.phase for s in snapshots)] == [
        "tuning", "minimising", "burn-in", "sampling", "done",
    ]  # fmt: skip
    last = snapshots[-1]
    assert np.array_equal(last.estimate, restorer.restore(noisy, **options).estimate)
    assert (last.step, last.progress) == (400, 1)
    assert last.error == pytest.approx(np.sqrt(np.mean((last.estimate - truth) ** 2)))
    assert last.error < snapshots[0].error and last.energy > 0 and last.change >= 0
    np.testing.assert_allclose(last.residual, noisy - last.estimate, atol=1e-3)


def test_a_run_can_be_stopped_and_kept(noisy):
    run = restorer.iterate(noisy, **FIXED | {"steps": 10**9})
    kept = next(snapshot for snapshot in run if snapshot.phase == "burn-in").result()
    run.close()
    assert not kept.report["converged"] and kept.estimate.shape == noisy.shape


def test_a_short_run_says_that_it_has_not_converged(noisy):
    report = restorer.restore(noisy, **FIXED, sampler="semi-fblmc").report
    assert report["steps"] == 60 and not report["converged"]
    assert report["verdict"].startswith("Not converged")


def test_a_mask_and_nan_and_a_masked_array_mean_the_same(noisy):
    observed = np.random.default_rng(2).random(noisy.shape) < 0.6
    spoilt = np.where(observed, noisy, 1e6)
    by_nan = restorer.restore(np.where(observed, noisy, np.nan), **FIXED).estimate
    by_mask = restorer.restore(spoilt, operator={"name": "mask", "file": observed}, **FIXED)
    masked = restorer.restore(np.ma.array(spoilt, mask=~observed), **FIXED)
    assert np.array_equal(by_nan, by_mask.estimate) and np.array_equal(by_nan, masked.estimate)
    assert np.array_equal(
        restorer.restore(spoilt, recipe=by_mask.report["recipe"]).estimate, by_nan
    )


@pytest.mark.parametrize("channels", [2, 3])
def test_channels_come_back_where_they_were(noisy, channels):
    last = np.stack([noisy + 20 * channel for channel in range(channels)], axis=-1)
    expected = restorer.restore(last, channel_axis=-1, **FIXED)
    first = restorer.restore(np.moveaxis(last, -1, 0), channel_axis=0, **FIXED)
    assert np.array_equal(np.moveaxis(first.estimate, 0, -1), expected.estimate)
    np.testing.assert_allclose(
        expected.estimate.mean(axis=(0, 1)), last.mean(axis=(0, 1)), atol=0.2
    )


def test_time_points_are_restored_one_by_one(noisy):
    series = restorer.restore(restorer.Scan(np.stack([noisy, noisy[::-1]]), "TYX"), **FIXED)
    alone = restorer.restore(noisy[::-1], **FIXED)
    np.testing.assert_allclose(series.estimate[1], alone.estimate, atol=4)
    assert len(series.report["parts"]) == 2


def test_regions_given_before_and_after_agree(noisy):
    mask = np.zeros(noisy.shape, bool)
    mask[5:30, 10:40] = True
    result = restorer.restore(
        noisy, regions={"a": mask}, keep_draws=True, **FIXED | {"steps": 2000}
    )
    before, after = result.regions["a"], result.region(mask)
    assert before.mean == after.mean == pytest.approx(result.estimate[mask].mean())
    assert after.sum_std == pytest.approx(before.sum_std, rel=0.4)
    low, high = result.interval(0.9)
    np.testing.assert_allclose(high - low, 2 * 1.645 * result.std, rtol=1e-3)


def test_the_calibration_is_one_when_the_user_sets_the_temperature(noisy):
    cold = restorer.restore(noisy, preset="piecewise")
    assert cold.report["temperature"] < 0.2 and cold.recipe.calibration != 1
    assert (
        restorer.restore(noisy, recipe=cold.recipe, temperature=1, steps=9).recipe.calibration == 1
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.zeros((0, 4)), {}, "empty"),
        (np.full((4, 4), np.nan), {}, "nothing was observed"),
        (np.array([1, np.inf, 2]), {}, "infinite"),
        (np.array(["a", "b"]), {}, "numbers"),
        (3.0, {}, "axes"),
        (np.eye(4) * 1j, {}, "complex"),
        (np.eye(4), {"penalty": "l2"}, "no penalty named"),
        (np.eye(4), {"operator": "gaussian-blur:sigma=-1"}, "sigma must be"),
        (np.eye(4), {"operator": "gaussian-blur:sigma=1,6"}, "sigma must be"),
        (np.eye(4), {"operator": "gaussian-blur:width=1"}, "no parameter 'width'"),
        (np.eye(4), {"operator": "psf"}, "needs file"),
        (np.eye(4), {"operator": "psf:file=absent.npy"}, "absent.npy"),
        (np.eye(4), {"operator": {"name": "mask", "file": np.eye(3)}}, "shape"),
        (np.eye(4), {"weight": -1}, "weight must be"),
        (np.eye(4), {"temperature": 0}, "temperature must be"),
        (np.eye(4), {"steps": 2.5}, "whole number"),
        (np.eye(4), {"bounds": (1, 0)}, "bounds"),
        (np.eye(4), {"threads": 0}, "threads"),
        (np.eye(4), {"preset": "nice"}, "no preset"),
        (np.eye(4), {"truth": np.eye(5)}, "truth has shape"),
        (np.eye(4), {"regions": [np.zeros((4, 4))]}, "empty"),
        (np.eye(4), {"channel_axis": 2}, "channel_axis"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, message):
    with pytest.raises(restorer.InputError, match=message):
        restorer.restore(data, **options)


@pytest.mark.parametrize("options", [{}, {"preset": "piecewise", "tile": 32}])
def test_a_finished_run_frees_its_arrays_without_the_garbage_collector(noisy, options):
    def buffers():
        return sum(type(thing) is Buffer for thing in gc.get_objects())

    # The compiler has cycles of its own.
    restorer.restore(noisy, steps=10, **options)
    gc.collect()
    gc.disable()
    try:
        before = buffers()
        restorer.restore(noisy, steps=10, **options)
        assert buffers() == before
    finally:
        gc.enable()

import errno
import json
import os
import random
import signal
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import restorer
from restorer.batch import Settings, checkpoint, outputs, run_batch
from restorer.engine import driver
from restorer.engine.walker import Walker

COMMAND = """
import sys
from restorer.batch import checkpoint
from restorer.cli import main
checkpoint.SECONDS_BETWEEN_SAVES, checkpoint._WORK_FOR_EACH_SAVE = 0.01, 1
sys.exit(main())
"""
LONG = {"preset": "piecewise", "weight": 0.1, "steps": 200}


@pytest.fixture(autouse=True)
def saving_at_every_pause(monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(checkpoint, "_WORK_FOR_EACH_SAVE", 0)


@pytest.fixture
def steps_taken(monkeypatch):
    taken, advance = [], Walker.advance
    monkeypatch.setattr(Walker, "advance", lambda self, n: (taken.append(n), advance(self, n)))
    return taken


def outcomes(inputs, recipe=LONG, cut=lambda progress: False, **settings):
    found = []
    with closing(run_batch(inputs, "out", recipe, Settings(threads=1, **settings))) as batch:
        for progress in batch:
            found += [progress.outcome] * bool(progress.outcome)
            if cut(progress):
                break
    return found


def sampling(progress):
    return "sampling" in progress.activity


def assert_written(expected, stem="out/a"):
    assert np.array_equal(restorer.read(f"{stem}_restored.tif").data, expected.estimate)
    if expected.std is not None:
        assert np.array_equal(restorer.read(f"{stem}_std.tif").data, expected.std)
    report = json.loads(Path(f"{stem}_report.json").read_text())
    assert all(report[key] == value for key, value in expected.report.items() if key != "seconds")
    assert not list(Path("out").glob(".*"))


def results():
    return {path.name: path.read_bytes() for path in Path("out").glob("a_*")}


@pytest.mark.parametrize(
    "recipe",
    [
        {"preset": "piecewise"},
        {"preset": "piecewise", "tile": 32, "steps": 60},
        {"sampler": "proximal-descent", "operator": "gaussian-blur:sigma=1,boundary=periodic"},
        {"preset": "photo", "steps": 60},
        {"preset": "astronomy", "operator": "gaussian-blur:sigma=1", "steps": 60},
    ],
)
def test_a_run_cut_again_and_again_gives_the_same_bits(tif, recipe, monkeypatch):
    monkeypatch.setattr(driver, "STEPS_BETWEEN_FOLDS", 16)
    expected = restorer.restore(tif("a.tif"), recipe=recipe)
    pause, saves, cuts = checkpoint.Checkpoint.pause, [], 0

    def counted(self, number, run):
        pause(self, number, run)
        saves.extend([number] * bool(run and run.course))

    monkeypatch.setattr(checkpoint.Checkpoint, "pause", counted)
    while not outcomes(["a.tif"], recipe, cut=lambda progress: len(saves) >= 8):
        saves.clear()
        cuts += 1
        assert cuts < 100
    assert cuts >= 2
    assert_written(expected)


def test_resuming_repeats_no_step(tif, steps_taken):
    restorer.restore(tif("a.tif"), recipe=LONG)
    uncut = sum(steps_taken)
    steps_taken.clear()
    assert not outcomes(["a.tif"], cut=sampling)
    assert outcomes(["a.tif"])[0].status == "done"
    assert sum(steps_taken) == uncut


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_kills_at_random_moments_and_ctrl_c_change_nothing(tif, started, until):
    recipe = LONG | {"tile": 96, "steps": 60_000}
    expected = restorer.restore(tif("a.tif", (96, 250)), recipe=recipe)
    call = ["--batch", "a.tif", "-o", "out", *(w for k, v in recipe.items() for w in (f"--{k}", v))]

    def saved():
        return [path.stat().st_mtime_ns for path in Path("out").glob(".*/run.npz")]

    moments = random.Random(0)
    for how, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGKILL, -9)):
        before, process = saved(), started(COMMAND, *call)
        until(lambda before=before: saved() != before)
        time.sleep(moments.uniform(0, 0.06))
        process.send_signal(how)
        assert process.wait() == status
        assert not results()
    assert started(COMMAND, *call).wait() == 0
    assert_written(expected)


@pytest.mark.parametrize("cut", [sampling, lambda progress: False])
@pytest.mark.parametrize("change", ["input", "recipe", "psf"])
def test_a_change_asks_for_overwrite(tif, cut, change):
    np.save("psf.npy", np.outer([1, 2, 1], [1, 2, 1]))
    recipe = LONG | {"operator": "psf:file=psf.npy"}
    outcomes([tif("a.tif")], recipe, cut)
    before, status = results(), Path("a.tif").stat()
    if change == "input":
        os.utime(tif("a.tif", seed=1), ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "psf":
        np.save("psf.npy", np.outer([1, 3, 1], [1, 2, 1]))
    else:
        recipe["seed"] = 1
    assert "--overwrite" in outcomes(["a.tif"], recipe)[0].error
    assert results() == before
    assert outcomes(["a.tif"], recipe, overwrite=True)[0].status == "done"
    assert_written(restorer.restore("a.tif", recipe=recipe))


def test_what_is_finished_is_skipped_and_what_is_missing_is_made_again(tif):
    outcomes([tif("a.tif")])
    before = results()
    Path("a.tif").touch()
    assert outcomes(["a.tif"], memory="1GB")[0].status == "skipped"
    Path("out/a_std.tif").unlink()
    Path("out/a_restored.tif").write_bytes(b"retouched")
    assert outcomes(["a.tif"])[0].status == "done"
    assert results() == before | {"a_restored.tif": b"retouched"}


def test_a_cut_batch_that_overwrites_does_not_begin_again(tif):
    inputs = [tif("a.tif"), tif("b.tif")]
    outcomes(inputs)
    assert len(outcomes(inputs, cut=lambda progress: progress.finished, overwrite=True)) == 1
    assert [o.status for o in outcomes(inputs, overwrite=True)] == ["skipped", "done"]
    assert [o.status for o in outcomes(inputs, overwrite=True)] == ["done", "done"]


@pytest.mark.parametrize("pattern", ["run.npz", "*.values", "*.piece", "*.choices", "head.json"])
def test_a_damaged_checkpoint_costs_only_time(tif, pattern):
    recipe = LONG | {"tile": 48, "steps": 20}
    outcomes(
        [tif("a.tif")],
        recipe,
        lambda progress: "sampling 2" in progress.activity and progress.fraction > 0.6,
    )
    (path,) = Path("out").glob(f".*/{pattern}")
    path.write_bytes(path.read_bytes()[:100])
    outcomes(["a.tif"], recipe)
    assert_written(restorer.restore("a.tif", recipe=recipe))


def test_a_checkpoint_of_another_format_is_not_read(tif):
    outcomes([tif("a.tif")], cut=sampling)
    (head,) = Path("out").glob(".*/head.json")
    head.write_text(json.dumps(json.loads(head.read_text()) | {"format_version": 2}))
    assert "--overwrite" in outcomes(["a.tif"])[0].error


def test_a_full_disk_leaves_the_earlier_result_whole(tif, monkeypatch):
    outcomes([tif("a.tif")])
    before, write = results(), outputs.write

    def filling(path, *arguments, role, **keywords):
        if role == "std":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *arguments, role=role, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(outputs, "write", filling)
        assert "a.tif: No space" in outcomes(["a.tif"], LONG | {"seed": 1}, overwrite=True)[0].error
    assert results() == before
    outcomes(["a.tif"], LONG | {"seed": 1}, overwrite=True)
    assert_written(restorer.restore("a.tif", recipe=LONG, seed=1))


def test_a_cut_between_the_renames_is_completed(tif, monkeypatch):
    outcomes([tif("a.tif")])
    rename = Path.replace

    def cut(path, target):
        if Path(target) == Path("out/a_std.tif"):
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", cut)
        outcomes(["a.tif"], LONG | {"seed": 1}, overwrite=True)
    assert not Path("out/a_report.json").exists()
    assert outcomes(["a.tif"], LONG | {"seed": 1})[0].status == "done"
    assert_written(restorer.restore("a.tif", recipe=LONG, seed=1))

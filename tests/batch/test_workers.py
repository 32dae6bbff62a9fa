"""Other processes, on this machine or under Dask, give the bits that this one does."""

import json
import multiprocessing
import socket
from pathlib import Path

import numpy as np
import pytest

import restorer
from restorer.batch import Settings, cluster, run_batch, running
from restorer.registry import registry

PLUGIN = """
from dataclasses import dataclass
import restorer

@dataclass(frozen=True)
class Rounded(restorer.Penalty):
    name = "rounded-for-workers"

    def value(self, r: float) -> float:
        return (r * r + 1.0) ** 0.5 - 1.0

@restorer.hookimpl
def restorer_penalties():
    return [Rounded]
"""
DASK = """
import sys

def only_loopback(event, arguments):
    if event in ("socket.connect", "socket.bind") and arguments[1][0] != "127.0.0.1":
        raise OSError(f"{arguments[1]} is not this test's")

sys.addaudithook(only_loopback)
from dask.__main__ import main
main()
"""
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def recipe(tif, monkeypatch):
    """With a penalty that workers know only from its file."""
    monkeypatch.setattr("restorer.registry._shared", None)
    Path("rounded.py").write_text(PLUGIN)
    registry().add_file("rounded.py")
    return {"penalty": "rounded-for-workers", "steps": 40}


def assert_as_here(outcomes, recipe):
    for outcome in outcomes:
        assert outcome.status == "done", outcome.error
        expected = restorer.restore(outcome.source, recipe=recipe)
        assert np.array_equal(restorer.read(outcome.files[0]).data, expected.estimate)
        assert np.array_equal(restorer.read(outcome.files[1]).data, expected.std)
        assert outcome.report["recipe"] == expected.report["recipe"]


def test_small_files_side_by_side_and_one_process_dies(tif, recipe, monkeypatch):
    monkeypatch.setattr(running, "_SECONDS_WORTH_SHARING", 0)
    for n in range(8):
        tif(f"in/{n}.tif", (120, 120), seed=n)
    outcomes, crowd = [], 0
    for progress in run_batch(["in"], "out", recipe, Settings(threads=2, memory="2GB")):
        crowd = max(crowd, len(multiprocessing.active_children()))
        if progress.outcome:
            outcomes.append(progress.outcome)
            if len(outcomes) == 3:
                for process in multiprocessing.active_children():
                    process.kill()
    assert crowd == 2 and len(outcomes) == 8 and not multiprocessing.active_children()
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    assert 1 <= len(failed) <= 2
    assert all(str(outcome.source) in outcome.error for outcome in failed)
    assert_as_here([outcome for outcome in outcomes if outcome not in failed], recipe)


def test_dask_loses_a_worker_and_gives_the_local_result(tif, recipe, started, until):
    distributed = pytest.importorskip("distributed")
    contact = Path("scheduler.json").absolute()
    started(DASK, "scheduler", "--port", "0", "--scheduler-file", contact, *QUIET)
    until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    workers = {
        name: started(
            DASK,
            "worker",
            address,
            "--name",
            name,
            "--nthreads",
            "1",
            "--no-nanny",
            *QUIET,
            cwd="/",
        )
        for name in ("one", "two")
    }
    inputs = [tif("tiled.tif", (200, 260)), tif("small.tif"), "missing.tif"]
    recipe |= {"tile": 64, "steps": 1000}
    outcomes, killed = {}, False
    with distributed.Client(address, set_as_default=False) as watcher:
        watcher.wait_for_workers(2, timeout=120)
        for progress in run_batch(inputs, "out", recipe, Settings(scheduler=address)):
            if progress.outcome:
                outcomes[progress.outcome.source.name] = progress.outcome
            begun = "tiled" in progress.activity and progress.fraction > 0.05
            if begun and not killed and all(watcher.processing().values()):
                workers["one"].kill()
                killed = True
        assert killed and len(watcher.nthreads()) == 1
    assert outcomes.pop("missing.tif").status == "failed"
    assert outcomes["tiled.tif"].report["tiles"] == 20
    assert_as_here(outcomes.values(), recipe)


def test_a_scheduler_that_does_not_answer_is_a_wrong_call(tif, batch, capsys, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert batch(tif("a.tif"), "--scheduler", address) == 2
    assert address in capsys.readouterr().err

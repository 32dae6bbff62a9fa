import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import restorer
from restorer import experiments
from restorer.cli import main


def numbers(name, folder):
    """Run on a worker thread, as the window does."""
    with ThreadPoolExecutor() as pool:
        shares = pool.submit(list, experiments.run(name, folder, small=True, threads=1)).result()
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)
    picture, record = experiments.paths(name, folder)
    assert sorted(folder.iterdir()) == [record, picture]
    assert restorer.read(picture).data.std() > 10
    return json.loads(record.read_text())


def test_the_right_group_size_recovers_more(tmp_path):
    panels = numbers("figure-7.1", tmp_path)["panels"]
    found = {(p["true_group"], p["assumed_group"]): p["relative"] for p in panels}
    assert found[1, 1]["area"] > found[1, 4]["area"]
    assert found[4, 4]["area"] > 1.5 * found[4, 1]["area"]
    assert found[4, 4]["line"]["r_squared"] > 0.85


def test_only_the_minimiser_has_stairs(tmp_path):
    estimates = numbers("figure-7.2", tmp_path)["estimates"]
    assert all(estimate["psnr"] > 18 for estimate in estimates.values())
    assert estimates["TV minimiser"]["flat_share"] > 0.05 > estimates["EWA, l1"]["flat_share"]


def test_linf_beats_least_squares(tmp_path):
    estimates = numbers("figure-7.3", tmp_path)["estimates"]
    assert estimates["EWA, weight from the data"]["error"] < estimates["least squares"]["error"]


def test_every_penalty_restores_every_problem(tmp_path):
    problems = numbers("figure-7.4", tmp_path)["problems"]
    assert [problem["measurements"] for problem in problems.values()] == [461, 576, 324]
    for problem in problems.values():
        assert min(problem[penalty]["psnr"] for penalty in ("l1", "firm", "scad")) > 25


def test_cancelling_leaves_nothing(tmp_path):
    shares = experiments.run("figure-7.3", tmp_path, small=True)
    next(shares), next(shares)
    shares.close()
    assert not list(tmp_path.iterdir())


def test_the_command_keeps_earlier_results(tmp_path, capsys):
    call = ["--experiment", "figure-7.3", "--small", "-o", str(tmp_path)]
    earlier = tmp_path / "figure-7.3.json"
    earlier.write_text("mine")
    assert main(call) == 2
    assert "already exists" in capsys.readouterr().err and earlier.read_text() == "mine"
    assert main([*call, "--overwrite"]) == 0
    assert json.loads(earlier.read_text())["format_version"] == 1


def test_an_unknown_name_lists_the_known(tmp_path):
    with pytest.raises(restorer.InputError, match=r"figure-7\.4"):
        experiments.run("figure-9", tmp_path)

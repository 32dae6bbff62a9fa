"""Whole jobs, done through the widgets."""

import json
import shlex
import threading

import numpy as np
import pytest
import tifffile
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtWidgets import QApplication

import restorer
from restorer import cli
from restorer.gui.widgets.chart import Chart
from restorer.recipes import load_recipe


def error(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def test_open_restore_save(user, noisy_file, clean, tmp_path):
    user.answers.append(noisy_file)
    user.click(user.window.start.open)
    user.settle()
    assert user.titles == [["Data"]]
    result = user.restore()
    assert error(result.estimate, clean) < 0.6 * error(restorer.read(noisy_file).data, clean)
    assert user.titles == [["Data", "Restored"]]
    assert user.window.run_bar.text.said.startswith("Converged")
    assert user.window.isWindowModified()

    user.command("save", tmp_path / "boat_restored.png")
    user.settle()
    saved = restorer.read(tmp_path / "boat_restored.png").data
    assert np.abs(saved - result.estimate.clip(0, 255)).max() <= 0.5
    assert np.array_equal(restorer.read(tmp_path / "boat_std.tif").data, result.std)
    assert json.loads((tmp_path / "boat_report.json").read_text())["converged"]
    assert user.window.close() and not user.questions


def test_saving_asks_before_replacing_any_of_the_files(user, noisy_file, tmp_path):
    user.open(noisy_file)
    user.restore()
    (tmp_path / "mine_report.json").write_text("precious")
    user.command("save", tmp_path / "mine.tif", "Cancel")
    user.settle()
    assert "mine_report.json" in user.questions[0]
    assert (tmp_path / "mine_report.json").read_text() == "precious"
    user.command("save", tmp_path / "mine.tif", "Replace")
    user.settle()
    assert (tmp_path / "mine_restored.tif").exists()


def test_recipe_and_command_give_the_same_bits_in_batch(user, clean, tmp_path, monkeypatch):
    blurred = restorer.simulate(clean, "gaussian-blur:sigma=1.2", "gaussian:sigma=3").data
    np.save(tmp_path / "my data.npy", blurred.astype(np.float32))
    user.open(tmp_path / "my data.npy")
    simple = user.window.controls.simple
    simple.trouble.pick("gaussian-blur")
    user.type(simple.form.fields["sigma"].editor, "1.2")
    simple.subject.pick("piecewise")
    user.qtbot.keyClick(simple.strength, Qt.Key.Key_PageUp)
    user.type(user.expert().numbers.fields["bounds"].editor, "0,")
    result = user.restore()
    user.command("save recipe", tmp_path / "recipe")
    user.command("command")
    user.settle()
    assert load_recipe(tmp_path / "recipe.toml").strength > 1

    monkeypatch.chdir(tmp_path)
    assert cli.main(["--batch", "my data.npy", "-o", "out", "--recipe", "recipe.toml"]) == 0
    assert cli.main(shlex.split(QApplication.clipboard().text())[1:]) == 0
    for folder in ("out", "restored"):
        assert np.array_equal(np.load(f"{folder}/my data_restored.npy"), result.estimate)
        assert np.array_equal(np.load(f"{folder}/my data_std.npy"), result.std)

    user.click(user.expert().reset)
    user.command("load recipe", tmp_path / "recipe.toml")
    user.settle()
    assert simple.form.fields["sigma"].editor.text() == "1.2"
    assert np.array_equal(user.restore().estimate, result.estimate)


def test_paint_and_inpaint(user, clean, tmp_path):
    scratched = restorer.simulate(clean, noise="gaussian:sigma=2").data.astype(np.float32)
    scratched[10:13, 60:90] = 1000
    np.save(tmp_path / "scratched.npy", scratched)
    user.open(tmp_path / "scratched.npy")
    user.window.controls.simple.trouble.pick("mask")
    user.window.menus.brush.setValue(6)
    user.drag((59, 11.5), (75, 11.5), (91, 11.5))
    user.drag((10, 50), (20, 55))
    user.command("undo")
    painted = user.session.mask.painted
    assert painted[10:13, 60:90].all() and not painted[16:].any() and not painted[:, :54].any()

    result = user.restore()
    assert np.abs(result.estimate - clean)[10:13, 60:90].mean() < 8
    user.command("save recipe", tmp_path / "painted.toml")
    user.settle()
    again = restorer.restore(scratched, recipe=tmp_path / "painted.toml")
    assert np.array_equal(again.estimate, result.estimate)


def test_simulate_and_compare(user, clean, tmp_path):
    np.save(tmp_path / "clean.npy", clean)
    user.open(tmp_path / "clean.npy")
    user.command("simulate")
    dialog = QApplication.activeModalWidget()
    user.type(dialog.sections["noise"].form.fields["sigma"].editor, "-1")
    user.click(dialog.go)
    assert "must be a number above 0" in dialog.problem.text()
    user.type(dialog.sections["noise"].form.fields["sigma"].editor, "4")
    user.click(dialog.go)
    user.settle()
    expected = restorer.simulate(clean, "gaussian-blur:sigma=1.5", "gaussian:sigma=4")
    assert np.array_equal(user.session.document.scan.data, expected.data)

    user.window.controls.simple.subject.pick("piecewise")
    mean = user.restore()
    assert mean.report["error"] == pytest.approx(error(mean.estimate, clean), rel=1e-4)
    (curve,) = user.window.plots.curves["psnr"].traces
    assert curve.y[-1] == pytest.approx(mean.report["psnr"])

    user.choose_from(user.window.history.menu, "The minimiser")
    user.settle()
    assert user.titles == [["1 · l1 on gradient, mean"], ["2 · l1 on gradient, minimiser"]]
    assert user.session.history.current.result.report["weight"] == mean.report["weight"]
    assert len(user.window.plots.curves["error"].traces) == 2
    user.choose_from(user.window.history.menu, "Penalty scad")
    user.settle()
    assert user.titles[1] == ["3 · scad on gradient, minimiser"]

    runs = user.window.history.list
    first = runs.visualItemRect(runs.item(0)).center()
    user.qtbot.mouseClick(runs.viewport(), Qt.MouseButton.LeftButton, pos=first)
    user.settle()
    assert user.session.scene.panes[1][0].content.values.tobytes() == mean.estimate.tobytes()
    assert user.session.choices.recipe().penalty is None


def test_a_signal(user, tmp_path):
    x = np.linspace(900, 400, 251)
    truth = 50 * np.exp(-(((x - 700) / 25) ** 2))
    noisy = truth + np.random.default_rng(0).normal(0, 2, len(x))
    np.savetxt(tmp_path / "peak.csv", np.column_stack([x, noisy]), delimiter=",")
    user.open(tmp_path / "peak.csv")
    result = user.restore()
    (chart,) = user.window.viewer.panes
    assert isinstance(chart, Chart) and not user.window.docks["Display"].isVisible()
    restored = chart.traces[1]
    assert np.array_equal(restored.x, x[::-1]) and np.array_equal(restored.std, result.std[::-1])
    assert error(restored.y, truth[::-1]) < 1.2

    user.command("box")
    view = chart.widget.viewport()
    ends = [
        chart.widget.mapFromScene(chart.box.mapViewToScene(QPointF(at, 20)))
        for at in (640, 700, 760)
    ]
    user.qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=ends[0])
    for end in ends[1:]:
        user.qtbot.wait(30)
        user.qtbot.mouseMove(view, end)
    user.qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=ends[-1])
    user.settle()
    total, half = map(float, dict(user.session.selection.reading.rows)["Sum"].split(" ± "))
    assert 0 < half < 60 and abs(total - truth.sum()) < 3 * half

    for suffix in ("csv", "svg", "png"):
        user.answers.append(tmp_path / f"plot.{suffix}")
        user.choose_from(user.window.menus.export, "The signal")
        user.settle()
    assert len((tmp_path / "plot.csv").read_text().splitlines()) == 1 + 2 * len(x)
    assert "Restored" in (tmp_path / "plot.svg").read_text()
    assert restorer.read(tmp_path / "plot.png").data.std() > 5
    user.command("save", tmp_path / "peak_restored.csv")
    user.settle()
    assert np.array_equal(restorer.read(tmp_path / "peak_restored.csv").coordinates, x)


def test_a_stack(new_user, tmp_path):
    user = new_user(preview=True)
    t, z, c = np.ogrid[:2, :5, :2]
    levels = (1000 * t + 100 * z + 10_000 * c)[..., None, None]
    data = levels + np.random.default_rng(0).normal(0, 3, (2, 5, 2, 16, 20))
    tifffile.imwrite(tmp_path / "s.tif", data.astype("f4"), imagej=True, metadata={"axes": "TZCYX"})
    user.open(tmp_path / "s.tif")
    sliders = user.window.viewer.sliders
    assert [sliders[axis].maximum() for axis in "TZC"] == [1, 4, 1]
    for axis in "TZC":
        user.qtbot.keyClick(sliders[axis], Qt.Key.Key_Right)
    user.settle()
    assert user.session.scene.preview.values.mean() == pytest.approx(11_300, abs=2)

    result = user.restore()
    before, after = (item.content.values for item in user.session.scene.panes[0])
    assert np.array_equal(before, data[1, 3, 1].astype("f4"))
    assert np.array_equal(after, result.estimate[1, 3, ..., 1]) and after.std() < before.std()
    user.command("box")
    user.drag((2, 2), (12, 6))
    user.settle()
    rows = dict(user.session.selection.reading.rows)
    assert rows["Pixels"] == "40"
    assert float(rows["Mean"].split(" ± ")[0]) == pytest.approx(11_300, abs=3)


def test_pause_go_on_and_stop_in_mid_run(user, noisy_file, clean):
    user.open(noisy_file)
    run, simple = user.start_endless_run(), user.window.controls.simple
    user.click(simple.pause)
    user.until(lambda: run.resting)
    step = run.snapshot.step
    user.qtbot.wait(100)
    user.until(lambda: user.window.run_bar.text.said.startswith("Paused"))
    assert run.snapshot.step == step
    user.click(simple.pause)
    user.until(lambda: run.snapshot.step > step)
    user.click(simple.stop)
    user.settle()
    assert error(run.result.estimate, clean) < 10 and not run.result.report["converged"]
    assert user.window.run_bar.text.said.startswith("Not converged")
    assert "stopped" in user.window.history.list.item(0).text()
    assert user.window.menus.actions["save"].isEnabled()


def test_close_in_mid_run(user, noisy_file):
    user.open(noisy_file)
    before = set(threading.enumerate())
    run = user.start_endless_run()
    user.answers.append("Cancel")
    assert not user.window.close() and user.session.history.running is run
    user.answers.append("Discard")
    assert user.window.close() and not user.window.isVisible()
    assert user.questions == ["A restoration is still running."] * 2
    user.until(
        lambda: (
            not [
                t
                for t in set(threading.enumerate()) - before
                if t.daemon and t.name.startswith("Thread")
            ]
        )
    )


def test_closing_offers_to_save(user, noisy_file, tmp_path):
    user.open(noisy_file)
    user.restore()
    user.answers += ["Save", "Cancel"]
    assert not user.window.close()
    user.answers += ["Save", tmp_path / "kept.tif"]
    user.window.close()
    user.until(lambda: not user.window.isVisible())
    assert (tmp_path / "kept_restored.tif").exists()


def test_saving_one_run_does_not_discard_another(user, noisy_file, tmp_path):
    user.open(noisy_file)
    user.restore()
    user.restore()
    user.answers += ["Save", tmp_path / "second.tif", "Save", tmp_path / "first.tif"]
    user.window.close()
    user.until(lambda: not user.window.isVisible())
    assert user.questions == ["Runs 1, 2 are not saved.", "Run 1 is not saved."]
    assert (tmp_path / "first_restored.tif").exists()


def test_apply_to_a_folder(user, noisy_file, tmp_path):
    (tmp_path / "bad.png").write_bytes(b"no picture")
    user.open(noisy_file)
    user.expert().sections["sampler"].choice.pick("proximal-descent")
    user.command("folder")
    dialog = user.window.folder_dialog
    user.type(dialog.source, str(tmp_path / "typo"))
    user.click(dialog.go)
    user.settle()
    assert "is not a folder" in dialog.status.said and not (tmp_path / "typo").exists()
    user.type(dialog.source, str(tmp_path))
    user.click(dialog.go)
    user.settle()
    assert dialog.status.said == "Finished: 1 restored, 1 failed."
    report = json.loads((tmp_path / "restored" / "boat_report.json").read_text())
    assert report["recipe"]["sampler"]["name"] == "proximal-descent"


def test_an_experiment_from_the_menu(user, tmp_path):
    user.command("figure-7.3")
    (dialog,) = [w for w in QApplication.topLevelWidgets() if w.windowTitle() == "Figure 7.3"]
    user.settle()
    assert not dialog.figure.pixmap.isNull(), dialog.status.said
    user.click(dialog.save, tmp_path / "figure.png")
    user.settle()
    assert json.loads((tmp_path / "figure.json").read_text())["experiment"] == "figure-7.3"

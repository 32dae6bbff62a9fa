"""What is on the screen, and the gestures that change it."""

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image
from PyQt6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent, QImage, QWheelEvent
from PyQt6.QtWidgets import QApplication

import restorer
from restorer import samples
from restorer.gui.state.document import Document
from restorer.gui.state.view import Shown
from restorer.gui.widgets.theme import THEMES, theme


def colour_at(canvas, point):
    return canvas.grab().toImage().pixelColor(canvas.on_screen(point).toPoint()).getRgb()[:3]


def test_a_colour_picture_is_drawn_upright_at_every_zoom(user, tmp_path):
    pixels = np.zeros((700, 1101, 3), np.uint8)
    pixels[:350, 550:], pixels[350:, :550] = (250, 0, 10), (0, 20, 240)
    Image.fromarray(pixels).save(tmp_path / "flag.png")
    user.open(tmp_path / "flag.png")
    (canvas,) = user.window.viewer.panes
    for zoom, reach in ((0.2, 200), (0.6, 200), (1, 100), (16, 1)):
        user.session.view.aim((550, 350), zoom)
        assert colour_at(canvas, (550 + reach, 350 - reach)) == (250, 0, 10)
        assert colour_at(canvas, (550 - reach, 350 + reach)) == (0, 20, 240)
        assert colour_at(canvas, (550 - reach, 350 - reach)) == (0, 0, 0)


def test_a_fits_image_has_its_first_row_at_the_bottom(user, tmp_path):
    fits.writeto(tmp_path / "sky.fits", np.arange(300.0).repeat(40).reshape(300, 40))
    user.open(tmp_path / "sky.fits")
    (canvas,) = user.window.viewer.panes
    rows = [(20, y) for y in (5, 100, 250, 270)]
    assert np.all(np.diff([canvas.on_screen(point).y() for point in rows]) < 0)
    assert np.all(np.diff([colour_at(canvas, point)[0] for point in rows]) > 0)
    before = canvas.on_screen((20, 100))
    user.drag((20, 50), (20, 100))
    assert (canvas.on_screen((20, 50)) - before).manhattanLength() < 3


def test_views_are_linked_and_read_out_in_the_data_s_units(user, noisy_file):
    user.open(noisy_file)
    result = user.restore()
    user.command("all")
    user.settle()
    names = ["Data", "Current iterate", "Restored", "Error bars", "Residual"]
    assert user.titles == [[name] for name in names]
    first, *_, last = user.window.viewer.panes
    place, zoom = first.on_screen((30.5, 20.5)), last.camera[1]
    none = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(first, QWheelEvent(place, place, QPoint(), QPoint(0, 480), *none, False))
    assert last.camera[1] > 2 * zoom
    assert last.in_picture(place) == pytest.approx((30.5, 20.5), abs=0.3)
    user.qtbot.mouseMove(first, place.toPoint())
    user.until(lambda: user.window.reading.said)
    where, data, restored = user.window.reading.said.split("     ")
    assert (where, data) == ("x 30, y 20", f"data {restorer.read(noisy_file).data[20, 30]}")
    value, bar = map(float, restored.removeprefix("restored ").split(" ± "))
    assert (value, bar) == pytest.approx((result.estimate[20, 30], result.std[20, 30]), rel=0.06)


def test_wipe_profile_and_region(user, noisy_file):
    user.open(noisy_file)
    result, data = user.restore(), restorer.read(noisy_file).data
    (canvas,) = user.window.viewer.panes
    user.window.display.colour_map.pick("grey")
    points = [(x + 0.5, 20.5) for x in range(30, 40)]
    assert [colour_at(canvas, p)[0] for p in points] == pytest.approx(data[20, 30:40], abs=1.5)
    user.drag((48, 15), (10, 15))
    shown = [colour_at(canvas, p)[0] for p in points]
    assert shown == pytest.approx(result.estimate[20, 30:40], abs=1.5)

    user.drag((60, 40.5), (60, 25.5))
    user.settle()
    profile = user.window.plots.profile.traces[-1]
    assert np.array_equal(profile.y, result.estimate[25, 12:84])
    assert np.array_equal(profile.std, result.std[25, 12:84])

    user.command("box")
    user.drag((70, 30), (50, 10))
    user.settle()
    mask = np.zeros(data.shape, bool)
    mask[10:30, 50:70] = True
    low, high = result.region(mask).mean_interval()
    mean, half = map(float, dict(user.session.selection.reading.rows)["Mean"].split(" ± "))
    assert (mean - half, mean + half) == pytest.approx((low, high), abs=0.1 * half)


def test_levels_and_stretch(user, tmp_path):
    np.save(tmp_path / "ramp.npy", np.tile(np.arange(100.0), (60, 1)) * 1e-18)
    user.open(tmp_path / "ramp.npy")
    display, (canvas,) = user.window.display, user.window.viewer.panes
    for edit, text in zip(display.levels, ("2e-17", "6e-17"), strict=True):
        user.type(edit, text)
        user.qtbot.keyClick(edit, Qt.Key.Key_Return)
        user.settle()
    assert [colour_at(canvas, (x + 0.5, 20))[0] for x in (15, 30, 70)] == [0, 64, 255]
    display.stretch.pick("log")
    user.settle()
    assert colour_at(canvas, (30.5, 20))[0] == pytest.approx(255 * np.log(76) / np.log(301), abs=1)


def test_the_preview_follows_the_controls_and_its_crop(new_user, tmp_path):
    user = new_user(preview=True)
    data = samples.sample("lighthouse").scan.data[:40, :].repeat(2, axis=1)[:, :600]
    np.save(tmp_path / "strip.npy", data)
    user.open(tmp_path / "strip.npy")
    simple, expert = user.window.controls.simple, user.expert()
    simple.subject.pick("piecewise")
    user.settle()
    before = user.session.scene.preview
    assert before.origin == (172, 0) and before.values.shape == (40, 256)
    assert expert.numbers.fields["weight"].editor.placeholderText().startswith("auto: ")
    whole = restorer.restore(data, preset="piecewise").estimate
    assert np.abs(before.values - whole[:, 172:428]).mean() < 0.3 * np.abs(whole - data).mean()

    user.qtbot.keyClick(simple.strength, Qt.Key.Key_Home)
    user.settle()
    assert np.diff(user.session.scene.preview.values).std() > 1.5 * np.diff(before.values).std()
    user.drag((300, 8), (200, 8))
    user.settle()
    assert user.session.scene.preview.origin[0] == pytest.approx(72, abs=1)
    user.click(simple.previewing)
    user.settle()
    assert user.session.scene.preview is None


def test_the_blur_is_shown_and_measured(new_user, clean, tmp_path):
    user = new_user(preview=True)
    np.save(
        tmp_path / "b.npy",
        restorer.simulate(clean, "gaussian-blur:sigma=2", "gaussian:sigma=1").data,
    )
    user.open(tmp_path / "b.npy")
    simple = user.window.controls.simple
    assert not simple.blur.isVisible()
    simple.trouble.pick("gaussian-blur")
    user.settle()
    found = simple.form.fields["sigma"].editor.placeholderText()
    assert 1.3 < float(found.removeprefix("auto: ")) < 2.7 and simple.blur.isVisible()
    user.click(simple.previewing)
    simple.trouble.pick("motion")
    user.settle()
    rows, columns = np.nonzero(user.session.blur > 0.5)
    assert (np.ptp(rows), np.ptp(columns)) == (0, 8)


@pytest.mark.parametrize("operator", ["downsample", "random-projection"])
def test_data_that_are_not_on_the_picture_s_grid(user, clean, operator):
    small = restorer.load(clean[8:24, 24:48])
    session = user.session
    session.begin(Document("small", small).degraded(operator, "gaussian:sigma=1", 0))
    user.expert().sections["sampler"].choice.pick("proximal-descent")
    assert user.restore().estimate.shape == (16, 24)
    user.command("all")
    user.settle()
    assert len(user.window.viewer.panes) == 6
    assert session.scene.readable["estimate"].extent == session.scene.readable["truth"].extent
    user.window.menus.right.pick(Shown("std"))
    assert "no error bars" in session.scene.panes[3][0].absence


def test_drop_paste_and_bad_files(user, noisy_file, tmp_path):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(str(noisy_file))])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    drop = QDropEvent(
        QPointF(9, 9),
        actions,
        content,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.ShiftModifier,
    )
    user.window.dropEvent(drop)
    assert drop.dropAction() == Qt.DropAction.CopyAction
    user.until(lambda: user.session.document)

    (tmp_path / "empty.png").touch()
    user.command("open", tmp_path / "empty.png")
    user.settle()
    assert "empty.png: the file is empty" in user.said and user.session.document.name == "boat.png"

    QApplication.clipboard().setImage(QImage(str(noisy_file)).copy(0, 0, 33, 20))
    user.command("paste")
    user.settle()
    assert np.array_equal(user.session.document.scan.data, restorer.read(noisy_file).data[:20, :33])
    QApplication.clipboard().clear()


def test_a_file_with_several_images_asks_which(user, tmp_path):
    np.savez(tmp_path / "two.npz", first=np.zeros((9, 9)), second=np.ones((9, 12)))
    user.open(tmp_path / "two.npz")
    dialog = QApplication.activeModalWidget()
    assert dialog.comboBoxItems() == ["first", "second"]
    dialog.setTextValue("second")
    dialog.accept()
    user.settle()
    assert user.session.document.scan.data.shape == (9, 12)


def test_a_wrong_value_is_marked_and_explained(user, noisy_file):
    user.open(noisy_file)
    editor = user.expert().numbers.fields["temperature"].editor
    user.type(editor, "hot")
    user.click(user.window.controls.simple.restore)
    assert editor.property("role") == "wrong"
    assert user.said == "Temperature must be a number above 0, not 'hot'."
    user.type(editor, "1")
    assert user.said is None
    user.window.controls.simple.trouble.pick("widefield")
    user.click(user.window.controls.simple.restore)
    assert user.said == "Fill in “NA” and “Wavelength” for widefield."


def test_docks_theme_and_recent_files_are_remembered(new_user, noisy_file):
    first = new_user()
    first.open(noisy_file)
    first.window.docks["Region"].close()
    first.window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, first.window.docks["History"])
    first.command("light")
    first.window.close()
    theme.apply("dark")

    user = new_user()
    assert theme.colours is THEMES["light"]
    recent = user.window.start.recent
    place = recent.visualItemRect(recent.item(0)).center()
    user.qtbot.mouseClick(recent.viewport(), Qt.MouseButton.LeftButton, pos=place)
    user.settle()
    docks = user.window.docks
    assert user.session.document.name == "boat.png"
    assert docks["Plots"].isVisible() and not docks["Region"].isVisible()
    assert user.window.dockWidgetArea(docks["History"]) == Qt.DockWidgetArea.LeftDockWidgetArea


@pytest.mark.parametrize("name", samples.NAMES)
def test_each_sample_opens_from_the_start_page(user, name):
    user.click(user.window.start.cards[name])
    user.settle()
    sample = samples.sample(name)
    assert user.said is None and np.array_equal(user.session.document.scan.data, sample.scan.data)
    assert user.session.choices.recipe().preset == sample.recipe.preset

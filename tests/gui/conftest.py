import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QSettings, Qt, QTimer
from PyQt6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

import restorer
from restorer import samples
from restorer.gui.widgets.window import Window

# A cold cache compiles within this.
PATIENCE = 240_000
LEFT = Qt.MouseButton.LeftButton


class User:
    """Works the real widgets, and answers the real dialogs."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.session = qtbot, window, window.session
        self.answers, self.questions = [], []
        self._timer = QTimer()
        self._timer.timeout.connect(self._answer)
        self._timer.start(10)

    def _answer(self):
        dialog = QApplication.activeModalWidget()
        if not isinstance(dialog, QFileDialog | QMessageBox):
            return
        answer = self.answers.pop(0) if self.answers else "unexpected"
        if isinstance(dialog, QMessageBox):
            self.questions.append(dialog.text())
            buttons = [b for b in dialog.buttons() if b.text().replace("&", "").startswith(answer)]
            (buttons[0].click if buttons else dialog.reject)()
            assert buttons, f"no button {answer!r} for {dialog.text()!r}"
        elif isinstance(answer, str):
            dialog.reject()
            assert answer == "Cancel", f"a file dialog came: {dialog.windowTitle()}"
        else:
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(answer))
            dialog.accept()

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def settle(self):
        self.until(lambda: self.session.tasks.idle and not self.session.history.running)

    def command(self, name, *answers):
        self.answers += answers
        action = self.window.menus.actions[name]
        assert action.isEnabled()
        action.trigger()

    def click(self, widget, *answers):
        self.answers += answers
        assert widget.isVisible() and widget.isEnabled()
        self.qtbot.mouseClick(widget, LEFT)

    def type(self, edit, text):
        self.qtbot.waitUntil(edit.isVisible)
        edit.selectAll()
        self.qtbot.keyClicks(edit, text)

    def drag(self, *points, canvas=None):
        """Through points of the picture."""
        canvas = canvas or self.window.viewer.panes[0]
        places = [canvas.on_screen(point).toPoint() for point in points]
        self.qtbot.mousePress(canvas, LEFT, pos=places[0])
        for place in places[1:]:
            self.qtbot.mouseMove(canvas, place)
        self.qtbot.mouseRelease(canvas, LEFT, pos=places[-1])

    def open(self, path, *answers):
        self.command("open", path, *answers)
        self.settle()
        assert self.said is None

    def expert(self):
        controls = self.window.controls
        if not controls.fold.isChecked():
            self.click(controls.fold)
        return controls.expert

    def restore(self):
        self.click(self.window.controls.simple.restore)
        self.settle()
        assert self.said is None
        return self.session.history.current.result

    def start_endless_run(self):
        self.type(self.expert().numbers.fields["steps"].editor, "1000000000")
        self.click(self.window.controls.simple.restore)
        run = self.session.history.running
        self.until(lambda: run.snapshot and run.snapshot.step > 10)
        return run

    def choose_from(self, menu, start):
        menu.aboutToShow.emit()
        next(action for action in menu.actions() if action.text().startswith(start)).trigger()

    @property
    def said(self):
        message = self.window.banner.message
        return message and message.text

    @property
    def titles(self):
        return [[item.title for item in pane] for pane in self.session.scene.panes]


@pytest.fixture
def new_user(qtbot, tmp_path):
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "own"))
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    users = []

    def make(preview=False):
        window = Window()
        window.resize(1366, 768)
        window.show()
        window.session.preview.enabled = preview
        users.append(User(qtbot, window))
        return users[-1]

    yield make
    for user in users:
        user._timer.stop()
        user.session.history.clear()
        user.session.folder_job.running = False
        user.window.close()
        user.window.deleteLater()
        assert not user.answers, "a dialog that was expected never came"


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture(scope="session")
def clean():
    """Wider than high, so that a transposition shows."""
    return samples.sample("lighthouse").truth[200:264, 130:226].round()


@pytest.fixture
def noisy_file(tmp_path, clean):
    data = restorer.simulate(clean, noise="gaussian:sigma=12").data
    Image.fromarray(data.clip(0, 255).round().astype(np.uint8)).save(tmp_path / "boat.png")
    return tmp_path / "boat.png"

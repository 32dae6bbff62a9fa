"""Runs one of the thesis's experiments, and shows its figure."""

from functools import partial

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QHideEvent, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QDialog, QProgressBar, QWidget

from restorer import experiments
from restorer.gui.state.experiment import Experiment
from restorer.gui.state.session import Session

from . import ask
from .parts import Line, button, column, label, row, set_role
from .theme import theme


class Figure(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.pixmap = QPixmap()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.colours.canvas))
            if not self.pixmap.isNull():
                ratio = self.devicePixelRatioF()
                fitted = self.pixmap.scaled(
                    self.size() * ratio,
                    Qt.AspectRatioMode.KeepAspectRatio,
                    Qt.TransformationMode.SmoothTransformation,
                )
                fitted.setDevicePixelRatio(ratio)
                spare = (self.size().toSizeF() - fitted.deviceIndependentSize()) / 2
                painter.drawPixmap(QPointF(spare.width(), spare.height()), fitted)


class ExperimentDialog(QDialog):
    """It begins with the small version, which takes seconds. Closing it stops the run."""

    def __init__(self, parent: QWidget, session: Session, name: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(name.replace("-", " ").capitalize())
        self._session, self._shown = session, b""
        self.experiment = experiment = Experiment(name, session.tasks)
        self.figure, self.status, self.progress = Figure(), Line(), QProgressBar()
        self.progress.setTextVisible(False)
        self.progress.setFixedWidth(160)
        self.stop = button("Stop", experiment.stop)
        self.full = button("Run at full size", partial(experiment.start, False))
        self.save = button("Save…", self._save, "primary", "The figure, and its numbers as JSON")
        buttons = self.stop, self.full, self.save, button("Close", self.accept)
        self.setLayout(
            column(
                label(experiments.description(name), "heading"),
                self.figure,
                row(self.status, self.progress, *buttons, grow=self.status),
                margin=14,
                spacing=10,
                grow=self.figure,
            )
        )
        self.resize(parent.size() * 0.85)
        experiment.changed.connect(self._refresh)
        experiment.start(small=True)

    def hideEvent(self, event: QHideEvent | None) -> None:
        if event and not event.spontaneous():
            self.experiment.stop()

    def _refresh(self) -> None:
        experiment = self.experiment
        set_role(self.status, experiment.status.level)
        self.status.say(experiment.status.text)
        self.progress.setValue(round(100 * experiment.fraction))
        self.progress.setVisible(experiment.running)
        self.stop.setVisible(experiment.running)
        self.full.setVisible(not experiment.running)
        self.save.setEnabled(experiment.files is not None)
        if experiment.files and experiment.files[0] is not self._shown:
            self._shown = experiment.files[0]
            self.figure.pixmap.loadFromData(self._shown)
            self.figure.update()

    def _save(self) -> None:
        name = f"{self.experiment.name}.png"
        if not (path := ask.file_to_save(self, "Save the figure", name, [".png"], confirm=False)):
            return
        path = path if path.suffix.lower() == ".png" else path.with_name(f"{path.name}.png")
        if ask.may_replace(self, [path, path.with_suffix(".json")]):
            self._session.write(partial(self.experiment.write, path))

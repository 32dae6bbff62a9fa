"""Applies the recipe to a folder."""

from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import (
    QDialog,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QProgressBar,
    QWidget,
)

from restorer.gui.state.folders import FolderJob
from restorer.gui.state.messages import Message, explained
from restorer.gui.state.session import Session

from . import ask
from .parts import Check, Line, button, column, label, row, set_role


class FolderDialog(QDialog):
    """The job goes on while this is closed."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Apply the recipe to a folder")
        self._session = session
        self.job: FolderJob = session.folder_job
        self.source, self.target = QLineEdit(), QLineEdit()
        self.target.setPlaceholderText("“restored”, inside that folder")
        folders = QGridLayout()
        for at, (name, edit) in enumerate(
            (("Restore the files in", self.source), ("Save the results in", self.target))
        ):
            edit.setAccessibleName(name)
            folders.addWidget(label(name), at, 0)
            folders.addWidget(edit, at, 1)
            folders.addWidget(button("Choose…", partial(self._choose, name, edit)), at, 2)
        self.overwrite = Check("Replace results that are already there")
        self.log = QListWidget()
        self.log.setAccessibleName("Files")
        self.log.setWordWrap(True)
        self.progress = QProgressBar()
        self.progress.setTextVisible(False)
        self.status = Line()
        self.go = button("Start", self._start, "primary")
        self.stop = button("Stop", self.job.stop)
        about = (
            "Uses the settings in the window. What is automatic there is chosen anew for each file."
        )
        self.setLayout(
            column(
                label(about, "muted", wrap=True),
                folders,
                self.overwrite,
                self.log,
                self.progress,
                row(
                    self.status, self.stop, self.go, button("Close", self.accept), grow=self.status
                ),
                margin=16,
                spacing=10,
            )
        )
        self.resize(620, 420)
        self.source.textChanged.connect(self._refresh)
        self.job.changed.connect(self._refresh)
        self._refresh()

    def _choose(self, title: str, edit: QLineEdit) -> None:
        if path := ask.folder(self, title):
            edit.setText(str(path))

    def _start(self) -> None:
        try:
            recipe = self._session.choices.recipe()
        except (Exception, SystemExit) as error:
            self._say(explained(error))
            return
        source = Path(self.source.text()).expanduser()
        target = source / Path(self.target.text().strip() or "restored").expanduser()
        self.log.clear()
        self.job.start(source, target, recipe, self.overwrite.isChecked())

    def _say(self, message: Message) -> None:
        set_role(self.status, message.level)
        self.status.say(message.text)

    def _refresh(self) -> None:
        self.go.setEnabled(not self.job.running and bool(self.source.text().strip()))
        self.stop.setEnabled(self.job.running)
        self.progress.setValue(round(100 * self.job.fraction))
        self._say(self.job.status)
        for index in range(self.log.count(), len(self.job.outcomes)):
            self.log.addItem(self.job.line(index))
            self.log.scrollToBottom()

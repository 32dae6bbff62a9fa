"""Simulating data, and applying the recipe to a folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import (
    QDialog,
    QGridLayout,
    QLayout,
    QLineEdit,
    QListWidget,
    QProgressBar,
    QSpinBox,
    QWidget,
)

from restorer.gui.state.choices import Choices
from restorer.gui.state.document import Document
from restorer.gui.state.folders import FolderJob
from restorer.gui.state.messages import Message, explained
from restorer.gui.state.session import Session

from . import ask
from .forms import Section
from .parts import STRETCH, Check, Line, button, column, label, present, row, rule, set_role


class SimulateDialog(QDialog):
    """`may_replace` is given what to do once the open results can be let go."""

    def __init__(
        self, parent: QWidget, session: Session, may_replace: Callable[[Callable[[], object]], None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Simulate")
        self._session, self._may_replace = session, may_replace
        self._document = document = present(session.document)
        self.choices = Choices()
        self.sections = {
            "operator": Section(self.choices, "operator", "none"),
            "noise": Section(self.choices, "noise", "none"),
        }
        self.seed = QSpinBox()
        self.seed.setMaximum(2**31 - 1)
        self.seed.setAccessibleName("Seed")
        self.hidden = QSpinBox()
        self.hidden.setSuffix(" %")
        self.hidden.setAccessibleName("Missing at random")
        for spinner in (self.seed, self.hidden):
            spinner.setFixedWidth(110)
        self.problem = label(role="error", wrap=True)
        self.go = button("Simulate", self._simulate, "primary")
        self.go.setDefault(True)
        source = "the truth behind the open data" if document.clean else "the open data"
        about = f"Degrades {source}. Runs are then scored against the clean original."
        intro = label(about, "muted", wrap=True)
        intro.setFixedWidth(self.fontMetrics().horizontalAdvance("n") * 46)
        layout = column(
            intro,
            *(part for section in self.sections.values() for part in (section, rule())),
            row(label("Missing at random"), STRETCH, self.hidden),
            row(label("Seed"), STRETCH, self.seed),
            self.problem,
            row(STRETCH, button("Cancel", self.reject), self.go),
            margin=16,
            spacing=10,
        )
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
        self.choices.changed.connect(self._refresh)
        self.choices.choose("operator", "gaussian-blur", sigma=1.5)
        if session.mask.painted is not None:
            self.choices.choose("operator", "mask", file=session.choices.value("operator", "file"))
        self.choices.choose("noise", "gaussian", sigma=document.modest_noise)

    def _refresh(self) -> None:
        self.problem.hide()
        for section in self.sections.values():
            section.refresh(self._document.scan.unit or "units")

    def _simulate(self) -> None:
        try:
            recipe = self.choices.recipe()
        except (Exception, SystemExit) as error:
            self._fail(explained(error))
            return
        self.go.setEnabled(False)
        work = partial(
            self._document.degraded,
            recipe.operator or "identity",
            recipe.noise,
            self.seed.value(),
            self.hidden.value() / 100,
        )
        self._session.tasks.start(work, self._take, self._fail, label="Simulating…")

    def _take(self, document: Document) -> None:
        if self.isVisible():
            self.accept()
            self._may_replace(partial(self._session.begin, document))

    def _fail(self, message: Message) -> None:
        self.go.setEnabled(True)
        self.problem.setText(message.text)
        self.problem.show()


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

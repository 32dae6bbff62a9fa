"""Degrades the open data, so that runs can be scored against them."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtWidgets import (
    QDialog,
    QLayout,
    QSpinBox,
    QWidget,
)

from restorer.gui.state.choices import Choices
from restorer.gui.state.document import Document
from restorer.gui.state.messages import Message, explained
from restorer.gui.state.session import Session

from .forms import Section
from .parts import STRETCH, button, column, label, present, row, rule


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

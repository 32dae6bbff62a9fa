"""The list of runs."""

from functools import partial

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QListWidget, QMenu, QPushButton, QWidget

from restorer.gui.state import wording
from restorer.gui.state.history import alternatives
from restorer.gui.state.session import Session

from .parts import closer, column, padded, present, row, tip


class HistoryPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.list = QListWidget()
        self.list.setAccessibleName("Runs")
        self.list.setMinimumHeight(50)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.currentRowChanged.connect(self._go_back)
        self.list.itemClicked.connect(lambda: self._go_back(self.list.currentRow()))
        self.menu = QMenu("&Compare with", self)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.compare = QPushButton("Compare with")
        self.compare.setMenu(self.menu)
        self.remove = closer(
            "Remove this run", lambda: session.history.remove(present(session.history.current))
        )
        buttons = row(self.compare, self.remove, grow=self.compare)
        self.setLayout(padded(column(self.list, buttons, grow=self.list)))
        session.history.changed.connect(self._refresh)
        session.choices.learned.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        history = self._session.history
        with QSignalBlocker(self.list):
            # Items are kept, as one of them may be in the middle of a click.
            texts = [f"{run.label}\n{run.facts}" for run in history.runs] or ["No runs yet"]
            while self.list.count() > len(texts):
                self.list.takeItem(0)
            self.list.addItems([""] * (len(texts) - self.list.count()))
            for at, text in enumerate(texts):
                present(self.list.item(at)).setText(text)
                present(self.list.item(at)).setToolTip(tip(text))
            self.list.setEnabled(bool(history.runs))
            self.list.setCurrentRow(history.runs.index(history.current) if history.current else -1)
        ready = bool(history.current and history.current.result)
        self.compare.setEnabled(ready)
        self.menu.setEnabled(ready)
        self.remove.setEnabled(ready)

    def _go_back(self, at: int) -> None:
        if at >= 0:
            self._session.go_back(self._session.history.runs[at])

    def _fill_menu(self) -> None:
        session, menu = self._session, self.menu
        menu.clear()
        if (current := session.history.current) is None:
            return
        for run in session.history.runs:
            if run is not current:
                menu.addAction(f"Run {run.label}".replace("&", "&&"), partial(session.compare, run))
        for kind, names in alternatives(current).items():
            menu.addSeparator()
            for name in names:
                text = wording.rival(kind, name).replace("&", "&&")
                action = present(menu.addAction(text, partial(session.compare_with, kind, name)))
                action.setEnabled(session.history.running is None)

"""The figures of the drawn region."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFormLayout, QWidget

from restorer.gui.state.session import Session

from .parts import STRETCH, column, holding, label, padded, scrolling


class RegionPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._selection = session.selection
        self.table = QFormLayout()
        self.table.setVerticalSpacing(3)
        self.note = label(role="muted", wrap=True)
        self.setLayout(column(scrolling(holding(padded(column(self.table, self.note, STRETCH))))))
        session.selection.measured.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        reading = self._selection.reading
        while self.table.rowCount():
            self.table.removeRow(0)
        for name, text in reading.rows:
            value = label(text)
            value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.table.addRow(label(name, "muted"), value)
        self.note.setText(reading.note or "Draw a region (R) to read its mean and sum.")

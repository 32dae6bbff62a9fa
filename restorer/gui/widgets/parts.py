"""Small pieces that the panels are built from. Text given to them is never read as markup."""

import html
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from PyQt6.QtCore import QRect, QSignalBlocker, Qt
from PyQt6.QtGui import QIcon, QPainter, QPaintEvent, QWheelEvent
from PyQt6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionButton,
    QStyleOptionComboBox,
    QStylePainter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .icons import icon

T = TypeVar("T")
Box = TypeVar("Box", bound=QBoxLayout)
# In a row or a column: the place that takes up spare room.
STRETCH = None
Part = QWidget | QLayout | None


def present(value: T | None) -> T:
    """For what Qt declares optional but always gives."""
    assert value is not None
    return value


def set_role(widget: QWidget, role: str) -> None:
    """Picks a rule of the style sheet."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        present(widget.style()).unpolish(widget)
        present(widget.style()).polish(widget)


def tip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>" if text else ""


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    return made


def button(text: str, act: Callable[[], object], role: str = "", help: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setToolTip(tip(help))
    made.setAutoDefault(False)
    made.clicked.connect(lambda: act())
    return made


def closer(name: str, act: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    made.setIcon(icon("close"))
    made.setAccessibleName(name)
    made.setToolTip(name)
    made.clicked.connect(lambda: act())
    return made


def rule() -> QFrame:
    made = QFrame()
    made.setProperty("role", "rule")
    return made


def _filled(box: Box, parts: Sequence[Part], margin: int, spacing: int, grow: Part) -> Box:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for part in parts:
        if part is STRETCH:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part, int(part is grow))
        else:
            box.addWidget(part, int(part is grow))
    return box


def row(*parts: Part, margin: int = 0, spacing: int = 6, grow: Part = None) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing, grow)


def column(*parts: Part, margin: int = 0, spacing: int = 6, grow: Part = None) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing, grow)


def padded(box: Box) -> Box:
    """As the content of a dock, under its title."""
    box.setContentsMargins(10, 2, 10, 10)
    return box


def holding(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def empty(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
        elif (inner := item.layout()) is not None:
            empty(inner)


class Line(QLabel):
    """One line, cut short to fit. Changing it lays nothing out again."""

    def __init__(self, role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(self.fontMetrics().height() + 2)
        self.said = ""

    def say(self, text: str) -> None:
        if text != self.said:
            self.said = text
            self.setToolTip(tip(text))
            self.setAccessibleName(text)
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        text = self.fontMetrics().elidedText(self.said, Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Choice(QComboBox):
    """Offers (value, label, tooltip), and tells `chosen` only what users pick."""

    def __init__(self, name: str, chosen: Callable[[Any], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)
        self.setMaxVisibleItems(20)
        self.setItemDelegate(QStyledItemDelegate(self))
        self._options: list[tuple[object, str, str]] = []
        self.currentIndexChanged.connect(lambda at: chosen(self._options[at][0]))

    def offer(self, options: Sequence[tuple[object, str, str]], value: object) -> None:
        with QSignalBlocker(self):
            if list(options) != self._options:
                self._options = list(options)
                self.clear()
                for at, (_, text, help) in enumerate(options):
                    self.addItem(text)
                    self.setItemData(at, tip(help), Qt.ItemDataRole.ToolTipRole)
                widest = max(
                    (self.fontMetrics().horizontalAdvance(o[1]) for o in options), default=0
                )
                present(self.view()).setMinimumWidth(widest + 48)
            values = [option[0] for option in options]
            self.setCurrentIndex(values.index(value) if value in values else -1)
        self.setToolTip(self.currentData(Qt.ItemDataRole.ToolTipRole) or self.accessibleName())

    def pick(self, value: object) -> None:
        self.setCurrentIndex([option[0] for option in self._options].index(value))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        # The style sheet can take an arrow only from a file, and cuts long text off hard.
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        option.currentText = self.fontMetrics().elidedText(
            option.currentText, Qt.TextElideMode.ElideRight, self.width() - 28
        )
        with QStylePainter(self) as painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)
            mode = QIcon.Mode.Normal if self.isEnabled() else QIcon.Mode.Disabled
            place = QRect(self.width() - 19, self.height() // 2 - 7, 14, 14)
            icon("unfolded").paint(painter, place, mode=mode)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        # Scrolling a panel must not change what passes under the pointer.
        present(event).ignore()


class Check(QCheckBox):
    """With an outline, which the style's own box lacks on a dark ground."""

    def paintEvent(self, event: QPaintEvent | None) -> None:
        super().paintEvent(event)
        option = QStyleOptionButton()
        self.initStyleOption(option)
        box = present(self.style()).subElementRect(
            QStyle.SubElement.SE_CheckBoxIndicator, option, self
        )
        with QPainter(self) as painter:
            painter.setPen(self.palette().placeholderText().color())
            painter.drawRect(box.adjusted(0, 0, -1, -1))


class Slider(QSlider):
    """Tells `moved` only what users do."""

    def __init__(self, name: str, most: int, moved: Callable[[int], object]) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMaximum(most)
        self.valueChanged.connect(moved)

    def place(self, value: int, most: int | None = None) -> None:
        with QSignalBlocker(self):
            self.setMaximum(self.maximum() if most is None else most)
            if not self.isSliderDown():
                self.setValue(value)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            present(event).ignore()

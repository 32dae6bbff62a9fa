"""Fields made from the declarations of parameters."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QGridLayout, QLayout, QLineEdit, QWidget

from restorer.gui.state import wording
from restorer.gui.state.choices import Choices
from restorer.gui.state.dials import Dial
from restorer.model.errors import InputError
from restorer.model.parameters import Parameter

from . import ask
from .parts import Check, Choice, Slider, button, column, empty, label, present, row, set_role, tip

_LABEL_LETTERS = 11
_LINES_ASIDE = 2


class Field:
    """Shows one value of the choices. `kind` is None for the recipe's own."""

    def __init__(
        self, choices: Choices, kind: str | None, parameter: Parameter, dial: bool
    ) -> None:
        self._choices, self._kind, self._parameter = choices, kind, parameter
        self._set = partial(choices.set, kind, parameter.name)
        self._dial = Dial.of(parameter) if dial else None
        name = wording.label(parameter.name, plain=dial)
        self.editor: QLineEdit | Check | Choice
        if parameter.kind == "bool":
            self.editor = Check()
            self.editor.clicked.connect(self._set)
        elif parameter.kind == "choice":
            self.editor = Choice(name, self._set)
        else:
            self.editor = QLineEdit()
            self.editor.setMinimumWidth(40)
            self.editor.setAcceptDrops(False)
            self.editor.textEdited.connect(self._set)
        self.editor.setAccessibleName(name)
        self.label, self.unit = label(name), label(role="muted")
        self.label.setBuddy(self.editor)
        self._help = f"{parameter.declared.help} Takes {parameter.expectation}.".strip()
        self.label.setToolTip(tip(self._help))
        self.cell = row(self.editor, spacing=4, grow=self.editor)
        if parameter.declared.unit:
            self.cell.addWidget(self.unit)
        if parameter.kind == "source":
            browse = button("…", self._browse, help="Choose a file")
            browse.setAccessibleName(f"Choose the {name.lower()}")
            browse.setStyleSheet("padding: 3px 7px")
            self.cell.addWidget(browse)
        self.slider = self._dial and Slider(name, self._dial.steps, self._turn)

    def refresh(self, data_unit: str) -> None:
        parameter, editor = self._parameter, self.editor
        value = self._choices.value(self._kind, parameter.name)
        known = self._choices.known(self._kind, parameter.name)
        if isinstance(editor, Check):
            editor.setChecked(
                bool(next((v for v in (value, known, parameter.default) if v is not None), False))
            )
            editor.setToolTip(tip(self._help))
        elif isinstance(editor, Choice):
            options: list[wording.Option] = [(word, word, self._help) for word in parameter.choices]
            if parameter.default is None:
                options.insert(0, (None, f"auto: {known}" if known else "auto", self._help))
            editor.offer(options, value or parameter.default)
        else:
            self._refresh_text(editor, value, known)
        unit = data_unit if parameter.declared.unit == "data" else parameter.declared.unit
        self.unit.setText(unit or "")
        if self.slider and self._dial:
            # One slider cannot stand for a width on each axis.
            self.slider.setEnabled(value is None or self._dial.place(value) is not None)
            places = map(self._dial.place, (value, known, parameter.default))
            self.slider.place(next((place for place in places if place is not None), 0))

    def _refresh_text(self, editor: QLineEdit, value: object, known: object) -> None:
        parameter, problem = self._parameter, ""
        if (text := wording.spelled(value)) != editor.text() and (text or editor.text().strip()):
            editor.setText(text)
            if parameter.kind != "source":
                editor.setCursorPosition(0)
        if parameter.required:
            hint = "needed"
        elif known is None:
            hint = wording.spelled(parameter.default) or "auto"
        else:
            hint = "auto: " * (known != parameter.default) + wording.spelled(known, 3)
        editor.setPlaceholderText(hint)
        try:
            if value is not None:
                parameter.checked(value)
        except InputError as error:
            problem = str(error)
        set_role(editor, "wrong" if problem else "")
        editor.setToolTip(tip(problem or self._help))

    def _turn(self, place: int) -> None:
        assert self._dial is not None
        self._set(self._dial.value(place))

    def _browse(self) -> None:
        if path := ask.file_to_open(self.editor, self._parameter.declared.help or "Choose a file"):
            self._set(str(path))


class Form(QWidget):
    def __init__(self, choices: Choices, kind: str | None, aside: QWidget | None = None) -> None:
        """The simple panel's form has a picture `aside`, and sliders."""
        super().__init__()
        self._choices, self._kind, self._aside = choices, kind, aside
        self._parameters: Sequence[Parameter] = ()
        self.fields: dict[str, Field] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)
        self._grid.setAlignment(Qt.AlignmentFlag.AlignTop)
        if aside is not None:
            aside.setParent(self)
        else:
            self._grid.setColumnMinimumWidth(
                0, self.fontMetrics().horizontalAdvance("n") * _LABEL_LETTERS
            )

    def present(self, parameters: Sequence[Parameter], data_unit: str) -> None:
        if list(parameters) != list(self._parameters):
            self._parameters = parameters
            self._lay_out()
            follow_layout_with_tab(self)
        self.setVisible(bool(parameters))
        for field in self.fields.values():
            field.refresh(data_unit)

    def _lay_out(self) -> None:
        grid, aside, line = self._grid, self._aside, 0
        if aside is not None:
            grid.removeWidget(aside)
        empty(grid)
        self.fields = {
            p.name: Field(self._choices, self._kind, p, aside is not None) for p in self._parameters
        }
        for field in self.fields.values():
            grid.addWidget(field.label, line, 0)
            grid.addLayout(field.cell, line, 1, 1, 1 + (line >= _LINES_ASIDE))
            line += 1
            if field.slider:
                grid.addWidget(field.slider, line, 0, 1, 2 + (line >= _LINES_ASIDE))
                line += 1
        if aside is not None:
            grid.addWidget(aside, 0, 2, _LINES_ASIDE, 1)


class Section(QWidget):
    """The choice of one kind of plugin, and all its parameters."""

    def __init__(self, choices: Choices, kind: str, unchosen: str = "automatic") -> None:
        super().__init__()
        self._choices, self._kind, self._unchosen = choices, kind, unchosen
        self.choice = Choice(kind.capitalize(), partial(choices.choose, kind))
        self.form = Form(choices, kind)
        heading = label(kind.capitalize(), "heading")
        heading.setToolTip(tip(wording.KIND_HELP[kind]))
        heading.setFixedWidth(self.fontMetrics().horizontalAdvance("n") * _LABEL_LETTERS)
        self.setLayout(column(row(heading, self.choice, grow=self.choice), self.form, spacing=4))

    def refresh(self, data_unit: str) -> None:
        choices, kind = self._choices, self._kind
        automatic = choices.automatic_name(kind)
        unchosen = (
            None,
            f"auto: {automatic}" if automatic else self._unchosen,
            wording.KIND_HELP[kind],
        )
        self.choice.offer([unchosen, *wording.plugins(kind)], choices.name(kind))
        plugin = choices.plugin_class(kind)
        self.form.present(plugin.parameters() if plugin else (), data_unit)


def follow_layout_with_tab(form: QWidget) -> None:
    """Qt puts new fields last in the window's order of tabbing, wherever they stand."""
    panel = form
    while (
        not panel.isWindow()
        and (parent := panel.parentWidget()) is not None
        and parent.layout() is not None
    ):
        panel = parent
    stops = [w for w in in_reading_order(panel) if w.focusPolicy() & Qt.FocusPolicy.TabFocus]
    for first, second in pairwise(stops):
        QWidget.setTabOrder(first, second)


def in_reading_order(holder: QWidget | QLayout) -> Iterator[QWidget]:
    if isinstance(holder, QWidget):
        yield holder
    layout = holder if isinstance(holder, QLayout) else holder.layout()
    for at in range(layout.count() if layout is not None else 0):
        item = present(present(layout).itemAt(at))
        if (inner := item.widget() or item.layout()) is not None:
            yield from in_reading_order(inner)

"""The simple panel, and the expert one below it. Both edit the same choices."""

from functools import partial

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QToolButton, QWidget

from restorer.gui.state import wording
from restorer.gui.state.dials import STRENGTH
from restorer.gui.state.session import Session
from restorer.gui.state.tones import Tone
from restorer.model.contracts import KINDS
from restorer.model.parameters import Param, Parameter
from restorer.model.recipe import Recipe

from .forms import Form, Section
from .icons import icon
from .images import image_of
from .parts import (
    STRETCH,
    Check,
    Choice,
    Slider,
    button,
    column,
    holding,
    label,
    padded,
    row,
    rule,
    scrolling,
    set_role,
    tip,
)
from .settings import settings
from .theme import theme

_BLUR_SIDE = 56
_BOUNDS = Parameter("bounds", "text", Param(help="The least and greatest value: 0,255 or just 0,"))


class BlurPicture(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setFixedSize(_BLUR_SIDE, _BLUR_SIDE)
        self.setAccessibleName("Point spread function")
        self.hide()
        session.blur_changed.connect(self._follow)

    def _follow(self) -> None:
        if (blur := self._session.blur) is not None:
            self.setToolTip(f"What the blur makes of a point, over {len(blur)} pixels")
        self.setVisible(blur is not None)
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if (blur := self._session.blur) is None:
            return
        with QPainter(self) as painter:
            if blur.ndim == 2:
                blur = blur[:: self._session.view.down]
                painter.drawImage(
                    QRectF(self.rect()), image_of(blur, Tone("inferno", levels=(0, 1)))
                )
                return
            painter.fillRect(self.rect(), QColor(theme.colours.field))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.colours.accent), 1.5))
            points = [
                QPointF(n / (len(blur) - 1), 0.92 - 0.84 * y) * _BLUR_SIDE
                for n, y in enumerate(blur)
            ]
            painter.drawPolyline(QPolygonF(points))


class SimplePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, choices = session, session.choices
        self.trouble = Choice("What is wrong with the data", partial(choices.choose, "operator"))
        self.blur = BlurPicture(session)
        self.form = Form(choices, "operator", aside=self.blur)
        self.subject = Choice("What the data show", partial(choices.set, None, "preset"))
        self.strength = Slider("Strength", STRENGTH.steps, self._set_strength)
        self.strength.setToolTip("Sharper to the left, smoother to the right")
        self._strength_text = label(role="muted")
        self.previewing = Check("Preview on a crop")
        self.previewing.setToolTip("Follows the controls. Drag the yellow frame to move it.")
        self.previewing.clicked.connect(session.enable_preview)
        self.note = label(wrap=True)
        self.note.setMinimumWidth(50)
        self.restore = button(
            "Restore", session.restore, "primary", "Restore all the data (Ctrl+R)"
        )
        self.pause = button("Pause", session.history.toggle_pause)
        self.stop = button("Stop and keep", session.history.stop, help="Keep what there is so far")
        for each in (self.restore, self.pause, self.stop):
            each.setMinimumHeight(2 * self.fontMetrics().height() + 2)

        self.setLayout(
            column(
                column(label("What is wrong?", "heading"), self.trouble, self.form),
                column(label("What does it show?", "heading"), self.subject),
                column(
                    row(label("Strength", "heading"), STRETCH, self._strength_text),
                    self.strength,
                    spacing=2,
                ),
                self.previewing,
                row(self.restore, self.pause, self.stop),
                self.note,
                spacing=11,
            )
        )
        self.trouble.currentIndexChanged.connect(self._offer_brush)
        session.history.changed.connect(self._follow_run)
        session.preview.changed.connect(self._follow_preview)
        self._follow_run()
        self._follow_preview()

    def refresh(self, unit: str) -> None:
        choices = self._session.choices
        name = choices.name("operator")
        self.trouble.offer(wording.troubles(), name or "identity")
        plugin = choices.plugin_class("operator") if name else None
        self.form.present(
            wording.essential(plugin.name, plugin.parameters()) if plugin else (), unit
        )
        subjects = wording.subjects()
        found = {value: text for value, text, _ in subjects}.get(choices.known(None, "preset"))
        preset = choices.value(None, "preset")
        automatic = f"Auto: {found.lower()}" if found and not preset else "Decide for me"
        self.subject.offer([(None, automatic, "Chosen from the data"), *subjects], preset)
        strength = choices.value(None, "strength") or 1
        self.strength.place(STRENGTH.place(strength) or 0)
        self._strength_text.setText(
            "automatic" if strength == 1 else f"× {wording.spelled(strength, 2)}"
        )

    def _set_strength(self, place: int) -> None:
        value = STRENGTH.value(place)
        self._session.choices.set(None, "strength", None if value == 1 else value)

    def _offer_brush(self) -> None:
        document = self._session.document
        if self._session.choices.name("operator") == "mask" and document and not document.is_signal:
            self._session.view.use("paint")

    def _follow_run(self) -> None:
        run = self._session.history.running
        had_focus = any(each.hasFocus() for each in (self.restore, self.pause, self.stop))
        shown = [self.pause, self.stop] if run else [self.restore]
        for each in shown:
            each.show()
        if had_focus and not any(each.hasFocus() for each in shown):
            shown[0].setFocus()
        for each in {self.restore, self.pause, self.stop} - set(shown):
            each.hide()
        self.pause.setText("Go on" if run and run.paused else "Pause")

    def _follow_preview(self) -> None:
        preview = self._session.preview
        self.previewing.setChecked(preview.enabled)
        problem = preview.status.text if preview.status.level == "error" else ""
        set_role(self.note, "warning")
        self.note.setText(problem)
        self.note.setToolTip(tip(preview.status.details))
        self.note.setVisible(bool(problem))


class ExpertPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.sections = {kind: Section(session.choices, kind) for kind in KINDS}
        self.numbers = Form(session.choices, None)
        self.reset = button("Make all automatic", lambda: session.choices.take(Recipe()))
        parts = [part for section in self.sections.values() for part in (section, rule())]
        self.setLayout(column(*parts, self.numbers, self.reset, spacing=8))

    def refresh(self, unit: str) -> None:
        for section in self.sections.values():
            section.refresh(unit)
        numbers = [number for number in Recipe.numbers() if number.name != "strength"]
        self.numbers.present([numbers[0], _BOUNDS, *numbers[1:]], unit)


class Controls(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.simple, self.expert = SimplePanel(session), ExpertPanel(session)
        self.fold = QToolButton()
        self.fold.setText("Expert")
        self.fold.setProperty("role", "fold")
        self.fold.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.fold.setCheckable(True)
        self.fold.setChecked(settings().value("expert", False, bool))
        self.fold.toggled.connect(self._unfold)
        content = column(self.simple, rule(), self.fold, self.expert, STRETCH, spacing=8)
        self.setLayout(column(scrolling(holding(padded(content)))))
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("n") * 33)
        for signal in (session.choices.changed, session.choices.learned):
            signal.connect(self.refresh)
        self._unfold(self.fold.isChecked())

    def refresh(self) -> None:
        if (document := self._session.document) is not None:
            unit = document.scan.unit or "units"
            self.simple.refresh(unit)
            if self.fold.isChecked():
                self.expert.refresh(unit)

    def _unfold(self, shown: bool) -> None:
        settings().setValue("expert", shown)
        self.fold.setIcon(icon("unfolded" if shown else "folded"))
        self.expert.setVisible(shown)
        self.refresh()

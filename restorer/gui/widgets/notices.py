"""The banner for messages, and the bar that says how the run is going."""

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QGuiApplication
from PyQt6.QtWidgets import QFrame, QProgressBar, QWidget

from restorer.gui.state.messages import Message
from restorer.gui.state.session import Session

from .parts import Line, button, closer, column, label, present, row, set_role

_MILLISECONDS_OF_A_NOTE = 8000
_LONGEST_SHOWN = 700


class Banner(QFrame):
    """An error stays until it is closed or no longer applies. A note goes by itself."""

    def __init__(self) -> None:
        super().__init__()
        self.message: Message | None = None
        self.text = label(wrap=True)
        self.text.setMinimumWidth(100)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.details = button("Copy details", self._copy, help="For whoever has to mend the code")
        close = closer("Close the message", lambda: self.say(None))
        layout = row(self.text, self.details, close, grow=self.text)
        layout.setContentsMargins(10, 6, 6, 6)
        self.setLayout(layout)
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(lambda: self.say(None))
        self.hide()

    def say(self, message: Message | None) -> None:
        self.message = message
        self._timer.stop()
        self.setVisible(message is not None)
        if message is not None:
            cut = len(message.text) > _LONGEST_SHOWN
            self.text.setText(message.text[:_LONGEST_SHOWN] + "…" * cut)
            self.details.setVisible(bool(message.details) or cut)
            set_role(self, f"banner-{message.level}")
            if message.level == "note":
                self._timer.start(_MILLISECONDS_OF_A_NOTE)

    def _copy(self) -> None:
        message = present(self.message)
        present(QGuiApplication.clipboard()).setText(message.details or message.text)


class RunBar(QWidget):
    """Progress and time left, and then the verdict."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.text, self.remarks = Line(), label(role="muted", wrap=True)
        self.progress = QProgressBar()
        self.progress.setTextVisible(False)
        self.progress.setFixedWidth(160)
        self.progress.setAccessibleName("Progress")
        layout = column(row(self.text, self.progress, grow=self.text), self.remarks, spacing=2)
        layout.setContentsMargins(10, 5, 10, 5)
        self.setLayout(layout)
        self._timer = QTimer(self)
        self._timer.setInterval(200)
        self._timer.timeout.connect(self._refresh)
        session.history.changed.connect(self._refresh)
        session.preview.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        history, preview = self._session.history, self._session.preview
        role, remarks = "muted", []
        if run := history.running:
            text, role = run.status, ""
            done = run.snapshot.progress if run.snapshot else 0
            # With no maximum, the bar only shows that work is going on.
            self.progress.setMaximum(200 if done or run.paused else 0)
            self.progress.setValue(round(200 * done))
        elif preview.showing:
            text = (
                f"Preview · {preview.status.text}"
                if preview.status.text
                else "This is a preview. Restore does all the data, and can be saved."
            )
        elif history.current and (result := history.current.result):
            text, remarks = result.report["verdict"], result.report.get("remarks", [])
            role = "good" if result.report["converged"] else "warning"
        else:
            text = "Say what is wrong with the data, then press Restore."
        if bool(run) != self._timer.isActive():
            (self._timer.start if run else self._timer.stop)()
        set_role(self.text, role)
        self.text.say(text)
        self.progress.setVisible(bool(run))
        self.remarks.setText(" ".join(remarks))
        self.remarks.setVisible(bool(remarks))

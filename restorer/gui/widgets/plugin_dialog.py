"""Every plugin: where it came from, its parameters and help, and a penalty's curves."""

from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QGridLayout, QTreeWidget, QTreeWidgetItem, QWidget

from restorer.gui.state.catalogue import described, help_text, penalty_curves
from restorer.gui.state.frames import Trace
from restorer.gui.state.messages import Message
from restorer.gui.state.session import Session
from restorer.gui.state.tasks import Latest
from restorer.model.contracts import KINDS
from restorer.registry import BUILT_IN, registry

from . import ask
from .chart import Chart
from .parts import STRETCH, button, column, empty, holding, label, row, scrolling, tip

_PLURALS = {"analysis": "Analyses", "penalty": "Penalties"}


class PluginDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setWindowTitle("Plugins")
        self._session = session
        self._chosen = "penalty", "l1"
        self._known: set[tuple[str, str]] = set()
        self._curves = Latest(session.tasks, self._plot, self._fail_to_plot)
        self.tree = QTreeWidget()
        self.tree.setHeaderHidden(True)
        self.tree.setAccessibleName("Plugins")
        self.tree.setFixedWidth(self.fontMetrics().horizontalAdvance("n") * 26)
        self.tree.currentItemChanged.connect(self._describe)
        self.title, self.origin = label(role="heading"), label(role="muted", wrap=True)
        self.help, self.fault = label(wrap=True), label(role="error", wrap=True)
        self.parameters = QGridLayout()
        self.parameters.setColumnStretch(2, 1)
        self.parameters.setHorizontalSpacing(14)
        self.cost, self.shrinkage = Chart("w(r)"), Chart("Shrinkage at step 1")
        self._charts = holding(row(self.cost, self.shrinkage))
        self._charts.setFixedHeight(200)
        self.problems = label(role="error", wrap=True)
        self.problems.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._problems = scrolling(holding(column(self.problems, STRETCH)))
        self._problems.setMaximumHeight(6 * self.fontMetrics().height())
        self.load = button("Load a file…", self._load)
        self.reload = button("Reload", session.reload_plugins, help="Take up edits to plugins (F5)")
        self.reload.setShortcut("F5")
        self.use = button("Use", self._use, "primary", "Put this plugin in the recipe")
        text = scrolling(
            holding(
                column(
                    column(self.title, self.origin, spacing=2),
                    self.help,
                    self.parameters,
                    self.fault,
                    STRETCH,
                    spacing=12,
                )
            )
        )
        details = column(text, self._charts, grow=text)
        body = row(self.tree, details, spacing=14, grow=details)
        buttons = row(self.load, self.reload, STRETCH, self.use, button("Close", self.accept))
        self.setLayout(column(body, self._problems, buttons, margin=14, spacing=10, grow=body))
        self.resize(880, 560)
        session.plugins_changed.connect(self.refresh)
        session.opened.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        names = [(kind, name) for kind in KINDS for name in registry().entries(kind)]
        added = [key for key in names if self._known and key not in self._known]
        chosen, self._known = added[0] if added else self._chosen, set(names)
        self.tree.clear()
        for kind in KINDS:
            branch = QTreeWidgetItem(self.tree, [_PLURALS.get(kind, f"{kind.capitalize()}s")])
            branch.setFlags(Qt.ItemFlag.ItemIsEnabled)
            branch.setExpanded(True)
            for name, entry in registry().entries(kind).items():
                leaf = QTreeWidgetItem(branch, [name + "  •" * (entry.origin != BUILT_IN)])
                leaf.setData(0, Qt.ItemDataRole.UserRole, (kind, name))
                leaf.setToolTip(0, tip(entry.plugin.summary()))
                if (kind, name) == chosen or (chosen not in names and (kind, name) == names[0]):
                    self.tree.setCurrentItem(leaf)
        self.tree.scrollToItem(self.tree.currentItem(), self.tree.ScrollHint.PositionAtCenter)
        failure = self._session.plugin_failure
        problems = dict.fromkeys([*([failure.text] if failure else []), *registry().problems])
        self.problems.setText("\n".join(problems))
        self._problems.setVisible(bool(problems))
        self.use.setEnabled(self._session.document is not None)

    def _describe(self, item: QTreeWidgetItem | None) -> None:
        if item is None or not (key := item.data(0, Qt.ItemDataRole.UserRole)):
            return
        kind, name = key
        entry = registry().entry(kind, name)
        if entry is None:
            return
        self._chosen = kind, name
        self.title.setText(name)
        origin = "built in" if entry.origin == BUILT_IN else f"from {entry.origin}"
        self.origin.setText(f"{kind.capitalize()}, {origin}")
        self.help.setText(help_text(entry.plugin))
        empty(self.parameters)
        for at, parameter in enumerate(entry.plugin.parameters()):
            for place, (text, role) in enumerate(
                zip(described(parameter), ("heading", "muted", ""), strict=True)
            ):
                cell = label(text, role, wrap=place == 2)
                cell.setAlignment(Qt.AlignmentFlag.AlignTop)
                self.parameters.addWidget(cell, at, place)
        self._curves.ask(partial(penalty_curves, entry.plugin))

    def _plot(self, curves: tuple[list[Trace], list[Trace]] | None) -> None:
        self.fault.hide()
        self._charts.setVisible(curves is not None)
        for chart, traces in zip((self.cost, self.shrinkage), curves or ([], []), strict=True):
            chart.present(traces, legend=False)

    def _fail_to_plot(self, message: Message) -> None:
        self._plot(None)
        self.fault.setText(message.text)
        self.fault.show()

    def _load(self) -> None:
        if path := ask.file_to_open(self, "Load a plugin", "Python files (*.py)"):
            self._session.load_plugin(path)

    def _use(self) -> None:
        self._session.choices.choose(*self._chosen)
        self.accept()

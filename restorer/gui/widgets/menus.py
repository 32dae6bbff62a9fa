"""The menus and the tool bar, and when each of their commands applies."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import QSize
from PyQt6.QtGui import QAction, QActionGroup, QKeySequence
from PyQt6.QtWidgets import QMenu, QSpinBox, QToolBar

from restorer import experiments, samples
from restorer.gui.state.frames import LAYERS
from restorer.gui.state.view import LAYOUTS, Shown

from .icons import icon
from .parts import Choice, present
from .settings import recent_files, settings
from .theme import theme

if TYPE_CHECKING:
    from .window import Window

_TOOLS = {
    "move": ("&Move and pan", "V"),
    "paint": ("&Paint what is to be filled in", "B"),
    "erase": ("&Erase paint", "E"),
    "box": ("Measure a &rectangle or span", "R"),
    "lasso": ("Measure a &freehand region", "L"),
}
Condition = Callable[[], object]


class Menus:
    """`actions` holds every command by name."""

    def __init__(self, window: "Window") -> None:
        self._window, self._session = window, window.session
        self.actions: dict[str, QAction] = {}
        self._conditions: dict[QAction, Condition] = {}
        bar = present(window.menuBar())
        for title, fill in (
            ("&File", self._file),
            ("&Run", self._run),
            ("&View", self._view),
            ("&Tools", self._tools),
            ("&Help", self._help),
        ):
            fill(present(bar.addMenu(title)))
        self.toolbar = self._toolbar()
        session, view = self._session, self._session.view
        for signal in (session.opened, session.history.changed, session.mask.changed):
            signal.connect(self.refresh)
        for signal in (view.changed, view.tool_changed, session.selection.changed):
            signal.connect(self.refresh)
        session.preview.changed.connect(
            lambda: self.actions["preview"].setChecked(session.preview.enabled)
        )
        self.refresh()

    def refresh(self) -> None:
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))
        session, look = self._session, self._session.view.look
        self.actions[look.layout].setChecked(True)
        self.actions[session.view.tool].setChecked(True)
        self._brush.setVisible(session.view.tool in ("paint", "erase"))
        self.brush.setValue(session.mask.width)
        truth = session.document is not None and session.document.truth is not None
        options = [
            (Shown(key), text, "") for key, text in LAYERS.items() if truth or key != "truth"
        ]
        runs = [run for run in session.history.runs if run is not session.history.current]
        self.left.offer(
            options + [(Shown("estimate", r), f"Run {r.number}", r.label) for r in runs], look.left
        )
        self.right.offer(options, look.right)
        self.left.setEnabled(look.layout in ("wipe", "pair"))
        self.right.setEnabled(look.layout != "all")

    def _is_open(self) -> bool:
        return self._session.document is not None

    def _is_picture(self) -> bool:
        return self._session.document is not None and not self._session.document.is_signal

    def _add(
        self,
        menu: QMenu,
        name: str,
        text: str,
        act: Callable[[], object],
        keys: str = "",
        when: Condition | None = None,
        group: QActionGroup | None = None,
    ) -> QAction:
        action = self.actions[name] = QAction(icon(name), text, self._window)
        action.setShortcuts([QKeySequence(key) for key in keys.split()])
        action.setIconVisibleInMenu(False)
        shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(text.replace("&", "").rstrip("…") + f" ({shortcut})" * bool(keys))
        action.triggered.connect(lambda: act())
        action.setCheckable(group is not None)
        action.setActionGroup(group)
        menu.addAction(action)
        if when is not None:
            self._conditions[action] = when
        return action

    def _file(self, menu: QMenu) -> None:
        window, filing, history = self._window, self._window.filing, self._session.history
        add, is_open = partial(self._add, menu), self._is_open
        add("open", "&Open…", filing.choose, "Ctrl+O")
        self.recent = present(menu.addMenu("Open r&ecent"))
        self.recent.aboutToShow.connect(self._fill_recent)
        shelf = present(menu.addMenu("Open a sa&mple"))
        for name in samples.NAMES:
            self._add(
                shelf,
                f"sample {name}",
                samples.sample(name).title,
                partial(filing.open_sample, name),
            )
        add("paste", "&Paste a picture or file", filing.paste, "Ctrl+V")
        add("truth", "Open the &truth…", filing.choose_truth, when=is_open)
        menu.addSeparator()
        add(
            "save",
            "&Save the result…",
            filing.save,
            "Ctrl+S",
            lambda: history.current and history.current.result,
        )
        self.export = present(menu.addMenu("E&xport"))
        self.export.aboutToShow.connect(self._fill_export)
        self._conditions[present(self.export.menuAction())] = is_open
        menu.addSeparator()
        add("load recipe", "&Load a recipe…", filing.load_recipe, "Ctrl+Shift+O", is_open)
        add("save recipe", "Save the &recipe…", filing.save_recipe, "Ctrl+Shift+S", is_open)
        add("command", "&Copy the command", filing.copy_command, "Ctrl+Shift+C", is_open)
        add("folder", "Apply the recipe to a &folder…", window.apply_to_folder, "Ctrl+B")
        menu.addSeparator()
        add("quit", "&Quit", window.close, "Ctrl+Q")

    def _run(self, menu: QMenu) -> None:
        session, history, add = self._session, self._session.history, partial(self._add, menu)
        add(
            "restore",
            "&Restore",
            session.restore,
            "Ctrl+R Ctrl+Return",
            lambda: self._is_open() and not history.running,
        )
        add("pause", "&Pause or go on", history.toggle_pause, "Ctrl+Space", lambda: history.running)
        add("stop", "&Stop and keep", history.stop, "Esc Ctrl+.", lambda: history.running)
        menu.addSeparator()
        preview = add(
            "preview",
            "Pre&view on a crop",
            lambda: session.enable_preview(not session.preview.enabled),
            "P",
        )
        preview.setCheckable(True)
        preview.setChecked(True)
        menu.addMenu(self._window.history.menu)

    def _view(self, menu: QMenu) -> None:
        window, view, add = self._window, self._session.view, partial(self._add, menu)
        layouts, themes = QActionGroup(window), QActionGroup(window)
        for n, (name, text) in enumerate(LAYOUTS.items(), 1):
            add(name, text, partial(view.change, layout=name), f"Ctrl+{n}", self._is_open, layouts)
        menu.addSeparator()
        add("zoom_in", "Zoom &in", partial(window.viewer.zoom, 1.5), "+ = Ctrl++", self._is_open)
        add(
            "zoom_out", "Zoom &out", partial(window.viewer.zoom, 1 / 1.5), "- Ctrl+-", self._is_open
        )
        add("fit", "&Fit", window.viewer.fit, "0 Ctrl+0", self._is_open)
        add("actual", "&Actual pixels", partial(window.viewer.zoom, None), "1", self._is_picture)
        menu.addSeparator()
        for dock in window.docks.values():
            menu.addAction(dock.toggleViewAction())
            self._conditions[present(dock.toggleViewAction())] = self._is_open
        add("reset", "&Reset the layout", window.reset_layout, when=self._is_open)
        menu.addSeparator()
        for name, text in (
            ("system", "S&ystem theme"),
            ("light", "&Light theme"),
            ("dark", "&Dark theme"),
        ):
            action = add(name, text, partial(_use_theme, name), group=themes)
            action.setChecked(name == settings().value("theme", "system"))

    def _tools(self, menu: QMenu) -> None:
        window, session, add = self._window, self._session, partial(self._add, menu)
        tools = QActionGroup(window)
        for name, (text, key) in _TOOLS.items():
            when = self._is_open if name in ("move", "box") else self._is_picture
            add(name, text, partial(session.view.use, name), key, when, tools)
        menu.addSeparator()
        add(
            "measure",
            "Measure all that is in &view",
            window.viewer.select_view,
            "Ctrl+A",
            self._is_open,
        )
        add("undo", "&Undo a stroke", session.mask.undo, "Ctrl+Z", lambda: session.mask.can_undo)
        add(
            "clear mask",
            "Clear the p&aint",
            session.mask.clear,
            when=lambda: session.mask.painted is not None,
        )
        add(
            "clear region",
            "Clear the re&gion",
            partial(session.selection.draw, []),
            when=lambda: session.selection.outline,
        )
        menu.addSeparator()
        add("simulate", "&Simulate…", window.simulate, "Ctrl+M", self._is_open)
        shelf = present(menu.addMenu("The thesis's e&xperiments"))
        for name in experiments.NAMES:
            text = f"{name.removeprefix('figure-')}  {experiments.description(name)}"
            self._add(shelf, name, text, partial(window.show_experiment, name))
        menu.addSeparator()
        add("plugins", "P&lugins…", window.show_plugins)
        add("reload", "Reloa&d the plugins", session.reload_plugins, "F5")

    def _help(self, menu: QMenu) -> None:
        self._add(menu, "keys", "&Mouse and keys", self._window.show_help, "F1")
        self._add(menu, "about", "&About Restorer", self._window.show_about)

    def _toolbar(self) -> QToolBar:
        bar, session = QToolBar("Tools"), self._session
        bar.setObjectName("tools")
        bar.setMovable(False)
        bar.setIconSize(QSize(20, 20))
        present(bar.toggleViewAction()).setVisible(False)
        self.left = Choice("Left view", lambda shown: session.view.change(left=shown))
        self.right = Choice("Right or only view", session.view.show_right)
        self.brush = QSpinBox()
        self.brush.setRange(1, 999)
        self.brush.setValue(session.mask.width)
        self.brush.setPrefix("Brush ")
        self.brush.setSuffix(" px")
        self.brush.setAccessibleName("Width of the brush")
        self.brush.valueChanged.connect(partial(setattr, session.mask, "width"))
        bar.addActions([self.actions["open"], self.actions["save"]])
        bar.addSeparator()
        bar.addActions([self.actions[name] for name in LAYOUTS])
        for choice in (self.left, self.right):
            choice.setMinimumContentsLength(9)
            bar.addWidget(choice)
        for names in (("zoom_out", "zoom_in", "fit", "actual"), _TOOLS):
            bar.addSeparator()
            bar.addActions([self.actions[name] for name in names])
        self._brush = present(bar.addWidget(self.brush))
        return bar

    def _fill_recent(self) -> None:
        self.recent.clear()
        for path in recent_files():
            self.recent.addAction(
                str(path).replace("&", "&&"), partial(self._window.filing.open, path)
            )
        if self.recent.isEmpty():
            present(self.recent.addAction("None yet")).setEnabled(False)

    def _fill_export(self) -> None:
        window = self._window
        self.export.clear()
        self.export.addAction(
            "The views, as seen…", partial(window.filing.export_views, window.viewer)
        )
        signals = [chart for chart in window.viewer.charts if chart in window.viewer.panes]
        charts = {"signal": signals[-1]} if signals else {}
        for name, chart in (
            charts | {"profile": window.plots.profile} | window.plots.curves
        ).items():
            if chart.traces:
                text = f"The {'PSNR' if name == 'psnr' else name} plot…"
                self.export.addAction(text, partial(window.filing.export_chart, chart, name))


def _use_theme(name: str) -> None:
    settings().setValue("theme", name)
    theme.apply(name)

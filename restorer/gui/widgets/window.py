"""The main window: it puts the panels in their places, and remembers where users move them."""

from functools import cached_property
from pathlib import Path

from PyQt6.QtCore import QByteArray, QSize, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QDialog, QDockWidget, QMainWindow, QStackedWidget, QWidget

from restorer.gui.state.messages import Message
from restorer.gui.state.session import Session
from restorer.registry import registry

from . import about, ask
from .controls import Controls
from .display import DisplayPanel
from .experiment_dialog import ExperimentDialog
from .filing import Filing
from .folder_dialog import FolderDialog
from .history_panel import HistoryPanel
from .icons import application_icon
from .menus import Menus
from .notices import Banner, RunBar
from .parts import STRETCH, Line, closer, column, holding, label, present, row
from .plots import Plots
from .plugin_dialog import PluginDialog
from .region_panel import RegionPanel
from .settings import FORMAT_VERSION, remember_file, settings
from .simulate_dialog import SimulateDialog
from .start import StartPage
from .theme import theme
from .viewer import Viewer

Area = Qt.DockWidgetArea


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        theme.apply(str(settings().value("theme", "system")))
        self.setWindowTitle("Restorer")
        self.setWindowIcon(application_icon())
        self.setAcceptDrops(True)
        self.session = session = Session()
        self.filing = Filing(self, session)
        self._may_close = self._closing = self._working = False
        self._display_set_aside = False
        self._pointer: tuple[float, float] | None = None

        self.start = StartPage(self.filing.choose, self.filing.open, self.filing.open_sample)
        self.viewer, self.run_bar, self.banner = Viewer(session), RunBar(session), Banner()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.start)
        self._pages.addWidget(
            holding(column(self.viewer, self.run_bar, spacing=0, grow=self.viewer))
        )
        self.setCentralWidget(
            holding(column(self.banner, self._pages, spacing=0, grow=self._pages))
        )

        self.controls, self.display = Controls(session), DisplayPanel(session)
        self.history, self.region = HistoryPanel(session), RegionPanel(session)
        self.plots = Plots(session)
        self.docks = {
            title: self._dock(title, panel)
            for title, panel in {
                "Recipe": self.controls,
                "Display": self.display,
                "History": self.history,
                "Region": self.region,
                "Plots": self.plots,
            }.items()
        }
        self.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
        self.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)
        self.menus = Menus(self)
        self.addToolBar(self.menus.toolbar)
        self.menus.toolbar.hide()

        self.reading, self._summary = Line(), label(role="muted")
        status = present(self.statusBar())
        status.setSizeGripEnabled(False)
        status.setContentsMargins(8, 0, 8, 0)
        status.addWidget(self.reading, 1)
        status.addPermanentWidget(self._summary)

        session.said.connect(self.banner.say)
        session.opened.connect(self._begin)
        session.history.changed.connect(
            lambda: self.setWindowModified(bool(session.history.unsaved) and self._working)
        )
        session.tasks.changed.connect(self._read_out)
        session.drawn.connect(self._read_out)
        session.drawn.connect(lambda: self._offer_display(session.scene.has_pictures))
        self.viewer.hovered.connect(self._hover)
        if not self.restoreGeometry(settings().value("geometry", QByteArray(), QByteArray)):
            screen = present(self.screen()).availableSize()
            self.resize((screen * 0.8).expandedTo(screen.boundedTo(QSize(1366, 768))))

    def wake(self, path: str | None = None) -> None:
        """Starts what can wait until the window shows."""
        if path is not None:
            self.filing.open(Path(path))
        else:
            self.start.draw_thumbnails(self.session.tasks)
        self.session.warm_up()
        if problems := registry().problems:
            self.banner.say(Message("\n".join(problems)))

    def reset_layout(self) -> None:
        docks, letter = self.docks, self.fontMetrics().horizontalAdvance("n")
        for title, dock in docks.items():
            area = {"Recipe": Area.LeftDockWidgetArea, "Plots": Area.BottomDockWidgetArea}
            self.removeDockWidget(dock)
            self.addDockWidget(area.get(title, Area.RightDockWidgetArea), dock)
            dock.setFloating(False)
            dock.show()
        sides, column = (
            [docks["Recipe"], docks["Display"]],
            [docks[t] for t in ("Display", "History", "Region")],
        )
        self.resizeDocks(sides, [35 * letter, 29 * letter], Qt.Orientation.Horizontal)
        self.resizeDocks(
            [docks["Plots"]], [min(self.height() * 23 // 100, 34 * letter)], Qt.Orientation.Vertical
        )
        self.resizeDocks(column, [200, self.height() - 520, 230], Qt.Orientation.Vertical)

    def simulate(self) -> None:
        SimulateDialog(self, self.session, self.filing.when_safe).open()

    @cached_property
    def folder_dialog(self) -> FolderDialog:
        return FolderDialog(self, self.session)

    @cached_property
    def plugin_dialog(self) -> PluginDialog:
        return PluginDialog(self, self.session)

    def apply_to_folder(self) -> None:
        _raise(self.folder_dialog)

    def show_plugins(self) -> None:
        _raise(self.plugin_dialog)

    def show_experiment(self, name: str) -> None:
        ExperimentDialog(self, self.session, name).show()

    def show_help(self) -> None:
        about.help_page(self).show()

    def show_about(self) -> None:
        about.about_page(self).open()

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and self.filing.taking(present(event.mimeData())):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (take := self.filing.taking(present(event.mimeData()))):
            # Never a move, after which the source would delete the file.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            # A question must not hold up the program that the drag came from.
            QTimer.singleShot(0, take)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        session, event = self.session, present(event)
        if not self._may_close:
            event.ignore()
            stopping = "A folder is still being restored. The files that are done are saved."
            if not session.folder_job.running or ask.question(self, stopping, "Stop and quit"):
                self._closing = True
                self.filing.when_safe(self._allow_closing)
                self._closing = False
            if not self._may_close:
                return
        event.accept()
        for dialog in self.findChildren(QDialog):
            dialog.hide()
        settings().setValue("geometry", self.saveGeometry())
        if self._working:
            self._offer_display(True)
            settings().setValue("docks", self.saveState(FORMAT_VERSION))
        session.close()

    def _allow_closing(self) -> None:
        """At once, within `closeEvent`, or later, when the result has been saved."""
        self._may_close = True
        if not self._closing:
            self.close()

    def _dock(self, title: str, panel: QWidget) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title.lower())
        dock.setWidget(panel)
        close = closer(f"Close {title}. The View menu brings it back.", dock.close)
        close.setIconSize(QSize(11, 11))
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        heading = row(label(title, "muted"), STRETCH, close)
        heading.setContentsMargins(10, 3, 5, 2)
        dock.setTitleBarWidget(holding(heading))
        dock.hide()
        self.addDockWidget(Area.RightDockWidgetArea, dock)
        return dock

    def _begin(self) -> None:
        document = present(self.session.document)
        self.setWindowTitle(f"{document.name.replace('[*]', '[*][*]')}[*] — Restorer")
        self._summary.setText(document.summary)
        if document.source is not None:
            remember_file(document.source)
        if not self._working:
            self._working = True
            self._pages.setCurrentIndex(1)
            if not self.restoreState(
                settings().value("docks", QByteArray(), QByteArray), FORMAT_VERSION
            ):
                self.reset_layout()
            self.menus.toolbar.show()
            present(self.docks["Plots"].toggleViewAction()).toggled.connect(
                self.session.view.show_line
            )
            self.session.view.show_line(not self.docks["Plots"].isHidden())
        self.controls.simple.restore.setFocus()

    def _offer_display(self, pictures: bool) -> None:
        """Signals have no levels or colour map."""
        dock = self.docks["Display"]
        if pictures == self._display_set_aside and (pictures or not dock.isHidden()):
            self._display_set_aside = not pictures
            dock.setVisible(pictures)

    def _hover(self, point: tuple[float, float] | None) -> None:
        self._pointer = point
        self._read_out()

    def _read_out(self) -> None:
        session = self.session
        self.reading.say(
            session.tasks.activity
            or (session.scene.reading(*self._pointer) if self._pointer else "")
        )


def _raise(dialog: QDialog) -> None:
    dialog.show()
    dialog.raise_()
    dialog.activateWindow()

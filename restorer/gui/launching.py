"""Starts Qt and the window, or says what the system lacks for that."""

import ctypes
import os
import re
import signal
import sys
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from restorer.model.errors import RestorerError

if TYPE_CHECKING:
    from .widgets.window import Window

# Debian's and Fedora's package for each library whose name does not give it away.
_PACKAGES = {
    "libEGL": ("libegl1", "mesa-libEGL"),
    "libGL": ("libgl1", "mesa-libGL"),
    "libglib-2.0": ("libglib2.0-0", "glib2"),
    "libgthread-2.0": ("libglib2.0-0", "glib2"),
    "libX11-xcb": ("libx11-xcb1", "libX11-xcb"),
    "libxcb-cursor": ("libxcb-cursor0", "xcb-util-cursor"),
}
_BATCH = "Without a window, use: restorer --batch FILE -o DIR"


def launch(path: str | None = None) -> int:
    """Shows the window, on a file if one is given, and returns when it is closed."""
    window = shown_window(path)
    from PyQt6.QtWidgets import QApplication

    from .state.messages import explained

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        sys.__excepthook__(kind, error, error.__traceback__)
        window.session.said.emit(explained(error))

    # Left to itself, PyQt ends the program at any exception that reaches the event loop.
    sys.excepthook = report
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return QApplication.exec()


def shown_window(path: str | None = None) -> "Window":
    try:
        from PyQt6.QtCore import QTimer
        from PyQt6.QtWidgets import QApplication
    except ImportError as error:
        raise RestorerError(advice(str(error))) from None
    if QApplication.instance() is None:
        _check_display()
        # Kept on the class, as Qt's own lifetime for it is the program's.
        QApplication._kept = QApplication(["restorer"])  # type: ignore[attr-defined]
        QApplication.setDesktopFileName("restorer")
    from .widgets.window import Window

    # A worker that runs Python, as the compiler does, must hand the interpreter back promptly.
    sys.setswitchinterval(0.001)
    window = Window()
    window.show()
    QTimer.singleShot(30, lambda: window.wake(path))
    return window


def _check_display() -> None:
    """Qt aborts the program where it cannot reach a screen, so look first."""
    if not sys.platform.startswith("linux"):
        return
    from PyQt6.QtCore import QLibraryInfo

    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if platform not in ("", "xcb") or (not platform and os.environ.get("WAYLAND_DISPLAY")):
        return
    if not os.environ.get("DISPLAY"):
        raise RestorerError(f"the window needs a display, and DISPLAY is not set. {_BATCH}")
    plugin = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms/libqxcb.so")
    try:
        if plugin.exists():
            ctypes.CDLL(str(plugin))
    except OSError as error:
        raise RestorerError(advice(str(error))) from None


def advice(failure: str) -> str:
    """From the loader's message to the package that would mend it."""
    if not (match := re.match(r"(lib[\w.+-]+?)\.so\.(\d+)", failure)):
        return f"the window cannot start: {failure}. Reinstall PyQt6 with pip. {_BATCH}"
    library, version = match.groups()
    usual = f"{library.lower()}{'-' * library[-1].isdigit()}{version}"
    debian, fedora = _PACKAGES.get(library, (usual, f"'{match[0]}()(64bit)'"))
    return (
        f"the window needs the system library {match[0]}. On Debian or Ubuntu: "
        f"sudo apt install {debian}. On Fedora: sudo dnf install {fedora}. {_BATCH}"
    )

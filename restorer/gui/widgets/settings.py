"""What the window remembers between starts."""

from pathlib import Path

from PyQt6.QtCore import QSettings

# Of the stored layout. Raise it when docks are added or renamed.
FORMAT_VERSION = 1
_MOST_RECENT = 8


def settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "restorer", "window")


def recent_files() -> list[Path]:
    return [Path(name) for name in settings().value("recent", [], list)]


def remember_file(path: Path) -> None:
    paths = list(dict.fromkeys([path, *recent_files()]))[:_MOST_RECENT]
    settings().setValue("recent", list(map(str, paths)))

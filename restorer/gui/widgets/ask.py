"""The questions that stop the window until they are answered."""

from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from restorer.files import SUFFIXES

from .settings import settings

DATA_FILES = f"Images and signals ({' '.join(f'*{s}' for s in SUFFIXES)});;All files (*)"


def _folder() -> Path:
    return Path(str(settings().value("folder", "")))


def _chosen(dialog: QFileDialog) -> Path | None:
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    if path is not None:
        settings().setValue("folder", str(path.parent))
    return path


def file_to_open(parent: QWidget, title: str, kinds: str = DATA_FILES) -> Path | None:
    dialog = QFileDialog(parent, title, str(_folder()), kinds)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
    return _chosen(dialog)


def folder(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(_folder()))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return _chosen(dialog)


def file_to_save(
    parent: QWidget, title: str, name: str | Path, suffixes: list[str], confirm: bool = True
) -> Path | None:
    """A name typed without a suffix gets the chosen one. `confirm` asks before replacing."""
    suggested = _folder() / name
    dialog = QFileDialog(parent, title, str(suggested.parent))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not confirm)
    kinds = {f"{suffix[1:].upper()} (*{suffix})": suffix for suffix in suffixes}
    dialog.setNameFilters(list(kinds))
    dialog.setDefaultSuffix(suffixes[0])
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    dialog.selectFile(suggested.name)
    return _chosen(dialog)


def may_replace(parent: QWidget, paths: list[Path]) -> bool:
    existing = ", ".join(path.name for path in paths if path.exists())
    return not existing or bool(question(parent, f"Already there: {existing}.", "Replace"))


def question(parent: QWidget, text: str, *answers: str) -> str | None:
    """The answer picked, or None for Cancel. The last one is the one that loses something."""
    box = QMessageBox(QMessageBox.Icon.Question, "Restorer", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    roles = [box.ButtonRole.AcceptRole] * (len(answers) - 1) + [box.ButtonRole.DestructiveRole]
    buttons = [box.addButton(answer, role) for answer, role in zip(answers, roles, strict=True)]
    cancel = box.addButton(box.StandardButton.Cancel)
    box.setDefaultButton(buttons[0] if len(answers) > 1 else cancel)
    box.exec()
    box.deleteLater()
    return next(
        (a for a, b in zip(answers, buttons, strict=True) if b is box.clickedButton()), None
    )

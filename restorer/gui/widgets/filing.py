"""Opening, pasting and saving: the questions that they ask, and in what order."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QMimeData
from PyQt6.QtGui import QGuiApplication, QImage
from PyQt6.QtWidgets import QInputDialog, QWidget

from restorer.files import FORMATS
from restorer.gui.state import saving
from restorer.gui.state.document import Contents, Document
from restorer.gui.state.messages import Message, explained
from restorer.gui.state.runs import Run
from restorer.gui.state.session import Session
from restorer.model.arrays import Array

from . import ask
from .chart import Chart
from .images import png_of
from .parts import present


class Filing:
    def __init__(self, parent: QWidget, session: Session) -> None:
        self._parent, self._session = parent, session
        session.part_needed.connect(self._choose_part)

    def when_safe(self, act: Callable[[], object]) -> None:
        """Does what would lose the results, once users have saved them or let them go."""
        history = self._session.history
        unsaved = history.unsaved
        numbers = ", ".join(str(run.number) for run in unsaved)
        facts = ["A restoration is still running."] * bool(history.running)
        facts += [
            f"Runs {numbers} are" if len(unsaved) > 1 else f"Run {numbers} is",
            "not saved.",
        ] * bool(unsaved)
        keep = history.current if history.current in unsaved else unsaved[-1] if unsaved else None
        answers = [f"Save run {keep.number}…", "Discard"] if keep else ["Discard"]
        answer = ask.question(self._parent, " ".join(facts), *answers) if facts else "Discard"
        if answer == "Discard":
            act()
        elif answer is not None:
            # Other runs may still be unsaved.
            self.save(keep, partial(self.when_safe, act))

    def choose(self) -> None:
        if path := ask.file_to_open(self._parent, "Open"):
            self.open(path)

    def open(self, path: Path) -> None:
        """Data, or a recipe. A plugin is code, so it is loaded only from its own dialog."""
        if path.suffix.lower() in (".toml", ".json"):
            self._session.load_recipe(path)
        else:
            self.when_safe(partial(self._session.open_file, path))

    def _choose_part(self, contents: Contents) -> None:
        dialog = QInputDialog(self._parent)
        dialog.setWindowTitle("Open")
        dialog.setLabelText("This file holds several images. Which one?")
        dialog.setComboBoxItems(contents)
        dialog.setOption(QInputDialog.InputDialogOption.UseListViewForComboBoxItems)
        dialog.textValueSelected.connect(lambda name: self._session.open_file(contents[name]))
        dialog.open()

    def open_sample(self, name: str) -> None:
        self.when_safe(partial(self._session.open_sample, name))

    def choose_truth(self) -> None:
        if path := ask.file_to_open(self._parent, "Open the truth, to score runs against"):
            make = partial(present(self._session.document).with_truth, path)
            self.when_safe(partial(self._session.open, make, f"Reading {path.name}…", True))

    def paste(self) -> None:
        content = present(QGuiApplication.clipboard()).mimeData()
        if not (content and (take := self.taking(content))):
            self._session.said.emit(Message("The clipboard holds no picture and no file."))
        else:
            take()

    def taking(self, content: QMimeData) -> Callable[[], None] | None:
        """What would open something dropped or pasted."""
        if files := [url.toLocalFile() for url in content.urls() if url.isLocalFile()]:
            return partial(self.open, Path(files[0]))
        if content.hasImage():
            image = QImage(content.imageData())
            return lambda: self.when_safe(
                partial(self._session.open, lambda: Document.of_pixels(_pixels(image)), "Pasting…")
            )
        text = content.text().strip().strip('"')
        if "\n" not in text and Path(text).is_absolute():
            return partial(self.open, Path(text))
        return None

    def save(self, run: Run | None = None, then: Callable[[], object] = lambda: None) -> None:
        session = self._session
        if (run := run or session.history.current) is None or run.result is None:
            return
        name = Path(saving.suggested_name(run, len(session.history.runs) > 1))
        suffixes = list(dict.fromkeys([name.suffix, *(f".{format}" for format in FORMATS)]))
        if source := run.document.scan.path:
            name = source.with_name(name.name)
        title = "Save the result, its error bars and the report"
        if not (path := ask.file_to_save(self._parent, title, name, suffixes, confirm=False)):
            return
        destination = saving.Destination(run, path)
        try:
            existing = destination.existing()
        except Exception as error:
            session.said.emit(explained(error))
            return
        if ask.may_replace(self._parent, existing):
            session.save(destination, bool(existing), then)

    def save_recipe(self) -> None:
        recipe = self._session.recipe()
        if recipe and (
            path := ask.file_to_save(self._parent, "Save the recipe", "recipe.toml", [".toml"])
        ):
            self._session.write(partial(saving.write_recipe, recipe, path))

    def load_recipe(self) -> None:
        kinds = "Recipes and reports (*.toml *.json)"
        if path := ask.file_to_open(self._parent, "Load a recipe, or a report's", kinds):
            self._session.load_recipe(path)

    def copy_command(self) -> None:
        session = self._session
        if recipe := session.recipe():
            try:
                text = saving.command_for(recipe, present(session.document))
            except Exception as error:
                session.said.emit(explained(error))
                return
            present(QGuiApplication.clipboard()).setText(text)
            session.said.emit(Message(f"Copied: {text}", "note"))

    def export_chart(self, chart: Chart, name: str) -> None:
        suffixes = [".png", ".svg", ".csv"]
        if path := self._export_path(name, suffixes):
            if path.suffix.lower() == ".csv":
                self._session.write(partial(saving.write_traces, chart.traces, path))
            else:
                self._session.write(
                    partial(saving.write_bytes, chart.picture(path.suffix.lower()), path)
                )

    def export_views(self, viewer: QWidget) -> None:
        if path := self._export_path("view", [".png"]):
            image = viewer.grab().toImage()
            self._session.write(lambda: saving.write_bytes(png_of(image), path))

    def _export_path(self, name: str, suffixes: list[str]) -> Path | None:
        stem = saving.stem_for(present(self._session.document))
        path = ask.file_to_save(self._parent, "Export", f"{stem}_{name}.png", suffixes)
        if path and path.suffix.lower() not in suffixes:
            self._session.said.emit(Message(f"This can be exported as {', '.join(suffixes)}."))
            return None
        return path


def _pixels(image: QImage) -> Array:
    """Red, green and blue, at 16 bits where the picture has them."""
    deep = image.depth() > 32 or image.format() == QImage.Format.Format_Grayscale16
    kind = QImage.Format.Format_RGBA64 if deep else QImage.Format.Format_RGBA8888
    image = image.convertToFormat(kind)
    content = present(image.constBits()).asstring(image.sizeInBytes())
    values = np.frombuffer(content, np.uint16 if deep else np.uint8)
    return values.reshape(image.height(), -1, 4)[:, : image.width(), :3].copy()

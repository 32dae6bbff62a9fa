"""The whole state of a window, and what users can do to it."""

import gc
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from PyQt6.QtCore import QObject, pyqtSignal

from restorer.model.arrays import Array
from restorer.model.recipe import Recipe
from restorer.recipes import load_recipe
from restorer.registry import registry

from . import crops
from .choices import Choices
from .document import Contents, Document
from .folders import FolderJob
from .history import History, variant
from .mask import Mask
from .messages import Message, explained
from .presenter import Presenter
from .preview import Preview
from .runs import Run
from .saving import Destination
from .scene import Scene
from .selection import Selection
from .tasks import Latest, Tasks
from .view import Shown, View


class Session(QObject):
    opened = pyqtSignal()
    # With the paths of the images in a file that holds several.
    part_needed = pyqtSignal(object)
    drawn = pyqtSignal()
    blur_changed = pyqtSignal()
    plugins_changed = pyqtSignal()
    # A message, or None when the last no longer applies.
    said = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__()
        self.tasks = Tasks()
        self.choices = Choices()
        self.view = View()
        self.history = History(self.tasks)
        self.preview = Preview(self.choices, self.view, self.tasks)
        self.mask = Mask(self.choices, self.tasks)
        self.selection = Selection(self.tasks)
        self.folder_job = FolderJob(self.tasks)
        self.plugin_failure: Message | None = None
        self.document: Document | None = None
        self.blur: Array | None = None

        self._presenter = Presenter(self.view, self.history, self.preview, self.tasks)
        self._blur_finder = Latest(self.tasks, self._take_blur, lambda _: self._take_blur(None))
        self._openings = 0
        self._blamed = False
        self._position = self.view.look.position

        self.tasks.failed.connect(self.said)
        self.history.failed.connect(self._blame)
        self.history.changed.connect(self._follow_history)
        self.history.advanced.connect(lambda: self._learn(self.history.running))
        self.choices.changed.connect(self._follow_choices)
        self.choices.learned.connect(self._find_blur)
        self.view.changed.connect(self._follow_view)
        self._presenter.drawn.connect(self.drawn)
        self.selection.changed.connect(self._measure)

    @property
    def scene(self) -> Scene:
        return self._presenter.scene

    def warm_up(self) -> None:
        """Loads the compiler while users choose a file."""

        def load() -> None:
            for name in ("restorer.restoration", "restorer.batch"):
                import_module(name)

            # Walking these many objects would stall the window at each full collection.
            gc.freeze()

        self.tasks.start(load)

    def close(self) -> None:
        self.history.clear()
        self.preview.begin(None)
        self.folder_job.stop()
        self.tasks.close()

    def open(
        self, make: Callable[[], Document | Contents], label: str, keep_choices: bool = False
    ) -> None:
        """What is open stays so until the new data are there."""
        self._openings += 1
        opening = self._openings

        def take(made: Document | Contents) -> None:
            if opening == self._openings and isinstance(made, Document):
                self.begin(made, keep_choices)
            elif opening == self._openings:
                self.part_needed.emit(made)

        self.tasks.start(make, take, label=label)

    def open_file(self, path: str | Path) -> None:
        self.open(partial(Document.of_file, path), f"Reading {Path(path).name}…")

    def open_sample(self, name: str) -> None:
        self.open(partial(Document.of_sample, name), "Drawing the sample…")

    def load_recipe(self, path: str | Path) -> None:
        self.tasks.start(partial(load_recipe, path), self.choices.take, label="Reading the recipe…")

    def recipe(self) -> Recipe | None:
        """None, with a message, while the forms hold something that cannot be used."""
        try:
            return self.choices.recipe()
        except (Exception, SystemExit) as error:
            self._blame(explained(error))
            return None

    def restore(self) -> None:
        if self.document and not self.history.running and (recipe := self.recipe()):
            self.said.emit(None)
            self.preview.hide()
            if self.view.tool in ("paint", "erase"):
                self.view.use("move")
            self.history.start(self.document, recipe, self.choices.revision)

    def compare(self, other: Run) -> None:
        """Beside the current run."""
        layout = "wipe" if self.document and self.document.is_signal else "pair"
        self.preview.hide()
        self.view.change(layout=layout, left=Shown("estimate", other), right=Shown("estimate"))

    def compare_with(self, kind: str, name: str) -> None:
        """Runs again with another plugin, beside the current run."""
        if (run := self.history.current) and run.result and not self.history.running:
            self.choices.take(variant(run, kind, name))
            self.restore()
            self.compare(run)

    def go_back(self, run: Run) -> None:
        """Shows a run, and puts its settings in the forms."""
        self.choices.take(run.recipe)
        self.preview.hide()
        run.revision = self.choices.revision
        self.history.show(run)

    def enable_preview(self, enabled: bool) -> None:
        self.preview.enabled = enabled
        if enabled and not self.history.running:
            self.preview.refresh()
        else:
            self.preview.hide()

    def save(self, destination: Destination, overwrite: bool, then: Callable[[], object]) -> None:
        def saved() -> None:
            destination.run.saved = True
            self.history.changed.emit()
            then()

        self.write(partial(destination.write, overwrite), saved)

    def write(
        self, work: Callable[[], tuple[Path, ...]], then: Callable[[], object] = lambda: None
    ) -> None:
        def done(paths: tuple[Path, ...]) -> None:
            names = ", ".join(path.name for path in paths)
            self.said.emit(Message(f"Saved {names} in {paths[0].parent}", "note"))
            then()

        self.tasks.start(work, done, label="Saving…", must_finish=True)

    def begin(self, document: Document, keep_choices: bool = False) -> None:
        self.document = None
        self._presenter.begin(None)
        self.history.clear()
        self.selection.draw([])
        self.view.begin(document)
        self.mask.begin(document)
        self.preview.begin(document)
        self.document, self._position = document, self.view.look.position
        self.said.emit(None)
        self.opened.emit()
        if keep_choices:
            self.choices.changed.emit()
        else:
            self.choices.take(document.recipe or Recipe())
        self._measure()
        self._presenter.begin(document)

    def load_plugin(self, path: Path) -> None:
        self._change_plugins(lambda: registry().add_file(path))

    def reload_plugins(self) -> None:
        self._change_plugins(lambda: registry().reload())

    def _change_plugins(self, work: Callable[[], None]) -> None:
        """Even where `work` fails, it may have changed the registry."""

        def done(failure: Message | None) -> None:
            self.plugin_failure = failure
            self.preview.forget()
            self.plugins_changed.emit()
            self.choices.forget_missing()
            problems = "\n".join(registry().problems)
            self.said.emit(failure or (Message(problems) if problems else None))

        self.tasks.start(work, done, done, label="Loading plugins…")

    def _follow_choices(self) -> None:
        if self._blamed:
            self._blamed = False
            self.said.emit(None)
        if not self.history.running:
            self.preview.refresh()
        self._find_blur()

    def _blame(self, message: Message) -> None:
        """A fault of the choices, whose message goes when they change."""
        self._blamed = True
        self.said.emit(message)

    def _follow_view(self) -> None:
        if self._position != self.view.look.position:
            self._position = self.view.look.position
            self._measure()
            if self.preview.showing:
                self.preview.sketch = None
                self.preview.refresh()

    def _follow_history(self) -> None:
        other = self.view.look.left.run
        if other and (other not in self.history.runs or other is self.history.current):
            self.view.change(left=Shown("data"))
        self._learn(self.history.current)
        self._measure()

    def _learn(self, run: Run | None) -> None:
        if run and run.settled:
            self.choices.learn(run.settled, run.revision)

    def _measure(self) -> None:
        if self.document:
            self.selection.measure(self.document, self.history.current, self.view.look.position)

    def _find_blur(self) -> None:
        try:
            operator = self.choices.used("operator")
        except (Exception, SystemExit):
            # The preview and the run say what is wrong with it.
            operator = None
        document, position = self.document, self.view.look.position
        self._blur_finder.ask(
            lambda: (
                document
                and operator
                and crops.point_spread(operator, crops.grid_at(document, position))
            )
        )

    def _take_blur(self, blur: Array | None) -> None:
        self.blur = blur
        self.blur_changed.emit()

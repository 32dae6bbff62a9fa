"""A restoration of a small crop that follows the controls."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from PyQt6.QtCore import QObject, pyqtSignal

from restorer.api import iterate
from restorer.model.errors import InputError
from restorer.model.recipe import Recipe
from restorer.model.scan import Scan
from restorer.recipes import recipe_toml

from . import crops
from .choices import Choices
from .document import Document
from .frames import Frame, Position, abscissa
from .geometry import Point
from .messages import Message, explained
from .runs import frame_of
from .tasks import Latest, Tasks
from .view import View

# A picture shown sooner would be little more than the data, and would flicker as a slider moves.
_SECONDS_TO_FIRST_PICTURE = 0.06
_SECONDS_BETWEEN_PICTURES = 0.1
# Automatic values are searched for only once the controls have been still for so long.
_SECONDS_OF_REST = 0.2
_SECONDS_OF_A_DRAFT = 2.0
_MOST_STEPS = 2000
_NO_PREVIEW = "This operator needs all the data at once, so there is no preview."


@dataclass(frozen=True)
class Sketch:
    """A picture of the crop: where it lies, and with which state of the controls it was made."""

    frame: Frame
    position: Position
    origin: tuple[int, int]
    revision: int


@dataclass
class _Job:
    document: Document
    recipe: Recipe
    revision: int
    centre: Point
    position: Position
    # What was chosen for earlier recipes at strength 1, by their text. Jobs take turns with it.
    tuned: dict[str, Recipe]
    tell: Callable[["_Job", object], None]
    cancelled: threading.Event = field(default_factory=threading.Event)

    def work(self) -> None:
        from restorer.engine.cache import announcing

        try:
            with announcing(lambda name: self.tell(self, f"Compiling {name}, only this once…")):
                self._preview()
        except BaseException as error:
            self.tell(self, explained(error))

    def _preview(self) -> None:
        document, position = self.document, self.position
        box = crops.box_around(document, self.centre, position, crops.PREVIEW_SIDES)
        piece, recipe = crops.cropped(document, self.recipe, box, position)
        grid = crops.grid_at(document, position)
        operator = None if crops.is_whole(document, box) else recipe.operator
        if operator is not None and not crops.works_on_pieces(operator, piece, grid):
            raise InputError(_NO_PREVIEW)
        try:
            self._follow(piece, recipe, box)
        except InputError:
            if grid.channel_count == 1:
                raise
            # The operator may have a setting for each channel.
            self._show(*crops.cropped(document, self.recipe, box, position, True), box, position.c)
        self.tell(self, "")

    def _follow(self, piece: Scan, recipe: Recipe, box: crops.Box) -> None:
        plain = recipe.replace(strength=None)
        key = f"{self.position.c}\n{recipe_toml(plain)}"
        if key not in self.tuned:
            # The crop alone may lack what tuning needs, such as stars to measure.
            with suppress(InputError):
                self._show(piece, self._borrowed(recipe), box, briefly=True)
            self.tell(self, "Choosing the settings…")
            if self.cancelled.wait(_SECONDS_OF_REST) or not self._tune(key):
                return
        tuned = self.tuned[key] = self.tuned.pop(key)
        self.tell(self, tuned.replace(weight=(tuned.weight or 0) * (recipe.strength or 1)))
        self.tell(self, "")
        self._show(piece, tuned.replace(strength=recipe.strength), box)

    def _borrowed(self, recipe: Recipe) -> Recipe:
        """With the automatic values last found for the same prior, which need no search."""
        for tuned in reversed(self.tuned.values()):
            alike = recipe.preset in (None, tuned.preset) and all(
                given is None or (found is not None and given.name == found.name)
                for given, found in (
                    (recipe.noise, tuned.noise),
                    (recipe.analysis, tuned.analysis),
                    (recipe.penalty, tuned.penalty),
                )
            )
            if alike:
                filled = {
                    kind: found if given is None else given.replace(**_gaps(given, found))
                    for kind in ("noise", "analysis", "penalty")
                    for given, found in [(getattr(recipe, kind), getattr(tuned, kind))]
                }
                return recipe.replace(**filled).over(Recipe(tuned.preset, weight=tuned.weight))
        return recipe

    def _tune(self, key: str) -> bool:
        box = crops.box_around(self.document, self.centre, self.position, crops.TUNING_SIDES)
        scan, recipe = crops.cropped(self.document, self.recipe, box, self.position)
        for snapshot in iterate(scan, recipe=recipe.replace(strength=None)):
            if snapshot.phase != "tuning":
                self.tuned[key] = snapshot.recipe
                break
            if self.cancelled.is_set():
                break
        return not self.cancelled.is_set()

    def _show(
        self, piece: Scan, recipe: Recipe, box: crops.Box, part: int = 0, briefly: bool = False
    ) -> None:
        place = Position(z=self.position.z - box.get("Z", slice(0, 0)).start, c=part)
        origin = box["X"].start, box.get("Y", slice(0, 0)).start
        recipe = recipe.replace(steps=recipe.steps and min(recipe.steps, _MOST_STEPS), tile=None)
        began = time.perf_counter()
        due, shown = began + _SECONDS_TO_FIRST_PICTURE, False
        for snapshot in iterate(piece, recipe=recipe):
            now = time.perf_counter()
            if self.cancelled.is_set() and (shown or now > began + _SECONDS_OF_REST):
                return
            if snapshot.part != part or not snapshot.pictured:
                continue
            last = snapshot.progress >= (part + 1) / snapshot.parts
            if last or (now >= due and snapshot.phase != "burn-in") or (now >= due and not shown):
                self.tell(self, Sketch(frame_of(snapshot, piece), place, origin, self.revision))
                due, shown = now + _SECONDS_BETWEEN_PICTURES, True
                enough = snapshot.step or now > began + _SECONDS_OF_A_DRAFT
                if (briefly and enough) or last or self.cancelled.is_set():
                    return


def _gaps(given: object, found: object) -> dict[str, object]:
    return {key: getattr(found, key) for key, value in vars(given).items() if value is None}


class Preview(QObject):
    """It shows after each change of the controls, and gives way to a full run."""

    changed = pyqtSignal()
    _told = pyqtSignal(object, object)

    def __init__(self, choices: Choices, view: View, tasks: Tasks) -> None:
        super().__init__()
        self._choices, self._view = choices, view
        self._worker = Latest(tasks, lambda outcome: None)
        self._document: Document | None = None
        self._job: _Job | None = None
        self._tuned: dict[str, Recipe] = {}
        self.enabled = True
        self.showing = False
        self.centre: Point = 0, 0
        self.sketch: Sketch | None = None
        self.status = Message("", "note")
        self._told.connect(self._hear)

    @property
    def busy(self) -> bool:
        return self._worker.busy

    @property
    def box(self) -> tuple[int, int, int, int] | None:
        """Left, top, width and height, in the data's pixels."""
        if not self.showing or "Y" not in (box := self._crop()):
            return None
        x, y = box["X"], box["Y"]
        return x.start, y.start, x.stop - x.start, y.stop - y.start

    def begin(self, document: Document | None) -> None:
        self.hide()
        self._document, self._tuned = document, {}
        if document is not None:
            self.centre = document.lengths["X"] / 2, document.lengths.get("Y", 0) / 2

    def forget(self) -> None:
        """After plugins were reloaded."""
        self._tuned = {}

    def move(self, centre: Point) -> None:
        before, self.centre = self._crop(), centre
        if self.showing and self._crop() != before:
            self.refresh()

    def move_to_x(self, x: float) -> None:
        """Along a signal, in the units of its x."""
        if self._document is not None and self._document.is_signal:
            places = abscissa(self._document.scan, self._document.lengths["X"])
            self.move((int(abs(places - x).argmin()), 0))

    def hide(self) -> None:
        self._cancel()
        self._worker.withdraw()
        self._job, self.showing, self.sketch, self.status = None, False, None, Message("", "note")
        self.changed.emit()

    def refresh(self) -> None:
        if not self.enabled or self._document is None:
            return
        self._cancel()
        try:
            recipe = self._choices.recipe()
        except (Exception, SystemExit) as error:
            self._fail(explained(error))
            return
        job = self._job = _Job(
            self._document,
            recipe,
            self._choices.revision,
            self.centre,
            self._view.look.position,
            self._tuned,
            self._told.emit,
        )
        self.showing = True
        if self.status.level == "error":
            self.status = Message("", "note")
        self._worker.ask(job.work)
        self.changed.emit()

    def _crop(self) -> crops.Box:
        if self._document is None:
            return {}
        position = self._view.look.position
        return crops.box_around(self._document, self.centre, position, crops.PREVIEW_SIDES)

    def _cancel(self) -> None:
        if self._job is not None:
            self._job.cancelled.set()

    def _fail(self, message: Message) -> None:
        self.hide()
        self.status = replace(message, level="error")
        self.changed.emit()

    def _hear(self, job: _Job, news: object) -> None:
        if self._job is None or job.document is not self._document:
            return
        # While a slider moves, pictures of the jobs just cancelled are the newest that there are.
        if isinstance(news, Sketch) and job.position == self._job.position:
            self.sketch = news
        elif job is not self._job:
            return
        elif isinstance(news, Recipe):
            self._choices.learn(news, job.revision)
        elif isinstance(news, Message):
            self._fail(news)
        else:
            self.status = Message(str(news), "note")
        self.changed.emit()

"""How the data are being looked at."""

import contextlib
import math
from dataclasses import dataclass, replace
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from .document import Document
from .frames import Position
from .geometry import Point
from .runs import Run
from .tones import Tone, group_of

LAYOUTS = {"single": "One view", "wipe": "Wipe", "pair": "Side by side", "all": "All views"}
_ZOOMS = 1 / 256, 128


@dataclass(frozen=True)
class Shown:
    """A layer of the data or of a run: the current one, unless another is named."""

    layer: str
    run: Run | None = None


@dataclass(frozen=True)
class Look:
    """All that decides which pictures and curves are needed."""

    tones: dict[str, Tone]
    layout: str = "wipe"
    left: Shown = Shown("data")
    right: Shown = Shown("estimate")
    position: Position = Position()  # noqa: RUF009
    # Whose histogram and levels are being edited.
    group: str = "picture"
    # The ends of the profile, in the data's pixels.
    line: tuple[Point, Point] = ((0, 0), (1, 0))


class View(QObject):
    changed = pyqtSignal()
    # The same pictures have to be drawn again.
    moved = pyqtSignal()
    tool_changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.look = Look(_tones(Tone()))
        self.tool = "move"
        self.wipe = 0.5
        # −1 where the first row is at the bottom, as astronomers have it.
        self.down = 1
        self.line_shown = True
        # The point in the middle of every view, and screen pixels for each of the data's.
        # None fits the whole picture.
        self.camera: tuple[Point, float] | None = None

    def begin(self, document: Document) -> None:
        width, height = document.lengths["X"], document.lengths.get("Y", 1)
        row = height * 5 // 8 + 0.5
        self.camera, self.down = None, -1 if document.scan.format == "fits" else 1
        self.use("move")
        self.look = Look(
            _tones(document.tone),
            self.look.layout,
            position=Position(z=document.lengths.get("Z", 0) // 2, c=int(document.is_colour)),
            line=((width // 8 + 0.5, row), (width - width // 8 - 0.5, row)),
        )

    def change(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self.changed.emit()

    def show_right(self, shown: Shown) -> None:
        """The levels being edited follow."""
        self.change(right=shown, group=group_of(shown.layer))

    def go_to(self, axis: str, index: int) -> None:
        self.change(position=replace(self.look.position, **{axis.lower(): index}))

    def retone(self, **changes: Any) -> None:
        group, tones = self.look.group, self.look.tones
        self.change(tones=tones | {group: replace(tones[group], **changes)})

    def set_level(self, end: int, value: float | str, levels: tuple[float, float]) -> None:
        """The lower (0) or upper (1) of `levels`. What is no number or out of order is ignored."""
        with contextlib.suppress(ValueError):
            low, high = (levels[0], float(value)) if end else (float(value), levels[1])
            if -math.inf < low < high < math.inf:
                self.retone(levels=(low, high))

    def use(self, tool: str) -> None:
        self.tool = tool
        self.tool_changed.emit()

    def set_wipe(self, share: float) -> None:
        self.wipe = min(max(share, 0.0), 1.0)
        self.moved.emit()

    def show_line(self, shown: bool) -> None:
        self.line_shown = shown
        self.moved.emit()

    def fit(self) -> None:
        self.camera = None
        self.moved.emit()

    def aim(self, centre: Point, zoom: float) -> None:
        self.camera = centre, min(max(zoom, _ZOOMS[0]), _ZOOMS[1])
        self.moved.emit()

    def camera_for(self, extent: Point, size: Point) -> tuple[Point, float]:
        """For a picture of `extent` in a view of `size`, which it cannot be moved out of."""
        if self.camera is None:
            zoom = min((room - 12) / length for room, length in zip(size, extent, strict=True))
            return (extent[0] / 2, extent[1] / 2), max(zoom, 1e-6)
        (x, y), zoom = self.camera
        return (min(max(x, 0), extent[0]), min(max(y, 0), extent[1])), zoom

    def zoom_about(self, point: Point, factor: float, extent: Point, size: Point) -> None:
        (x, y), zoom = self.camera_for(extent, size)
        factor = min(max(zoom * factor, _ZOOMS[0]), _ZOOMS[1]) / zoom
        centre = point[0] + (x - point[0]) / factor, point[1] + (y - point[1]) / factor
        self.aim(centre, zoom * factor)


def _tones(picture: Tone) -> dict[str, Tone]:
    return {"picture": picture, "std": Tone("inferno"), "residual": Tone("blue–red")}

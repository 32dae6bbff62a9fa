"""Everything that one drawing of the views needs, put together off the GUI thread."""

import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from .document import Document
from .figures import figure
from .frames import LAYERS, Frame, Plane, Trace
from .preview import Sketch
from .runs import Run
from .tones import Histogram, Tone, automatic_levels, group_of
from .view import Look, Shown

_OF_DATA = ("data", "truth")
_MOST_PROFILE_POINTS = 8000


@dataclass(frozen=True, eq=False)
class Item:
    title: str
    layer: str
    frame: Frame | None
    content: Plane | Trace | None
    # Whether it belongs to a run other than the current one.
    other: bool = False
    # Why there is no content.
    absence: str = ""


@dataclass(frozen=True, eq=False)
class Scene:
    """A pane with two items wipes between pictures, or overlays signals."""

    document: Document | None = None
    panes: list[list[Item]] = field(default_factory=list)
    tones: dict[str, Tone] = field(default_factory=dict)
    histogram: Histogram | None = None
    profile: list[Trace] = field(default_factory=list)
    # The data, the current run and the truth, shown or not.
    readable: dict[str, Plane | Trace] = field(default_factory=dict)
    preview: Plane | Trace | None = None
    preview_pane: int = 0
    # What it was made from, and how long that took.
    sketch: Sketch | None = None
    seconds: float = 0.0

    @property
    def has_pictures(self) -> bool:
        return any(isinstance(content, Plane) for content in self.readable.values())

    def reading(self, x: float, y: float) -> str:
        """The values at a point, in the data's units."""
        if self.document is None:
            return ""
        unit = f" {self.document.scan.unit}" if self.document.scan.unit else ""
        facts, place = [], ""
        for layer, content in self.readable.items():
            if isinstance(content, Trace):
                at = content.index(x)
                error = None if content.std is None else float(content.std[at])
                text = figure(float(content.y[at]), error)
                place = place or f"x {content.x[at]:.6g}"
            elif layer != "std" and 0 <= x < content.extent[0] and 0 <= y < content.extent[1]:
                values, std = content.at(x, y), self.readable.get("std")
                bars = (
                    std.at(x, y) if layer == "estimate" and isinstance(std, Plane) else 0 * values
                )
                text = ", ".join(map(figure, values, bars))
                place = f"x {int(x)}, y {int(y)}"
            else:
                continue
            if layer != "std":
                facts.append(f"{LAYERS[layer].lower()} {text}{unit * (text != 'missing')}")
        return "     ".join([place, *facts]) if facts else ""


def compose(
    document: Document,
    look: Look,
    current: Run | None,
    frames: dict[Run, Frame | None],
    sketch: Sketch | None,
    recent: Scene | None = None,
) -> Scene:
    """`frames` holds each run's newest, so that all panes show the same moment.

    A `recent` scene lends its levels, profile and read-out, which cost more than the pictures.
    """
    began = time.thread_time()

    def item(shown: Shown) -> Item:
        run = shown.run or current
        frame = document.frame if shown.layer in _OF_DATA else frames.get(run) if run else None
        content = frame.cut(shown.layer, look.position) if frame else None
        title, absence = LAYERS[shown.layer], ""
        if run and shown.layer not in _OF_DATA:
            chain = getattr(run.settled and run.settled.sampler, "stochastic", True)
            if shown.layer == "estimate" and run.result is None:
                sampling = run.snapshot and run.snapshot.phase == "sampling"
                title = "Running mean" if sampling else "Restoring…"
            if look.left.run and shown.layer == "estimate":
                title = run.label
            absence = "Not there yet" if run.result is None else "No longer kept for this run"
            if shown.layer == "std" and not chain:
                absence = "A minimiser has no error bars"
            elif shown.layer == "std" and run.stopped:
                absence = "Stopped before there were error bars"
        other = run is not current and shown.layer not in _OF_DATA
        if isinstance(content, Trace):
            content = replace(content, name=title, role="other" if other else content.role)
        return Item(title, shown.layer, frame, content, other, absence)

    panes = [
        list(map(item, pane))
        for pane in _arrangement(document, look, frames.get(current) if current else None)
    ]
    if len(panes[0]) == 2 and len({type(part.content) for part in panes[0]}) == 2:
        panes = [[part] for part in panes[0]]
    basics = [item(Shown(layer)) for layer in ("data", "estimate", "truth")]
    readable = {part.layer: part.content for part in basics if part.content is not None}
    if (
        not recent
        and basics[1].frame
        and (std := basics[1].frame.cut("std", look.position)) is not None
    ):
        readable["std"] = std

    shown = [part for pane in panes for part in pane]
    extra = [part for part in shown if part.other or part.layer == "iterate"]
    restored = [n for n, pane in enumerate(panes) if pane[-1].layer == "estimate"]
    preview = _placed(sketch) if sketch else None
    previewed = Item("Preview", "preview", sketch.frame if sketch else None, preview)
    tones, histogram = (
        (recent.tones, recent.histogram) if recent else _tones(look, [basics[0], *shown])
    )
    for content in (part.content for part in (*shown, previewed)):
        if isinstance(content, Plane):
            _ = content.pyramid
    return Scene(
        document,
        panes,
        tones,
        histogram,
        recent.profile
        if recent
        else _profile([basics[0], basics[2], *extra, basics[1], previewed], look),
        recent.readable if recent else readable,
        preview,
        restored[-1] if restored else 0,
        sketch,
        time.thread_time() - began,
    )


def _arrangement(document: Document, look: Look, frame: Frame | None) -> list[list[Shown]]:
    def exists(shown: Shown) -> bool:
        if shown.layer in _OF_DATA:
            return shown.layer == "data" or document.truth is not None
        return shown.run is not None or frame is not None

    wanted = {"single": [look.right], "all": list(map(Shown, LAYERS))}
    there = list(filter(exists, wanted.get(look.layout, [look.left, look.right]))) or [
        Shown("data")
    ]
    return [there] if look.layout == "wipe" else [[shown] for shown in there]


def _tones(look: Look, items: list[Item]) -> tuple[dict[str, Tone], Histogram | None]:
    tones, histogram = {}, None
    for group, tone in look.tones.items():
        members = [i for i in items if group_of(i.layer) == group and isinstance(i.content, Plane)]
        samples = [i.frame.sample(i.layer, look.position.c) for i in members if i.frame]
        automatic = automatic_levels(group, samples, tone.stretch)
        tones[group] = replace(tone, levels=tone.levels or automatic)
        if group == look.group and samples:
            histogram = Histogram.of(samples[-1], automatic)
    return tones, histogram


def _profile(items: list[Item], look: Look) -> list[Trace]:
    start, end = look.line
    length = math.dist(start, end)
    traces = []
    for item in items:
        if not isinstance(plane := item.content, Plane) or item.frame is None:
            continue
        share = np.linspace(0, 1, min(round(length / plane.scale), _MOST_PROFILE_POINTS) + 1)
        x, y = (a + share * (b - a) for a, b in zip(start, end, strict=True))
        channel = look.position.c if plane.values.ndim == 3 else 0
        banded = item.layer == "estimate" and not item.other
        std = item.frame.cut("std", look.position) if banded else None
        if np.isnan(values := plane.at(x, y)[:, channel]).all():
            continue
        traces.append(
            Trace(
                _short(item.title),
                "other" if item.other else item.layer,
                share * length,
                values,
                std.at(x, y)[:, channel] if isinstance(std, Plane) else None,
            )
        )
    return traces


def _short(title: str) -> str:
    number, dot, _ = title.partition(" · ")
    return f"Run {number}" if dot else title


def _placed(sketch: Sketch) -> Plane | Trace | None:
    content = sketch.frame.cut("estimate", sketch.position)
    if isinstance(content, Plane):
        return replace(content, origin=sketch.origin)
    return content and replace(content, name="Preview", role="preview")

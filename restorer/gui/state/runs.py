"""One restoration on a worker thread, with a one-slot mailbox for its newest snapshot."""

import math
import threading
import time
from dataclasses import replace

import numpy as np

from restorer.api import iterate
from restorer.model.arrays import Array
from restorer.model.recipe import Recipe
from restorer.model.result import Result, Snapshot
from restorer.model.scan import Scan

from .document import Document
from .figures import duration
from .frames import Frame, Trace
from .wording import PHASES, recipe_label

# Scoring against the truth may take at most a share this small of the time.
_WORK_FOR_EACH_SCORE = 30
CURVES = ("energy", "change", "error", "psnr")


def frame_of(snapshot: Snapshot, scan: Scan) -> Frame:
    # A trial of the tuning comes without its own residual.
    absent = "residual" if snapshot.phase == "tuning" else None
    return Frame(scan, lambda layer: None if layer == absent else getattr(snapshot, layer, None))


class Run:
    """`work` runs on the worker. The GUI thread only reads attributes, each replaced whole."""

    def __init__(self, number: int, document: Document, recipe: Recipe, revision: int) -> None:
        self.number, self.document, self.recipe, self.revision = number, document, recipe, revision
        # With the automatic choices filled in, once they are made.
        self.settled: Recipe | None = None
        self.snapshot: Snapshot | None = None
        self.frame: Frame | None = None
        self.result: Result | None = None
        self.compiling: str | None = None
        self.seconds = 0.0
        self.stopped = self.saved = False
        # Whether a pause has taken effect.
        self.resting = False
        self._going = threading.Event()
        self._going.set()
        self._points: list[tuple[float, ...]] = []
        self._next_score = 0.0
        # The time and the progress from which the pace is judged.
        self._pace_from = (0.0, 0.0)

    @property
    def label(self) -> str:
        return f"{self.number} · {recipe_label(self.settled or self.recipe)}"

    @property
    def has_draws(self) -> bool:
        return self.snapshot is not None

    @property
    def paused(self) -> bool:
        return not self._going.is_set()

    def pause(self, paused: bool) -> None:
        (self._going.clear if paused and not self.stopped else self._going.set)()

    def stop(self) -> None:
        self.stopped = True
        self._going.set()

    def work(self) -> Result | None:
        """None if it was stopped before there was anything to keep."""
        from restorer.engine.cache import announcing

        scan, mark = self.document.scan, time.perf_counter()
        with announcing(lambda name: setattr(self, "compiling", name)):
            truth = self.document.truth
            for snapshot in iterate(scan, recipe=self.recipe, truth=truth, keep_draws=True):
                self.seconds += time.perf_counter() - mark
                mark = time.perf_counter()
                self._note(snapshot)
                if snapshot.phase != "done" and self.paused:
                    self.resting = True
                    self._going.wait()
                    self.resting = False
                    mark = time.perf_counter()
                if self.stopped:
                    break
        if self.settled is None or self.snapshot is None:
            return None
        self.stopped = self.snapshot.phase != "done"
        return self.snapshot.result()

    def lighten(self) -> None:
        """Lets go of all but the estimate and its error bars."""
        if self.result is not None and self.snapshot is not None:
            result = self.result = replace(self.result, _measure=None)
            self.frame = Frame(self.document.scan, lambda layer: getattr(result, layer, None))
            self.snapshot = None

    @property
    def status(self) -> str:
        """While it runs."""
        if self.stopped:
            return "Stopping…"
        if self.compiling:
            return f"Compiling {self.compiling}. This is needed only once…"
        if (snapshot := self.snapshot) is None:
            return "Starting…"
        facts = [PHASES.get(snapshot.phase, snapshot.phase)]
        if self.paused:
            facts = ["Paused" if self.resting else "Pausing"]
        if snapshot.parts > 1:
            facts.append(f"part {snapshot.part + 1} of {snapshot.parts}")
        if snapshot.step:
            facts.append(f"step {snapshot.step:,}")
        began, done = self._pace_from
        if snapshot.progress > done and self.seconds > began + 0.3:
            left = (self.seconds - began) * (1 - snapshot.progress) / (snapshot.progress - done)
            facts.append(f"about {duration(left)} left")
        return " · ".join(facts)

    @property
    def facts(self) -> str:
        """For the history."""
        if self.result is None:
            return "running…"
        report = self.result.report
        facts = [f"{report['psnr']:.2f} dB"] if "psnr" in report else []
        if self.recipe.strength not in (None, 1):
            facts.append(f"strength {self.recipe.strength:.2g}")
        facts.append(duration(self.seconds))
        if self.saved:
            facts.append("saved")
        if not report["converged"]:
            facts.append("stopped" if self.stopped else "not converged")
        return " · ".join(facts)

    def curve(self, name: str, role: str) -> Trace:
        """Against seconds, which run on through the descent, the chain and later parts."""
        points: Array = np.array(self._points[:], float).reshape(-1, 1 + len(CURVES))
        values = points[:, 1 + CURVES.index(name)]
        known = np.isfinite(values) & (values > 0 if name == "change" else True)
        return Trace(f"Run {self.number}", role, points[known, 0], values[known])

    def _note(self, snapshot: Snapshot) -> None:
        last, self.compiling = self.snapshot, None
        if snapshot.parts == 1 and (last is None or last.phase != snapshot.phase):
            self._pace_from = self.seconds, snapshot.progress
        if snapshot.pictured:
            self.frame = frame_of(snapshot, self.document.scan)
        if snapshot.phase != "tuning":
            if (
                self.settled is None
                or last is None
                or last.part != snapshot.part
                or last.phase == "tuning"
            ):
                self.settled = snapshot.recipe
            self._plot(snapshot)
        self.snapshot = snapshot

    def _plot(self, snapshot: Snapshot) -> None:
        scores: tuple[float | None, float | None] = None, None
        began = time.thread_time()
        if self.seconds >= self._next_score or snapshot.phase == "done":
            scores = snapshot.error, snapshot.psnr
            self._next_score = self.seconds + (time.thread_time() - began) * _WORK_FOR_EACH_SCORE
        point = self.seconds, snapshot.energy, snapshot.change, *scores
        self._points.append(tuple(math.nan if value is None else value for value in point))

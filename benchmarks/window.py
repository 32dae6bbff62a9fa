"""How quick the window is. Needs a screen: xvfb-run -s "-screen 0 1366x768x24" python ..."""

import os
import subprocess
import sys
import tempfile
import time
from statistics import median

import numpy as np
from common import print_table
from PyQt6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PyQt6.QtTest import QTest

import restorer
from restorer import api, samples
from restorer.gui.launching import shown_window
from restorer.gui.state.document import Document
from restorer.recipes import recipe_from

BLUR = "gaussian-blur:sigma=1.6"
STEPS, ROUNDS = 1500, 3
OURS = "import restorer.cli, restorer.gui.launching as l; w = l.shown_window()"
BARE = "import pyqtgraph as pg; pg.mkQApp(); w = pg.PlotWidget(); w.show()"
PAINTED = (
    "import os; from PyQt6.QtTest import QTest; "
    "QTest.qWaitForWindowExposed(w); w.repaint(); os._exit(0)"
)


def until(condition, every=2):
    loop, timer = QEventLoop(), QTimer()
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start(every)
    QTimer.singleShot(120_000, loop.quit)
    loop.exec()
    timer.stop()
    if not condition():
        raise TimeoutError


def wait(seconds):
    end = time.perf_counter() + seconds
    until(lambda: time.perf_counter() > end, 20)


def picture(side):
    clean = np.tile(samples.sample("lighthouse").truth, (3, 3))[:side, :side]
    return restorer.simulate(clean, BLUR, "gaussian:sigma=4").data.astype(np.float32)


def start_up():
    def seconds(code):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", f"{code}; {PAINTED}"], check=True)
        return time.perf_counter() - began

    ours, bare = (
        min(times)
        for times in zip(*((seconds(OURS), seconds(BARE)) for _ in range(4)), strict=True)
    )
    yield "Start to first paint", f"{ours:.2f} s", f"{ours / bare:.1f}× an empty pyqtgraph window"


def preview(window):
    session, simple = window.session, window.controls.simple
    document = Document("", restorer.load(picture(512)))

    def latency(change):
        before, shown = session.scene.sketch, []

        def note():
            if session.scene.sketch not in (None, before):
                shown.append(time.perf_counter())

        canvas = window.viewer.panes[0]
        canvas.painted.connect(note)
        began = time.perf_counter()
        change()
        until(lambda: shown)
        canvas.painted.disconnect(note)
        session.preview.hide()
        until(lambda: session.tasks.idle)
        return shown[0] - began

    for preset in ("piecewise", "photo"):
        session.begin(document)
        session.choices.take(recipe_from({"operator": BLUR, "preset": preset}))
        until(lambda: session.tasks.idle)
        width = simple.form.fields["sigma"].slider
        changes = {
            "strength": lambda: simple.strength.setValue(simple.strength.value() + 2),
            "blur's width": lambda width=width: width.setValue(width.value() + 1),
            "prior": lambda: (session.preview.forget(), session.preview.refresh()),
        }
        for name, change in changes.items():
            times = [1000 * latency(change) for _ in range(7)]
            yield (
                f"256² preview, `{preset}`, new {name}",
                f"{median(times):.0f} ms",
                f"longest {max(times):.0f} ms",
            )


def chain_seconds(marks):
    """From the first snapshot of the chain to the last."""
    times = [at for at, phase in marks if phase in ("burn-in", "sampling", "done")]
    return times[-1] - times[0]


def alone(data, recipe):
    run = api.snapshots(data, {"recipe": recipe}, watch=False)
    return chain_seconds([(time.perf_counter(), snapshot.phase) for snapshot in run])


def watched(window, recipe):
    """The chain's seconds, new pictures a second, and the longest hold of the event loop."""
    session, frames, beats, last = window.session, [], [], None
    session.choices.take(recipe)
    canvas, heart = window.viewer.panes[0], QTimer()
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start(10)
    window.controls.simple.restore.click()
    run = session.history.running

    def note():
        nonlocal last
        if run.snapshot and canvas.items[-1].frame is not last:
            last = canvas.items[-1].frame
            frames.append((run.seconds, run.snapshot.phase))

    canvas.painted.connect(note)
    until(lambda: run.result and session.tasks.idle, 20)
    wait(0.1)
    canvas.painted.disconnect(note)
    session.history.clear()
    seconds = chain_seconds(frames)
    drawn = sum(phase in ("burn-in", "sampling") for _, phase in frames)
    return seconds, drawn / seconds, np.diff(beats).max()


def live_run(window):
    session, data = window.session, picture(1024)
    session.enable_preview(False)
    session.begin(Document("", restorer.load(data)))
    until(lambda: session.tasks.idle)
    run = restorer.iterate(data, operator=BLUR, preset="piecewise")
    recipe = next(s for s in run if s.phase != "tuning").recipe.replace(steps=STEPS)
    del run
    rounds = [(alone(data, recipe), *watched(window, recipe)) for _ in range(ROUNDS)]
    bare, seen, frames, held = zip(*rounds, strict=True)
    yield "1024² run, new pictures a second", f"{median(frames):.1f}", ""
    slowing = f"{min(seen) / min(bare) - 1:.0%}"
    yield "1024² run, the chain takes longer by", slowing, f"than {min(bare):.1f} s with no window"
    yield "1024² run, longest hold of the event loop", f"{1000 * max(held):.0f} ms", ""


def panning(window):
    session = window.session
    session.enable_preview(False)
    tile = samples.sample("balloons").scan.data.clip(0, 255).astype(np.uint8)
    session.begin(Document("", restorer.load(np.tile(tile, (13, 19, 1))[:4000, :6000], -1)))
    until(lambda: session.tasks.idle)
    canvas, times = window.viewer.panes[0], []
    for zoom in (0.12, 0.36, 0.72, 1, 4):
        session.view.aim((3000, 2000), zoom)
        QTest.mousePress(canvas, Qt.MouseButton.RightButton, pos=QPoint(10, 10))
        for step in range(40):
            began = time.perf_counter()
            QTest.mouseMove(canvas, QPoint(10 + 15 * step, 10 + 9 * step))
            canvas.repaint()
            times.append(1000 * (time.perf_counter() - began))
        QTest.mouseRelease(canvas, Qt.MouseButton.RightButton)
    yield (
        "Panning 24 megapixels of colour, a frame",
        f"{median(times):.1f} ms",
        f"longest {max(times):.0f} ms",
    )


def main():
    parts = sys.argv[1:] or ["start_up", "preview", "live_run", "panning"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CONFIG_HOME"] = folder
        rows = list(start_up()) if "start_up" in parts else []
        window = shown_window()
        wait(0.2)
        until(lambda: window.session.tasks.idle)
        for part in (preview, live_run, panning):
            rows += part(window) if part.__name__ in parts else []
        size = window.size()
        print_table([f"Window of {size.width()}×{size.height()}", "Measured", ""], rows)
        window.close()


if __name__ == "__main__":
    main()

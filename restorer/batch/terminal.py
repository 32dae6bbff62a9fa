"""Shows a batch in the terminal."""

import io
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Generator
from concurrent.futures import Future, wait
from contextlib import closing, nullcontext
from pathlib import Path

from tqdm import tqdm

from restorer.batch.progress import Outcome, Progress
from restorer.engine.cache import announcing

# Ctrl-C waits this long for a pause, at which the work can be saved.
_SECONDS_TO_STOP = 0.5


def follow(batch: Generator[Progress, None, None], output: Path) -> bool:
    """Runs the batch to its end. Returns whether every input has its result."""
    counts: Counter[str] = Counter()
    stop, ended = threading.Event(), Future[None]()
    # A log file gets a line now and then, and a terminal one line that changes.
    live = sys.stderr.isatty()
    bar = tqdm(
        total=1000,
        bar_format="{percentage:3.0f}% |{bar:20}| {elapsed} {desc}",
        file=sys.stderr if live else _Lines(),
        mininterval=0.1 if live else 10.0,
        miniters=0,
        leave=False,
    )

    def compiling(what: str) -> None:
        text = "compiling, which is needed only once"
        bar.set_description_str(text, refresh=live or not counts["compiled"])
        counts["compiled"] += 1

    def work() -> None:
        try:
            with closing(batch), announcing(compiling):
                for progress in batch:
                    count = f"{progress.finished}/{progress.total} files, " * (progress.total > 1)
                    bar.set_description_str(_printable(count + progress.activity), refresh=False)
                    bar.update(max(int(1000 * progress.fraction) - bar.n, 0))
                    if outcome := progress.outcome:
                        counts[outcome.status] += 1
                        counts["not converged"] += outcome.report.get("converged") is False
                        with tqdm.external_write_mode() if live else nullcontext():
                            _tell(outcome)
                    if stop.is_set():
                        break
        except BaseException as error:
            ended.set_exception(error)
        else:
            ended.set_result(None)

    # On a thread of its own, so that Ctrl-C is heard during a long call and never tears a step.
    try:
        with bar:
            threading.Thread(target=work, daemon=True).start()
            while not wait([ended], 0.2).done:
                pass
    except KeyboardInterrupt:
        stop.set()
        print("Stopped. Run the same command again to go on.", file=sys.stderr, flush=True)
        if not wait([ended], _SECONDS_TO_STOP).done:
            # Files appear whole or not at all, so this is as safe as a kill.
            os._exit(128 + signal.SIGINT)
        raise
    ended.result()
    kinds = ("done", "skipped", "failed", "not converged")
    tally = ", ".join(f"{counts[kind]} {kind}" for kind in kinds if counts[kind])
    print(_printable(f"{tally}. Results are in {output}" if _any_result(counts) else f"{tally}."))
    return not counts["failed"]


class _Lines(io.StringIO):
    """Turns the bar's redrawing into whole lines."""

    def write(self, text: str) -> int:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)
        return len(text)


def _any_result(counts: Counter[str]) -> bool:
    return counts["done"] + counts["skipped"] > 0


def _tell(outcome: Outcome) -> None:
    report = outcome.report
    if outcome.status == "failed":
        print(_printable(f"error: {outcome.error}"), file=sys.stderr)
        return
    if outcome.status == "skipped":
        figures = "skipped, already done"
    else:
        named = {"noise": report["noise_sigma"], "weight": report["weight"]}
        figures = "".join(f"{name} {n:.3g}, " for name, n in named.items() if n is not None)
        figures += f"{report['steps']} steps, {report['seconds']:.1f} s"
        if "psnr" in report:
            figures += f", PSNR {report['psnr']:.2f} dB"
    print(_printable(f"{outcome.source} -> {outcome.files[0]} ({figures})"), flush=True)
    warnings = [] if report["converged"] else [("warning", report["verdict"])]
    for kind, text in warnings + [("note", remark) for remark in report["remarks"]]:
        print(_printable(f"{kind}: {outcome.source}: {text}"), file=sys.stderr)


def _printable(text: str) -> str:
    """A file's name may hold terminal codes, or letters that the console cannot show."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)

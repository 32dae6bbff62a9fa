"""Shows a batch in the terminal."""

import sys
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from restorer.batch.progress import Outcome, Progress
from restorer.engine.cache import announcing


def follow(batch: Generator[Progress, None, None], output: Path) -> bool:
    """Runs the batch to its end. Returns whether every input has its result."""
    counts: Counter[str] = Counter()
    bar = tqdm(
        total=1.0,
        bar_format="{percentage:3.0f}% |{bar:20}| {elapsed} {desc}",
        # A log file gets a line now and then.
        mininterval=0.1 if sys.stderr.isatty() else 10.0,
        miniters=0,
        leave=False,
    )

    def compiling(what: str) -> None:
        bar.set_description_str(f"compiling {what} (only the first time)")

    try:
        with bar, closing(batch), announcing(compiling):
            for progress in batch:
                count = f"{progress.finished}/{progress.total} files, " * (progress.total > 1)
                bar.set_description_str(_printable(count + progress.activity), refresh=False)
                bar.update(progress.fraction - bar.n)
                if outcome := progress.outcome:
                    counts[outcome.status] += 1
                    counts["not converged"] += outcome.report.get("converged") is False
                    _tell(outcome)
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to go on from here.", file=sys.stderr)
        raise
    tally = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
    print(_printable(f"{tally}. Results are in {output}" if _any_result(counts) else f"{tally}."))
    return not counts["failed"]


def _any_result(counts: Counter[str]) -> bool:
    return counts["done"] + counts["skipped"] > 0


def _tell(outcome: Outcome) -> None:
    report = outcome.report
    if outcome.status == "failed":
        tqdm.write(_printable(f"error: {outcome.error}"), sys.stderr)
        return
    if outcome.status == "skipped":
        figures = "skipped, already done"
    else:
        named = {"noise": report["noise_sigma"], "weight": report["weight"]}
        figures = "".join(f"{name} {n:.3g}, " for name, n in named.items() if n is not None)
        figures += f"{report['steps']} steps, {report['seconds']:.1f} s"
        if "psnr" in report:
            figures += f", PSNR {report['psnr']:.2f} dB"
    tqdm.write(_printable(f"{outcome.source} -> {outcome.files[0]} ({figures})"))
    for note in [report["verdict"]] * (not report["converged"]) + report["remarks"]:
        tqdm.write(_printable(f"warning: {outcome.source}: {note}"), sys.stderr)


def _printable(text: str) -> str:
    """A file's name may hold terminal codes, or letters that the console cannot show."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)

"""One table of how each input ended."""

import csv
import io
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from restorer.files import write_whole
from restorer.files.table_write import as_text

if TYPE_CHECKING:
    from restorer.batch.progress import Outcome

_COLUMNS = "file,outcome,noise,weight,steps,converged,verdict,seconds,result"


def is_summary(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.readline(len(_COLUMNS) + 2).strip() == _COLUMNS
    except (OSError, UnicodeError):
        return False


class Summary:
    """Rows that earlier batches left for other inputs stay. A user's own summary.csv does too."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self._rows: dict[int, list[str]] = {}

    def add(self, position: int, outcome: "Outcome") -> None:
        report = outcome.report
        result = outcome.files[0].relative_to(self._output).as_posix() if outcome.files else ""
        noise, weight, steps, seconds = (
            "" if report.get(key) is None else format(report[key], style)
            for key, style in (
                ("noise_sigma", ".6g"),
                ("weight", ".6g"),
                ("steps", "d"),
                ("seconds", ".3f"),
            )
        )
        converged = {True: "yes", False: "no", None: ""}[report.get("converged")]
        verdict = outcome.error or report["verdict"]
        row = (
            outcome.source,
            outcome.status,
            noise,
            weight,
            steps,
            converged,
            verdict,
            seconds,
            result,
        )
        self._rows[position] = [
            as_text(str(cell)).encode(errors="backslashreplace").decode() for cell in row
        ]

    def write(self) -> None:
        if not self._rows:
            return
        names = ("summary.csv" if n == 1 else f"summary_{n}.csv" for n in count(1))
        paths = (self._output / name for name in names)
        path = next(path for path in paths if not path.exists() or is_summary(path))
        rows = {}
        if path.exists():
            with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                rows = {row[0]: row for row in list(csv.reader(file))[1:] if row}
        rows |= {row[0]: row for _, row in sorted(self._rows.items())}
        text = io.StringIO()
        csv.writer(text).writerows([_COLUMNS.split(","), *rows.values()])
        # Excel takes a file with no byte-order mark for its local encoding.
        encoding = "utf-8" if text.getvalue().isascii() else "utf-8-sig"
        write_whole(path, text.getvalue().encode(encoding))

"""Writing text tables: the input's own text with new signals in it, or a plain new table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files.layout import Output
from restorer.files.limits import describe
from restorer.files.table_cells import NUMBER, SPACES, TEXT, joined, kind, plain, split
from restorer.files.table_read import IMAGE_MARK, RECIPE_HEADING, SIGNALS_MARK, Table
from restorer.model.scan import Scan

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
# Where a spreadsheet could begin a cell, whichever separator it assumes, and run it as a formula.
_FORMULA = re.compile(r"(^|[,;\t|])(?=[\s\"]*(?:[=@]|[-+](?![-+=\s]*$)))")


def refusal(scan: Scan) -> str | None:
    if scan.axes in ("X", "XC", "YX"):
        return None
    return f"an array of {describe(scan.data.shape)} ({scan.axes})"


def write(file: Path, output: Output) -> None:
    scan, origin = output.scan, output.source.path
    values = np.asarray(output.array)
    values = values.reshape(len(values), -1).astype(np.result_type(values, np.uint8))
    table: Table | None = scan.metadata.get("table")
    same_kind = origin is not None and origin.suffix.lower() == output.suffix
    separator = _SEPARATORS.get(output.suffix, "\t")
    encoding, line_end = "utf_8", "\n"
    if table is not None and same_kind:
        separator, line_end = table.separator, table.text.line_end
        encoding = table.text.encoding.replace("ascii", "utf_8")
    if table is not None and scan.data.shape == output.source.data.shape:
        lines = list(_refilled(table, values, separator, same_kind=same_kind))
    else:
        lines = list(_fresh(scan, table, values, separator))
    if scan.axes == "YX":
        lines.append(IMAGE_MARK)
    elif scan.axes == "XC" and scan.coordinates is None:
        lines.append(SIGNALS_MARK)
    if output.recipe:
        # After the numbers, so that programs that skip a fixed count of lines still work.
        recipe = re.sub(r"([,;\t|])(?=['\" ]*[-=+@])", r"\1'", output.recipe)
        lines += [RECIPE_HEADING, *(f"# {line}" for line in recipe.splitlines())]
    file.write_bytes((line_end.join(lines) + line_end).encode(encoding, "backslashreplace"))


def _as_text(cell: str) -> str:
    return _FORMULA.sub(r"\1'", cell) if kind(cell) not in (NUMBER, "e") else cell


def _spelled(value: Any, decimal: str, separator: str) -> str:
    if np.isnan(value):
        return "NaN" if separator == SPACES else ""
    return str(value).replace(".", decimal)


def _refilled(
    table: Table, values: NDArray[Any], separator: str, *, same_kind: bool
) -> Iterator[str]:
    rows = dict(zip(table.rows, values, strict=True))
    lines = table.text.lines
    marks = {*table.decimals.values()}
    for number, line in enumerate(lines[:-1] if not lines[-1] else lines):
        original = split(line, table.separator)
        row = [_as_text(cell) for cell in original]
        if number not in rows:
            unchanged = row == original and (same_kind or line.startswith("#"))
            yield line if unchanged and not _bare_formula(line) else joined(row, separator)
            continue
        row += [""] * (table.signals[-1] + 1 - len(row))
        if not same_kind:
            for i, decimal in table.decimals.items():
                row[i] = plain(row[i].strip(), decimal) if kind(row[i]) == NUMBER else row[i]
        for i, value in zip(table.signals, rows[number], strict=True):
            decimal = table.decimals[i] if same_kind else "."
            row[i] = _spelled(value, decimal, separator)
        yield joined(row, separator) or "NaN"
    del marks


def _bare_formula(line: str) -> bool:
    return kind(line) == TEXT and line.lstrip().startswith(("=", "@"))


def _fresh(scan: Scan, table: Table | None, values: NDArray[Any], separator: str) -> Iterator[str]:
    x = scan.coordinates
    if len(scan.channel_names) == values.shape[1]:
        named = table is not None and table.names is not None and table.x is not None
        heading = table.names[table.x] if named else "x"  # type: ignore[index,union-attr]
        names = [heading] * (x is not None) + list(scan.channel_names)
        yield joined([_as_text(" ".join(name.splitlines())) for name in names], separator)
    for number, row in enumerate(values):
        filled = row if x is None else [x[number], *row]
        yield joined([_spelled(value, ".", SPACES) for value in filled], separator)

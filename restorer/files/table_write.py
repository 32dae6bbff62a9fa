"""Writing text tables: the input's own text with new signals in it, or a plain new table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files.limits import describe
from restorer.files.requests import Output
from restorer.files.table_cells import EMPTY, NUMBER, SPACES, joined, kind, plain, split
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
    encoding, start, line_end = "utf-8", "", "\n"
    if table is not None and same_kind:
        separator, line_end = table.separator, table.text.line_end
        encoding, start = table.text.encoding, table.text.byte_order_mark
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
    file.write_bytes((start + line_end.join(lines) + line_end).encode(encoding, "backslashreplace"))


def as_text(cell: str) -> str:
    return _FORMULA.sub(r"\1'", cell) if kind(cell) not in (NUMBER, EMPTY) else cell


def _spelled(value: Any, decimal: str, separator: str) -> str:
    if np.isnan(value):
        return "NaN" if separator == SPACES else ""
    return str(value).replace(".", decimal)


def _refilled(
    table: Table, values: NDArray[Any], separator: str, *, same_kind: bool
) -> Iterator[str]:
    rows = dict(zip(table.lines, values.T if table.sideways else values, strict=True))
    lines = table.text.lines
    for number, line in enumerate(lines if lines[-1] else lines[:-1]):
        original = split(line, table.separator)
        row = [as_text(cell) for cell in original]
        if not same_kind:
            for i, cell in enumerate(row):
                if i in table.decimals and kind(cell) == NUMBER:
                    row[i] = plain(cell.strip(), table.decimals[i])
        if number in rows:
            row += [""] * (table.columns[-1] + 1 - len(row))
            for i, value in zip(table.columns, rows[number], strict=True):
                row[i] = _spelled(value, table.decimals[i] if same_kind else ".", separator)
            yield joined(row, separator) or "NaN"
        else:
            yield line if row == original and same_kind else joined(row, separator)


def _fresh(scan: Scan, table: Table | None, values: NDArray[Any], separator: str) -> Iterator[str]:
    x = scan.coordinates
    if scan.axes != "YX" and len(scan.channel_names) == values.shape[1]:
        names = [table.x_name if table else "x"] * (x is not None) + list(scan.channel_names)
        yield joined([as_text(" ".join(name.splitlines())) for name in names], separator)
    for number, row in enumerate(values):
        filled = row if x is None else [x[number], *row]
        yield joined([_spelled(value, ".", SPACES) for value in filled], separator)

"""Writing text tables: the input's own text with new signals in it, or a plain new table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files.limits import describe
from restorer.files.requests import Output
from restorer.files.table_cells import EMPTY, NUMBER, SPACES, joined, kind, kinds_of, plain, split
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


def _spelled(values: NDArray[Any], decimal: str, separator: str) -> list[str]:
    # Python spells a double as NumPy does, in half the time.
    words = map(str, values if values.dtype.char in "ef" else values.tolist())
    missing = "NaN" if separator == SPACES else ""
    return [missing if word == "nan" else word.replace(".", decimal) for word in words]


def _refilled(
    table: Table, values: NDArray[Any], separator: str, *, same_kind: bool
) -> Iterator[str]:
    columns = [
        _spelled(column, table.decimals[i] if same_kind else ".", separator)
        for i, column in zip(table.columns, values if table.sideways else values.T, strict=True)
    ]
    rows = dict(zip(table.lines, zip(*columns, strict=True), strict=True))
    lines = table.text.lines if table.text.lines[-1] else table.text.lines[:-1]
    for number, (line, kinds) in enumerate(
        zip(lines, kinds_of(lines, table.separator), strict=True)
    ):
        original = split(line, table.separator)
        only_numbers = kinds and not kinds.strip(NUMBER)
        row = original.copy() if only_numbers else [as_text(cell) for cell in original]
        if not same_kind:
            for i, cell in enumerate(row):
                if i in table.decimals and (only_numbers or kind(cell) == NUMBER):
                    row[i] = plain(cell.strip(), table.decimals[i])
        if number in rows:
            row += [""] * (table.columns[-1] + 1 - len(row))
            for i, word in zip(table.columns, rows[number], strict=True):
                row[i] = word
            yield joined(row, separator) or "NaN"
        else:
            yield line if row == original and same_kind else joined(row, separator)


def _fresh(scan: Scan, table: Table | None, values: NDArray[Any], separator: str) -> Iterator[str]:
    x = scan.coordinates
    if scan.axes != "YX" and len(scan.channel_names) == values.shape[1]:
        names = [table.x_name if table else "x"] * (x is not None) + list(scan.channel_names)
        yield joined([as_text(" ".join(name.splitlines())) for name in names], separator)
    columns = [_spelled(column, ".", SPACES) for column in (*([] if x is None else [x]), *values.T)]
    yield from map(separator.join, zip(*columns, strict=True))

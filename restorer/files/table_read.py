"""Reading text tables of signals, and keeping all else in them for the way back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files import table_cells as cells
from restorer.files.layout import Source, even_step
from restorer.files.table_cells import EMPTY, NUMBER, TEXT, TIME
from restorer.files.table_layout import Block, Text, column_names, find_block, load
from restorer.model.errors import InputError
from restorer.model.scan import Scan

RECIPE_HEADING = "# Restorer recipe:"
IMAGE_MARK = "# Restorer: every column is a column of pixels"
SIGNALS_MARK = "# Restorer: every column is a signal"
_COUNTER_NAMES = re.compile(r"(?i)|#|i|n|no\.?|nr\.?|id|idx|index|row|pixel|point|unnamed: 0")
_DECORATED = re.compile(r"[-+(<>$€£'~]*\s?[-+]?[.,]?\d[\d.,eE+-]*\s?[^\d\s]{0,6}")


@dataclass(frozen=True)
class Table:
    """A file's text, and where its signals stand in it."""

    text: Text
    separator: str
    rows: list[int]
    # The columns that hold signals, and the decimal mark of every numeric one.
    signals: list[int]
    decimals: dict[int, str]
    x: int | None
    names: list[str] | None
    # Whether the file has a signal on each row, so that "columns" are its rows.
    sideways: bool = False


def read(source: Source) -> Scan:
    text, notes = _without_notes(load(source.path))
    if notes.get("mark") == IMAGE_MARK:
        return Scan(_matrix(text), "YX", metadata=notes)
    separator, block = _located(text)
    sideways = _is_sideways(block, separator)
    if sideways:
        block = _transposed(block)
    block = _without_numeric_names(block)
    values, decimals = _numeric_columns(block, separator)
    width = max(values) + 1
    names = None if sideways else column_names(text.lines, separator, block.lines[0], width)
    _check_strays(block, values, names)

    times = [i for i in range(min(values)) if _share(block, i, TIME) > 0.5]
    x = None if times or notes.get("mark") == SIGNALS_MARK else _x_column(values, names)
    signals = list(values)
    coordinates = None
    if x is not None:
        kept = _rows_with_x(block, values[x])
        block = Block(block.lines[kept], block.cells[kept], block.kinds[kept])
        values = {i: column[kept] for i, column in values.items()}
        if not sideways:
            names = column_names(text.lines, separator, block.lines[0], width)
        coordinates = values[x]
        # Spectra that are exported side by side each bring a copy of x.
        others = [i for i in values if i > x]
        signals = [i for i in others if not np.array_equal(values[i], coordinates)] or others
    elif times:
        stamps = [" ".join(row[i].strip() for i in times if i < len(row)) for row in block.cells]
        coordinates = cells.seconds(stamps)
    if len(block.lines) < 2:
        raise InputError("it holds only one row of numbers")

    data = np.stack([values[i] for i in signals], axis=-1)
    step = None if coordinates is None else even_step(coordinates)
    table = Table(text, separator, block.lines, signals, decimals, x, names, sideways)
    return Scan(
        data[:, 0] if len(signals) == 1 else data,
        "X" if len(signals) == 1 else "XC",
        spacing={"X": abs(step)} if step else {},
        coordinates=coordinates,
        channel_names=tuple(names[i] for i in signals) if names else (),
        metadata={**notes, "table": table},
    )


def read_matrix(source: Source) -> NDArray[Any]:
    return _matrix(_without_notes(load(source.path))[0])


def _matrix(text: Text) -> NDArray[Any]:
    separator = cells.separator_of(text.lines)
    block = find_block(text.lines, separator)
    values, _ = _numeric_columns(block, separator)
    return np.stack(list(values.values()), axis=-1)


def _without_notes(text: Text) -> tuple[Text, dict[str, str]]:
    """Take off what Restorer added to an earlier result."""
    lines, notes = text.lines, {}
    if RECIPE_HEADING in lines:
        start = lines.index(RECIPE_HEADING)
        end = next((n for n in range(start, len(lines)) if lines[n][:1] != "#"), len(lines))
        recipe = "\n".join(line[2:] for line in lines[start + 1 : end])
        notes["recipe"] = re.sub(r"([,;\t|])'(?=['\" ]*[-=+@])", r"\1", recipe) + "\n"
        lines = lines[:start] + lines[end:]
    for mark in (IMAGE_MARK, SIGNALS_MARK):
        if mark in lines:
            notes["mark"] = mark
            lines = [line for line in lines if line != mark]
    return replace(text, lines=lines), notes


def _located(text: Text) -> tuple[str, Block]:
    """The separator and the rows. "1,5" may be one number or two, and the rest must tell."""
    separator = cells.separator_of(text.lines)
    block = find_block(text.lines, separator)
    rows = [text.lines[n].strip() for n in block.lines]
    if separator != "," or len(rows) < 2:
        return separator, block
    whole = r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?"
    if not all(re.fullmatch(rf"{whole}(,{whole})*", row) for row in rows if row):
        return separator, block
    widths = {len(row) for row in block.cells}
    if len(widths) == 1 and column_names(text.lines, ",", block.lines[0], max(widths)):
        return separator, block
    padded = any(re.search(r"^-0,|,0\d", row) for row in rows)
    repeats = len({row.partition(",")[0] for row in rows}) < len(rows)
    if max(widths) == 2 and padded:
        return ";", find_block(text.lines, ";")
    if padded or (repeats and (max(widths) == 2 or len(widths) > 1)):
        raise InputError(
            f'line {block.lines[0] + 1} is "{rows[0][:40]}", in which a comma may either part'
            " columns or mark decimals. Use decimal points, or add a row of column names"
        )
    return separator, block


def _is_sideways(block: Block, separator: str) -> bool:
    """Whether the signals run along rows: one long row, or a few with x in the first."""
    count = block.kinds[0].count(NUMBER)
    if len(block.lines) == 1:
        return count > 2
    if count < 8 or count < 4 * len(block.lines):
        return False
    first_row = Block(block.lines[:1], block.cells[:1], block.kinds[:1])
    along = np.concatenate(list(_numeric_columns(first_row, separator)[0].values()))
    return _is_monotonic(along)


def _transposed(block: Block) -> Block:
    raise InputError(
        f"its signals run along its rows: line {block.lines[0] + 1} has"
        f" {block.kinds[0].count(NUMBER)} numbers. Save it with one signal in each column"
    )


def _without_numeric_names(block: Block) -> Block:
    """Drop a first row of 0, 1, 2, …, pandas' default names, if it does not fit the x below."""
    first = [cell.strip() for cell in block.cells[0]]
    if len(block.lines) < 4 or len(first) < 2 or first != [str(i) for i in range(len(first))]:
        return block
    try:
        second, third, fourth = (float(row[0]) for row in block.cells[1:4])
    except (ValueError, IndexError):
        return block
    if 0 < second / ((fourth - second) / 2 or np.inf) < 3 and third != second:
        return block
    return Block(block.lines[1:], block.cells[1:], block.kinds[1:])


def _share(block: Block, column: int, what: str) -> float:
    return sum(row[column : column + 1] == what for row in block.kinds) / len(block.kinds)


def _numeric_columns(
    block: Block, separator: str
) -> tuple[dict[int, NDArray[np.float64]], dict[int, str]]:
    """The values and the decimal mark of each column of numbers. Columns of text are left."""
    lines = [n + 1 for n in block.lines]
    all_cells = zip_longest(*block.cells, fillvalue="")
    all_kinds = zip_longest(*block.kinds, fillvalue=EMPTY)
    columns = {}
    for i, (column, kinds) in enumerate(zip(all_cells, all_kinds, strict=True)):
        strays = [n for n, what in enumerate(kinds) if what in (TEXT, TIME)]
        numeric = kinds.count(NUMBER) > len(strays)
        decorated = len(strays) > len(kinds) / 2 and all(
            kinds[n] == TEXT and _DECORATED.fullmatch(column[n].strip()) for n in strays
        )
        if strays and (numeric or decorated):
            raise InputError(
                f'line {lines[strays[0]]} has "{column[strays[0]].strip()[:40]}" where a plain'
                " number belongs. Correct it, or leave the cell empty"
            )
        if numeric:
            pairs = zip(column, kinds, strict=True)
            columns[i] = [cell.strip() if what == NUMBER else "" for cell, what in pairs]
    marks = cells.decimal_marks(list(columns.values()), separator, lines)
    decimals = dict(zip(columns, marks, strict=True))
    return {i: cells.numbers(column, decimals[i]) for i, column in columns.items()}, decimals


def _check_strays(block: Block, values: dict[int, NDArray[Any]], names: list[str] | None) -> None:
    """A cell past the end of nearly all rows is a stray separator, not a signal."""
    last = max(values)
    long = [n for n, row in zip(block.lines, block.kinds, strict=True) if len(row) > last]
    if names is None and len(long) <= len(block.lines) // 10:
        raise InputError(f"line {long[0] + 1} has more cells than the others")


def _is_monotonic(values: NDArray[Any]) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps > 0).all() or (steps < 0).all())


def _x_column(values: dict[int, NDArray[Any]], names: Sequence[str] | None) -> int | None:
    """The first column, unless it only counts the rows, or jumps about as a signal does."""
    first, *rest = values
    if not rest:
        return None
    known = values[first][np.isfinite(values[first])]
    if len(rest) > 1 and names and _COUNTER_NAMES.fullmatch(names[first]):
        if (np.diff(known) == 1).all() and _is_monotonic(values[rest[0]]):
            return rest[0]
    directions = np.sign(np.diff(known))
    directions = directions[directions != 0]
    turns = np.count_nonzero(np.diff(directions))
    if turns > max(2, len(known) / 4) and abs(np.corrcoef(known, range(len(known)))[0, 1]) < 0.9:
        return None
    return first


def _rows_with_x(block: Block, x: NDArray[Any]) -> slice:
    """Rows with no x are names or totals at the ends of the table, and a fault inside it."""
    known = np.flatnonzero(~np.isnan(x))
    start, stop = int(known[0]), int(known[-1]) + 1
    if len(known) < stop - start:
        line = block.lines[start + int(np.isnan(x[start:]).argmax())]
        raise InputError(f"line {line + 1} has no x value")
    return slice(start, stop)

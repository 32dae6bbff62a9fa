"""Reading text tables of signals, and keeping all else in them for the way back."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from restorer.files import table_cells as cells
from restorer.files.pixel_size import even_step
from restorer.files.requests import Source
from restorer.files.table_cells import EMPTY, NUMBER, TEXT, TIME
from restorer.files.table_layout import Block, Text, column_names, find_block, load, not_a_number
from restorer.files.table_times import seconds
from restorer.model.errors import InputError
from restorer.model.scan import Scan

RECIPE_HEADING = "# Restorer recipe:"
IMAGE_MARK = "# Restorer: every column is a column of pixels"
SIGNALS_MARK = "# Restorer: every column is a signal"
_COUNTER_NAMES = re.compile(r"(?i)|#|i|n|no\.?|nr\.?|id|idx|index|row|pixel|point|unnamed: 0")
_X_NAMES = re.compile(r"(?i)(x|t|time|wave\w*|raman shift|freq\w*|energy) *($|[(\[/])")
_DECORATED = re.compile(r"[-+(<>$€£'~]*\s?[-+]?[.,]?\d[\d.,eE+-]*\s?[^\d\s]{0,6}")
# The values of each column of numbers, by its place in the row.
Columns = dict[int, NDArray[np.float64]]


@dataclass(frozen=True)
class Table:
    """A file's text, and where its signals stand in it."""

    text: Text
    separator: str
    # The lines, and the cells in each, that hold the signals' values.
    lines: list[int]
    columns: list[int]
    # The decimal mark of every column of numbers.
    decimals: dict[int, str]
    x_name: str = "x"
    # Whether each signal runs along a line.
    sideways: bool = False


def read(source: Source) -> Scan:
    text, notes = _without_notes(load(source.path))
    if notes.get("mark") == IMAGE_MARK:
        return Scan(_matrix(text), "YX", metadata=notes)
    separator, block = _located(text)
    block = _without_numeric_names(block)
    values, decimals = _numeric_columns(block, separator)
    table = Table(text, separator, block.lines, list(values), decimals)
    if _is_sideways(values):
        scan, table = _along_rows(table, values)
    else:
        scan, table = _down_columns(table, block, values, has_x=notes.get("mark") != SIGNALS_MARK)
    if len(scan.data) < 2:
        raise InputError("it holds only one row of numbers")
    if scan.data.shape[1] == 1:
        scan = replace(scan, data=scan.data[:, 0], axes="X")
    step = None if scan.coordinates is None else even_step(scan.coordinates)
    return replace(
        scan, spacing={"X": abs(step)} if step else {}, metadata={**notes, "table": table}
    )


def _down_columns(
    table: Table, block: Block, values: Columns, *, has_x: bool
) -> tuple[Scan, Table]:
    def names_above(line: int) -> list[str] | None:
        return column_names(table.text.lines, table.separator, line, max(values) + 1)

    names = names_above(block.lines[0])
    if names is None:
        _check_strays(block, max(values))
    if len(values) == 1:
        _check_lone_column(table, block, *next(iter(values.items())))
    times = [i for i in range(len(block.kinds[0])) if _share(block, i, TIME) > 0.5]
    dated_first = bool(times) and times[0] < min(values)
    x = _x_column(values, names) if has_x and not dated_first else None
    rows, signals, coordinates = slice(None), list(values), None
    if x is not None:
        rows = _rows_with_x(block, x, named=bool(names and all(names[1:])))
        names, coordinates = names_above(block.lines[rows][0]), values[x][rows]
        # Spectra that are exported side by side each bring a copy of x.
        others = [i for i in values if i != x and not (i < x and _counts_rows(values[i]))]
        signals = [i for i in others if not np.array_equal(values[i][rows], coordinates)] or others
    elif times:
        stamps = [" ".join(row[i].strip() for i in times if i < len(row)) for row in block.cells]
        coordinates = seconds(stamps)
    data = np.stack([values[i][rows] for i in signals], axis=-1)
    channel_names = tuple(names[i] for i in signals) if names else ()
    channel_names = channel_names if any(channel_names) else ()
    x_name = names[x] if names and x is not None else table.x_name
    return (
        Scan(data, "XC", coordinates=coordinates, channel_names=channel_names),
        replace(table, lines=block.lines[rows], columns=signals, x_name=x_name),
    )


def _is_sideways(values: Columns) -> bool:
    """Whether the signals run along rows: one row, or a few long ones with x in the first."""
    first = np.array([column[0] for column in values.values()])
    count = len(values[min(values)])
    if count == 1:
        return len(first) > 2
    return len(first) >= 4 * count and bool(np.isfinite(first).all()) and _is_monotonic(first)


def _along_rows(table: Table, values: Columns) -> tuple[Scan, Table]:
    grid = np.stack(list(values.values()))
    if grid.shape[1] == 1:
        return Scan(grid, "XC"), replace(table, sideways=True)
    scan = Scan(grid[:, 1:], "XC", coordinates=grid[:, 0])
    return scan, replace(table, lines=table.lines[1:], sideways=True)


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
    if separator != "," or len(block.lines) < 2:
        return separator, block
    rows = [text.lines[n].strip() for n in block.lines]
    whole = r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?"
    if not all(re.fullmatch(rf"{whole}(,{whole})*", row) for row in rows if row):
        return separator, block
    widths = {len(row) for row in block.cells if row}
    width = max(widths)
    named = [n for n in range(1, width + 1) if column_names(text.lines, ",", block.lines[0], n)]
    if width in named:
        return separator, block
    padded = any(re.search(r"^-0,|,0\d", row) for row in rows)
    steps = np.diff([float(row.partition(",")[0]) for row in rows if row])
    ordered = (steps >= 0).all() or (steps <= 0).all()
    if width == 2 and (padded or (named and not ordered)):
        return ";", find_block(text.lines, ";")
    repeats = ordered and not steps.all()
    if padded or repeats or (width == 2 and not ordered) or len(named) > 1:
        raise InputError(
            f'line {block.lines[0] + 1} is "{rows[0][:40]}", in which a comma may either part'
            " columns or mark decimals. Use decimal points, or add a row of column names"
        )
    return separator, block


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
    return block[1:]


def _share(block: Block, column: int, what: str) -> float:
    counts = Counter(block.kinds).items()
    return sum(n for row, n in counts if row[column : column + 1] == what) / len(block.kinds)


def _numeric_columns(block: Block, separator: str) -> tuple[Columns, dict[int, str]]:
    """The values and the decimal mark of each column of numbers. Columns of text are left."""
    lines = [n + 1 for n in block.lines]
    columns = {}
    patterns = set(block.kinds)
    for i in range(max(map(len, patterns))):
        if all(row[i : i + 1] == NUMBER for row in patterns):
            columns[i] = [row[i].strip() for row in block.cells]
            continue
        column = [row[i] if i < len(row) else "" for row in block.cells]
        kinds = [row[i] if i < len(row) else EMPTY for row in block.kinds]
        strays = [n for n, what in enumerate(kinds) if what in (TEXT, TIME)]
        numeric = kinds.count(NUMBER) > len(strays)
        decorated = len(strays) > len(kinds) / 2 and all(
            kinds[n] == TEXT and _DECORATED.fullmatch(column[n].strip()) for n in strays
        )
        if strays and (numeric or decorated):
            raise not_a_number(block.lines[strays[0]], column[strays[0]])
        if numeric:
            pairs = zip(column, kinds, strict=True)
            columns[i] = [cell.strip() if what == NUMBER else "" for cell, what in pairs]
    marks = cells.decimal_marks(list(columns.values()), separator, lines)
    decimals = dict(zip(columns, marks, strict=True))
    return {i: cells.numbers(column, decimals[i]) for i, column in columns.items()}, decimals


def _check_strays(block: Block, last: int) -> None:
    """A cell past the end of nearly all rows comes from a stray separator, and is no signal."""
    long = [n for n, row in zip(block.lines, block.kinds, strict=True) if len(row) > last]
    if len(long) <= len(block.lines) // 10:
        raise InputError(f"line {long[0] + 1} has more cells than the others")


def _is_monotonic(values: NDArray[Any]) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps > 0).all() or (steps < 0).all())


def _check_lone_column(table: Table, block: Block, column: int, values: NDArray[Any]) -> None:
    """If the one signal is blank throughout, x must not be restored in its place."""
    names = column_names(table.text.lines, table.separator, block.lines[0], column + 2)
    if _share(block, column + 1, EMPTY) < 1:
        return
    if names and all(names[column:]):
        raise InputError(f'its column "{names[-1]}" has no values')
    if len(values) > 4 and even_step(values):
        raise InputError(f"it has only an x column: column {column + 2} has no values")


def _counts_rows(column: NDArray[Any]) -> bool:
    return bool((np.diff(column) == 1).all())


def _x_column(values: Columns, names: Sequence[str] | None) -> int | None:
    """The first column, unless it only counts the rows, or jumps about as a signal does."""
    first, *rest = values
    if not rest:
        return None
    known = values[first][np.isfinite(values[first])]
    ordered = [i for i in rest if _is_monotonic(values[i]) and not np.isnan(values[i]).any()]
    is_counter = names and _COUNTER_NAMES.fullmatch(names[first]) and _counts_rows(values[first])
    if is_counter and len(rest) > 1 and rest[0] in ordered:
        return rest[0]
    directions = np.sign(np.diff(known))
    turns = np.count_nonzero(np.diff(directions[directions != 0]))
    if turns and len(rest) == 1 and even_step(values[rest[0]]):
        return rest[0]
    if turns > max(2, len(known) / 4) and abs(np.corrcoef(known, range(len(known)))[0, 1]) < 0.9:
        if names and _X_NAMES.match(names[first]):
            raise InputError(
                f'its x column, "{names[first]}", is not in order. Sort the rows by it'
            )
        return ordered[0] if len(ordered) == 1 else None
    return first


def _rows_with_x(block: Block, x: int, *, named: bool) -> slice:
    """A first row with a blank x holds names, and a last one totals. Any other is a fault."""
    blank = [not "".join(row[x : x + 1]).strip() for row in (block.cells[0], block.cells[-1])]
    # Signals may be named by their times or doses, but a lone one only by pandas' 0.
    others = [cell.strip() for cell in block.cells[0] if cell.strip()]
    heading = blank[0] and not named and (len(others) > 1 or "".join(others).isdigit())
    rows = slice(int(heading), len(block.lines) - blank[1])
    for line, kinds in zip(block.lines[rows], block.kinds[rows], strict=True):
        if kinds[x : x + 1] != NUMBER:
            raise InputError(f"line {line + 1} has no x value")
    return rows

"""The cells of a text table: how lines split, and what number a cell means."""

import csv
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from restorer.model.errors import InputError

SPACES = " "
# In order of precedence: a comma or a space can also stand inside a number.
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
COMMENT_MARKS = ("#", "%", "//", "!")
NUMBER, TIME, TEXT, EMPTY = "n", "d", "t", "e"

_MISSING = {"", "-", "--", "---", "—", "–", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "+nan"}
_MISSING |= {"null", "none", "<na>", "\\n"}
_ERROR_CELL = re.compile(r"#(N/A|NV|DIV/0!|VALUE!|NUM!|REF!|NAME\?)")
_GROUP_MARKS = " '’\u00a0\u202f\u2009"


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_GROUP_MARKS}][0-9]{{3}})+)"
    mantissa = rf"(?:{whole}(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+)"
    bare_point = r"|[0-9]+\." if decimal == "." else ""
    return re.compile(rf"[-+−]?(?:(?:{mantissa}{bare_point})(?:[eEdD][-+−]?[0-9]+)?|(?i:inf))")


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {
    decimal: str.maketrans(f"{decimal}−dD", ".-ee", group + _GROUP_MARKS)
    for decimal, group in (".,", ",.")
}
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}([T ,]+\d+:\d\d.*)?|\d+:\d\d[\d:.,]*( ?[ap]m)?|\d{4}-\d\d"
    rf"|(\d\d?[-. ]+)?{_MONTH}[- ]\d[\d,: ]*",
    re.IGNORECASE,
)
# What a cell looks like when its line was split at the wrong mark.
_MISSPLIT = re.compile(r"\d[\t;|, ]+[-+]?\d|\d[;,|]$|^[;,|]")
_SPACED_CELL = re.compile(r'"([^"]*)"(?!\S)|(#\s.*|\S+)')
_LEADING_ZERO = re.compile(r"0(?<![0-9]0)")
_TO_SHAPE = str.maketrans("023456789\0", "1111111110")


def shapes(texts: Sequence[str]) -> list[str]:
    """Each text with ones for its digits, but for leading zeros. That changes no cell's kind or
    decimal mark, and a long table has only a few shapes to judge."""
    # No line or cell holds a return or a NUL.
    return _LEADING_ZERO.sub("\0", "\r".join(texts)).translate(_TO_SHAPE).split("\r")


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        if '"' not in line and "#" not in line:
            return line.split()
        return [quoted or bare for quoted, bare in _SPACED_CELL.findall(line)]
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line.replace("\n", " ")], delimiter=separator, skipinitialspace=True))


def joined(cells: Sequence[str], separator: str) -> str:
    def quoted(cell: str) -> str:
        plain = separator not in cell and '"' not in cell
        remark = separator == SPACES and cell.startswith("# ")
        return cell if plain or remark else '"' + cell.replace('"', '""') + '"'

    line = separator.join(cells)
    if '"' not in line and line.count(separator) < len(cells):
        return line
    return separator.join(map(quoted, cells))


@lru_cache(maxsize=4096)
def kind(cell: str) -> str:
    cell = cell.strip()
    if _PATTERNS["."].fullmatch(cell) or _PATTERNS[","].fullmatch(cell):
        return NUMBER
    if cell.lower() in _MISSING or _ERROR_CELL.fullmatch(cell):
        return EMPTY
    return TIME if _TIME.fullmatch(cell) else TEXT


def kinds_of(lines: Sequence[str], separator: str) -> list[str]:
    """The kinds of the cells of each line. A comment has none."""
    shaped = shapes(lines)
    known = {
        shape: "" if is_comment(shape) else "".join(map(kind, split(shape, separator)))
        for shape in set(shaped)
    }
    return [known[shape] for shape in shaped]


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(COMMENT_MARKS) and not _ERROR_CELL.match(line)


def separator_of(lines: Sequence[str]) -> str:
    """The separator under which the most lines are rows of numbers."""
    filled = [line for line in lines if line.strip() and not is_comment(line)]
    sample = filled[:: max(1, len(filled) // 300)]
    rows = {mark: [split(line, mark) for line in sample] for mark in _SEPARATORS}
    merits = {mark: [_merit(cells, mark) for cells in rows[mark]] for mark in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda mark: sum(merits[mark]))

    def widths(mark: str) -> set[int]:
        return {len(cells) for cells, merit in zip(rows[mark], merits[mark], strict=True) if merit}

    # Spaces also get numbers out of a title or a spoilt row, which is no reason to prefer them.
    if best == SPACES and widths("\t") and min(widths("\t")) == max(widths("\t")) > 1:
        scored = zip(rows[SPACES], merits[SPACES], merits["\t"], strict=True)
        gained = [cells for cells, spaced, tabbed in scored if spaced > tabbed]
        if len(gained) < merits["\t"].count(2) and all(kind(row[0]) == TEXT for row in gained):
            return "\t"
    # Tabs that only line columns up come in runs of any length.
    aligned = best == "\t" and len(widths("\t")) > 1 and len(widths(SPACES)) == 1
    return SPACES if aligned and sum(merits[SPACES]) == sum(merits[best]) else best


def _merit(cells: list[str], separator: str) -> int:
    """2 for a row of several values, 1 for a lone value, 0 for text or a wrong split."""
    kinds = [kind(cell) for cell in cells]
    for cell, what in zip(map(str.strip, cells), kinds, strict=True):
        # Under commas, "5 100" is more likely the end of one number and the start of the next.
        if what == NUMBER and separator == "," and " " in cell:
            return 0
        if what == TEXT and _MISSPLIT.search(cell):
            return 0
    return min(2, kinds.count(NUMBER) + kinds.count(TIME))


def decimal_marks(columns: Sequence[Sequence[str]], separator: str, lines: Sequence[int]) -> str:
    """Each column's decimal mark: from its own cells, else from the other columns'."""
    possible = [
        [mark for mark, pattern in _PATTERNS.items() if all(map(pattern.fullmatch, filled))]
        for filled in (set(shapes(column)) - {""} for column in columns)
    ]
    certain = {marks[0] for marks in possible if len(marks) == 1}
    chosen = ""
    for column, marks in zip(columns, possible, strict=True):
        if len(marks) == 1 or (marks and len(certain) == 1):
            chosen += marks[0] if len(marks) == 1 else next(iter(certain))
            continue
        marked = [(n, c) for n, c in zip(lines, column, strict=True) if "." in c or "," in c]
        if not marks:
            line, cell = next((n, c) for n, c in marked if not _PATTERNS["."].fullmatch(c))
            raise InputError(
                f'line {line} has "{cell}", and its column has decimal points too.'
                " Use one decimal mark throughout"
            )
        chosen += _undecided_mark(marked, sum(map(bool, column)), separator)
    return chosen


def _undecided_mark(marked: list[tuple[int, str]], filled: int, separator: str) -> str:
    """The mark of a column in which every point or comma has just three digits after it."""
    if not marked:
        return "."
    line, cell = marked[0]
    mark = "," if "," in cell else "."
    if mark == "." and (separator != ";" or len(marked) == filled):
        return mark
    if mark == "," and (separator == ";" or (separator != "," and len(marked) == filled)):
        return mark
    raise InputError(
        f'line {line} has "{cell}", in which "{mark}" may mark either decimals or thousands.'
        " Save the table with decimal points and no thousands marks"
    )


def numbers(column: Sequence[str], decimal: str) -> NDArray[np.float64]:
    spelled = plain("\r".join(column), decimal).split("\r")
    return np.array([float(cell) if cell else np.nan for cell in spelled])


def plain(cell: str, decimal: str) -> str:
    """A number as programs spell it."""
    return cell.translate(_TO_PLAIN[decimal])

"""Finding the block of numbers in a text file, among its titles, comments and footers."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile, pairwise, takewhile
from pathlib import Path

from restorer.files.limits import MAX_TEXT_BYTES
from restorer.files.table_cells import (
    COMMENT_MARKS,
    EMPTY,
    NUMBER,
    SPACES,
    TEXT,
    TIME,
    is_comment,
    kinds_of,
    split,
)
from restorer.model.errors import InputError

_LINE_END = re.compile(r"\r*\n|\r")
_OPENING_QUOTE = re.compile(r'(^|[,;\t|])"([^"]|"")*$')
_CLOSING_QUOTE = re.compile(r'([^"]|"")*"($|[,;\t|])')
_MAX_CELL_LINES = 20
_NEARLY_NUMBER = re.compile(r"(?P<word>[^\W\d]+ )?\W?\d+[.．]\d+\W?")
_UNITS = re.compile(
    r"(?i)\[.*\]|\(.*\)|[nµumk]?(m|s|v|a|g|hz|ev)|(1/)?cm(\^?-1)?|a\.?u\.?|counts|cps|min|°?[ck]|%|"
)


@dataclass(frozen=True)
class Text:
    lines: list[str]
    encoding: str
    byte_order_mark: str
    line_end: str


@dataclass(frozen=True)
class Block:
    """The rows of numbers: each one's line, counted from 0, its cells, and their kinds."""

    lines: list[int]
    cells: list[tuple[str, ...]]
    kinds: list[str]

    def __getitem__(self, rows: slice) -> "Block":
        return Block(self.lines[rows], self.cells[rows], self.kinds[rows])


def load(path: Path) -> Text:
    from bs4.dammit import UnicodeDammit

    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"it is over the limit of {MAX_TEXT_BYTES >> 20} MiB for a text table")
    stored = path.read_bytes()
    decoded = UnicodeDammit(stored, user_encodings=["utf-8", "cp1252", "latin-1"])
    # DOS programs end a file with Ctrl-Z, and some instruments pad it with zeros.
    content = (decoded.unicode_markup or "").rstrip("\x1a\0")
    if "\0" in content:
        raise InputError("it is named as a text table but holds binary data")
    end = _LINE_END.search(content)
    mark = "\ufeff" * (len(decoded.detector.markup) < len(stored))
    # The same lines, sooner, unless a return stands alone.
    plain = content.replace("\r\n", "\n")
    lines = _records(_LINE_END.split(content) if "\r" in plain else plain.split("\n"))
    return Text(lines, str(decoded.original_encoding), mark, end[0][-2:] if end else "\n")


def _records(lines: list[str]) -> list[str]:
    """Join the lines of a quoted cell that has line breaks in it."""
    odd = [n for n, line in enumerate(lines) if line.count('"') % 2]
    records: list[str] = []
    done = 0
    for start, end in pairwise(odd):
        closes = end - start <= _MAX_CELL_LINES and _CLOSING_QUOTE.match(lines[end])
        if start >= done and closes and _OPENING_QUOTE.search(lines[start]):
            records += [*lines[done:start], "\n".join(lines[start : end + 1])]
            done = end + 1
    return records + lines[done:]


def find_block(lines: list[str], separator: str) -> Block:
    """The longest run of rows like the typical one. Blank lines and comments break no run."""
    kinds = kinds_of(lines, separator)
    # Unlike lists, tuples of text are soon left alone by the garbage collector.
    rows = [
        tuple(split(line, separator)) if row else () for line, row in zip(lines, kinds, strict=True)
    ]
    whole = Block(list(range(len(rows))), rows, kinds)
    usual = _usual_kinds(whole.kinds)
    fitting = {row: _fits(row, usual) for row in set(whole.kinds)}
    runs: list[list[int]] = [[]]
    for number, row in enumerate(whole.kinds):
        if fitting[row]:
            runs[-1].append(number)
        elif row.strip(EMPTY) and runs[-1]:
            runs.append([])
    run = max(runs, key=len)
    _check_surroundings(whole, usual, runs, run, separator)
    if len(usual.rstrip(EMPTY)) == 1:
        run = _with_gaps(run, lines, whole.kinds)
    else:
        # A count of points, alone on its line, often opens the block.
        run = list(dropwhile(lambda n: len(rows[n]) == 1, run))
    block = Block(run, [rows[n] for n in run], [whole.kinds[n] for n in run])
    _check_widths(block, usual, separator, unterminated=run[-1] == len(lines) - 1)
    return block


def _fits(row: str, usual: str) -> bool:
    found = [(what, due) for what, due in zip(row, usual, strict=False) if due in (NUMBER, TIME)]
    filled = [what == due for what, due in found if what != EMPTY]
    return bool(filled) and all(filled)


def _usual_kinds(kinds: list[str]) -> str:
    """The kinds of a typical row. Settings in a header have fewer numbers, and text first."""
    counts = Counter(row for row in kinds if NUMBER in row)
    if not counts:
        raise InputError("it holds no rows of numbers")

    def weight(row: str) -> int:
        values = row.count(NUMBER) + row.count(TIME)
        return counts[row] * values**2 * (1 if row.startswith(TEXT) else 8)

    return max(counts, key=weight)


def _with_gaps(run: list[int], lines: list[str], kinds: list[str]) -> list[int]:
    """In a lone column a blank line is an empty cell, unless the file is double-spaced."""

    def is_marked_empty(n: int) -> bool:
        ruled = not lines[n].strip().strip("-–—")
        return bool(lines[n].strip()) and set(kinds[n]) == {EMPTY} and not ruled

    start = run[0] - len(list(takewhile(is_marked_empty, reversed(range(run[0])))))
    end = run[-1] + len(list(takewhile(is_marked_empty, range(run[-1] + 1, len(lines)))))
    between = [n for n in range(start, end + 1) if not is_comment(lines[n])]
    filled = [n for n in between if lines[n].strip()]
    return filled if all(b - a == 2 for a, b in pairwise(filled)) else between


def _check_surroundings(
    whole: Block, usual: str, runs: list[list[int]], run: list[int], separator: str
) -> None:
    """Refuse a file in which data would be left behind as header or footer."""
    for outward in (range(run[0] - 1, -1, -1), range(run[-1] + 1, len(whole.lines))):
        edge = next((n for n in outward if whole.kinds[n].strip(EMPTY)), None)
        if edge is None:
            continue
        beyond = [[n for n in r if n in outward and whole.kinds[n] == usual] for r in runs]
        more_data = any(len(found) > 2 or edge + outward.step in found for found in beyond)
        cells, kinds = whole.cells[edge], whole.kinds[edge]
        strays = [
            cell.strip()
            for cell, what, due in zip(cells, kinds, usual, strict=False)
            if due == NUMBER and what in (TEXT, TIME)
        ]
        begins_as_row = len(kinds) == len(usual) and kinds[0] == usual[0] != TEXT
        # "100 points" is a remark, but "100 2.5e" is a damaged row.
        damaged = separator != SPACES or more_data or re.search(r"\d", "".join(strays))
        nearly = _NEARLY_NUMBER.fullmatch(strays[0]) if len(strays) == 1 else None
        # "pH 7.4" is a fine name, unless numbers stand beside it.
        bad_x = nearly and (NUMBER in kinds if nearly["word"] else len(kinds) == len(usual))
        if bad_x or (strays and begins_as_row and damaged):
            raise not_a_number(edge, strays[0])
        if more_data:
            raise InputError(
                f'line {edge + 1}, "{separator.join(cells)[:40]}", stands between rows of numbers.'
                " Correct it, begin it with #, or save each table in a file of its own"
            )


def not_a_number(line: int, cell: str) -> InputError:
    return InputError(
        f'line {line + 1} has "{cell.strip()[:40]}" where a plain number belongs.'
        " Correct it, or leave the cell empty"
    )


def _check_widths(block: Block, usual: str, separator: str, *, unterminated: bool) -> None:
    width = usual.rindex(NUMBER) + 1
    short = [n for n, row in zip(block.lines, block.kinds, strict=True) if 0 < len(row) < width]
    if unterminated and short == block.lines[-1:]:
        raise InputError(f"it is truncated: line {short[0] + 1}, its last, stops short")
    if short and separator == SPACES and width > 2:
        raise InputError(
            f"line {short[0] + 1} has fewer than {width} cells, and spaces do not show which is"
            " empty. Write NaN there"
        )


def column_names(lines: list[str], separator: str, start: int, width: int) -> list[str] | None:
    """The names in the row above line `start`, or above its row of units."""
    above = [line for line in lines[max(0, start - 6) : start] if re.search(r"[^-=_\s,;|]", line)]
    candidates = [_names(line, separator, width) for line in above[-2:]]
    if len(candidates) == 2:
        names, units = candidates
        if names and units and all(names[1:]) and all(map(_UNITS.fullmatch, units)):
            return names
    return candidates[-1] if candidates else None


def _names(line: str, separator: str, width: int) -> list[str] | None:
    for mark in COMMENT_MARKS:
        if not line.startswith(mark + separator) or separator == SPACES:
            line = line.removeprefix(mark)
    cells = split(line, separator)
    if separator == SPACES and len(cells) != width:
        cells = re.split(r"\s{2,}|\t", line.strip())
    names = [re.sub(r"^'(?=[-=+@])", "", " ".join(cell.split())) for cell in cells]
    if not names or names[0].endswith(("=", ":")) or names[0].startswith("sep="):
        return None
    # R leaves the column of row names without a heading.
    if len(names) == width - 1 > 1 and line.startswith('"'):
        names.insert(0, "")
    return names[:width] if len(names) >= width else None

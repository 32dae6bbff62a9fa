"""Finding the block of numbers in a text file, among its titles, comments and footers."""

import re
from collections import Counter
from dataclasses import dataclass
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
    kind,
    split,
)
from restorer.model.errors import InputError

_LINE_END = re.compile(r"\r*\n|\r")
_UNITS = re.compile(
    r"(?i)\[.*\]|\(.*\)|[nµumk]?(m|s|v|a|g|hz|ev)|(1/)?cm(\^?-1)?|a\.?u\.?|counts|cps|min|°?[ck]|%|"
)


@dataclass(frozen=True)
class Text:
    lines: list[str]
    encoding: str
    line_end: str


@dataclass(frozen=True)
class Block:
    """The rows of numbers: each one's line, counted from 0, its cells, and their kinds."""

    lines: list[int]
    cells: list[list[str]]
    kinds: list[str]


def load(path: Path) -> Text:
    from charset_normalizer import from_bytes

    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"it is over the limit of {MAX_TEXT_BYTES >> 20} MiB for a text table")
    encodings = ["utf_8", "utf_16", "utf_16_le", "cp1252", "latin_1"]
    match = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=100).best()
    # DOS programs end a file with Ctrl-Z, and some instruments pad it with zeros.
    content = str(match or "\0.").rstrip("\x1a\0")
    if match is None or "\0" in content:
        raise InputError("it is named as a text table but holds binary data")
    end = _LINE_END.search(content)
    encoding = "utf_8_sig" if match.bom and match.encoding == "utf_8" else match.encoding
    return Text(_LINE_END.split(content), encoding, end[0][-2:] if end else "\n")


def find_block(lines: list[str], separator: str) -> Block:
    rows = [[] if is_comment(line) else split(line, separator) for line in lines]
    kinds = ["".join(map(kind, cells)) for cells in rows]
    usual = _usual_kinds(kinds)
    places = [i for i, what in enumerate(usual) if what in (NUMBER, TIME)]

    def is_row(row: str) -> bool:
        return all(row[i] in (usual[i], EMPTY) for i in places if i < len(row)) and any(
            row[i] == usual[i] for i in places if i < len(row)
        )

    verdicts = {row: is_row(row) for row in set(kinds)}
    runs: list[list[int]] = [[]]
    for number, row in enumerate(kinds):
        if verdicts[row]:
            runs[-1].append(number)
        elif row.strip(EMPTY) and runs[-1]:
            runs.append([])
    run = max(runs, key=len)

    def is_full(number: int) -> bool:
        return len(kinds[number]) > min(places[-1], places[0] + 1) - 1 + 1

    # A count of points, alone on its line, often opens or closes the block.
    while len(run) > 1 and len(places) > 1 and not is_full(run[0]):
        run = run[1:]
    _check_surroundings(
        lines, rows, kinds, usual, [r for r in runs if r and r[-1] != run[-1]], run, separator
    )
    if len(places) == 1:
        run = _with_gaps(run, lines)
    block = Block(run, [rows[n] for n in run], [kinds[n] for n in run])
    _check_widths(block, usual, separator, unterminated=run[-1] == len(lines) - 1)
    return block


def _usual_kinds(kinds: list[str]) -> str:
    """The kinds of a typical row. Settings in a header have fewer numbers, and text first."""
    counts = Counter(row for row in kinds if NUMBER in row)
    if not counts:
        raise InputError("it holds no rows of numbers")

    def weight(row: str) -> int:
        values = row.count(NUMBER) + row.count(TIME)
        return counts[row] * values**2 * (1 if row.startswith(TEXT) else 8)

    return max(counts, key=weight)


def _with_gaps(run: list[int], lines: list[str]) -> list[int]:
    """In a lone column a blank line is an empty cell, unless the file is double-spaced."""
    between = [n for n in range(run[0], run[-1] + 1) if not is_comment(lines[n])]
    return run if all(b - a == 2 for a, b in zip(run, run[1:], strict=False)) else between


def _check_surroundings(
    lines: list[str],
    rows: list[list[str]],
    kinds: list[str],
    usual: str,
    others: list[list[int]],
    run: list[int],
    separator: str,
) -> None:
    """Refuse a file in which data would be left behind as header or footer."""
    first = next(i for i, what in enumerate(usual) if what in (NUMBER, TIME))
    before = next((n for n in range(run[0] - 1, -1, -1) if kinds[n].strip(EMPTY)), None)
    after = next((n for n in range(run[-1] + 1, len(lines)) if kinds[n].strip(EMPTY)), None)
    for edge, side in ((before, -1), (after, 1)):
        if edge is None or TEXT not in kinds[edge] and TIME not in kinds[edge]:
            continue
        beyond = [other for other in others if (other[0] - edge) * side > 0]
        alike = [[n for n in other if kinds[n] == usual] for other in beyond]
        more_data = any(len(found) > 2 or edge + side in found for found in alike)
        pairs = list(zip(rows[edge], kinds[edge], usual, strict=False))
        strays = [
            cell.strip() for cell, what, due in pairs if due == NUMBER and what not in (due, EMPTY)
        ]
        # "100 points" is a remark, but "100 2.5e" is a damaged row.
        row_like = len(usual) > 1 and kinds[edge][first : first + 1] == usual[first]
        row_like &= usual[first] == NUMBER and len(kinds[edge]) == len(usual)
        row_like &= separator != SPACES or any(re.search(r"\d", cell) for cell in strays)
        if strays and (
            row_like or (more_data and NUMBER in kinds[edge] + NUMBER * (len(usual) == 1))
        ):
            raise InputError(
                f'line {edge + 1} has "{strays[0][:40]}" where a number belongs.'
                " Correct it, or leave the cell empty"
            )
        if more_data:
            raise InputError(
                f'line {edge + 1}, "{lines[edge][:40]}", stands between rows of numbers. Save each'
                " table in a file of its own, or begin the line with #"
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
    if len(candidates) == 2 and candidates[0] and all(candidates[0][1:]):
        if candidates[1] and all(map(_UNITS.fullmatch, candidates[1])):
            return candidates[0]
    return candidates[-1] if candidates else None


def _names(line: str, separator: str, width: int) -> list[str] | None:
    for mark in COMMENT_MARKS:
        if not line.startswith(mark + separator) or separator == SPACES:
            line = line.removeprefix(mark)
    cells = split(line, separator)
    if separator == SPACES and len(cells) != width:
        cells = re.split(r"\s{2,}|\t", line.strip())
    names = [re.sub(r"^'(?=[-=+@])", "", cell.strip()) for cell in cells]
    if not names or names[0].endswith(("=", ":")) or names[0].startswith("sep="):
        return None
    # R leaves the column of row names without a heading.
    if len(names) == width - 1 > 1 and line.startswith('"'):
        names.insert(0, "")
    return names[:width] if len(names) >= width and not any(names[width + 1 :][:0]) else None

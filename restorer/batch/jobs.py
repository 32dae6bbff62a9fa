"""Finds the inputs, and gives each a name in the output that no other has."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from restorer.batch.summary import is_summary
from restorer.files import split_part, suffix_of
from restorer.model.errors import InputError

_RESULT = re.compile(r"(.+)_(restored|std)")


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    # Relative to the output folder. The results add "_restored.tif" and the like.
    stem: Path
    # Why there is nothing to read, for a folder that is empty or closed.
    fault: str = ""


def stem_of(source: Path) -> str:
    """The name without its suffix. "field.fits[SCI,2]" gives "field_SCI_2"."""
    file, part = split_part(source)
    suffix = suffix_of(file.name) or file.suffix
    stem = file.name[: len(file.name) - len(suffix)] or file.name
    return stem if part is None else stem + "_" + re.sub(r"[^\w.-]+", "_", part)


def find_jobs(inputs: Sequence[str | os.PathLike[str]], output: Path) -> list[Job]:
    """One folder is mirrored in the output itself, and several each under its own name."""
    given = list({_absolute(Path(path)): Path(path) for path in inputs}.values())
    if not given:
        raise InputError("there are no inputs")
    folders = [path for path in given if path.is_dir()]
    files = [path for path in given if path not in folders]
    places = _places(files, with_name=False) | _places(folders, with_name=len(folders) > 1)
    jobs: dict[Path, Job] = {}
    for path in given:
        if path in folders:
            found = list(_within(path, places[path], output.resolve()))
            found = found or [Job(path, places[path] / "-", "it holds no file that can be read")]
        else:
            found = [Job(path, places[path] / stem_of(path))]
        for job in found:
            jobs.setdefault(_absolute(job.source), job)
    return _told_apart(list(jobs.values()))


def _absolute(path: Path) -> Path:
    # Links are not followed: a result is named after the link that the user sees.
    return Path(os.path.abspath(path))  # noqa: PTH100


def _places(paths: list[Path], with_name: bool) -> dict[Path, Path]:
    """Paths of equal name keep as much of their folders as tells them apart."""
    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(_folded(_absolute(path).name), []).append(path)
    places = {}
    for group in groups.values():
        parents = [_absolute(path).parent.parts for path in group]
        alike = takewhile(lambda names: len(set(names)) == 1, zip(*parents, strict=False))
        shared = max(len(list(alike)), 1)
        for path, parent in zip(group, parents, strict=True):
            places[path] = Path(*parent[shared:], _absolute(path).name if with_name else "")
    return places


def _within(folder: Path, place: Path, output: Path, above: tuple[Path, ...] = ()) -> Iterator[Job]:
    real = folder.resolve()
    if real in above or (above and real == output):
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: _in_counting_order(entry.name))
    except OSError as error:
        yield Job(folder, place / "-", error.strerror or str(error))
        return
    names = {entry.name for entry in entries}
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        path = folder / entry.name
        if path.is_dir():
            yield from _within(path, place / entry.name, output, (*above, real))
        elif suffix_of(entry.name) and not (_is_ours(path, names) and (above or real == output)):
            yield Job(path, place / stem_of(path))


def _is_ours(path: Path, beside: set[str]) -> bool:
    """Whether a batch wrote this. Results that lie among the inputs are not restored again."""
    if path.name.startswith("summary") and path.suffix == ".csv":
        return is_summary(path)
    match = _RESULT.fullmatch(stem_of(path))
    return bool(match and f"{match[1]}_report.json" in beside)


def inputs_among_results(jobs: Sequence[Job]) -> frozenset[Path]:
    named_so = (job.source for job in jobs if _RESULT.fullmatch(stem_of(job.source)))
    return frozenset(split_part(path)[0].resolve() for path in named_so)


def _in_counting_order(name: str) -> list[tuple[str, int]]:
    return [(text, int(n or -1)) for text, n in re.findall(r"(\D*)(\d*)", name)] + [(name, 0)]


def _folded(name: object) -> str:
    """Many disks do not tell names apart by case or by how an accent is encoded."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _told_apart(jobs: list[Job]) -> list[Job]:
    """a.png and a.tif become a_png and a_tif. What still collides is numbered."""
    counts = Counter(_folded(job.stem) for job in jobs)
    taken = {name for name, count in counts.items() if count == 1}
    named = []
    for job in jobs:
        stem = job.stem
        if counts[_folded(stem)] > 1:
            suffix = suffix_of(split_part(job.source)[0].name) or ""
            base = stem.name + suffix.replace(".", "_")
            stem, number = stem.with_name(base), 1
            while _folded(stem) in taken:
                number += 1
                stem = stem.with_name(f"{base}_{number}")
            taken.add(_folded(stem))
        named.append(Job(job.source, stem, job.fault))
    return named

"""A job's unfinished work, in a hidden folder beside its results.

Every file in it is JSON or plain numbers, and appears whole or not at all.
"""

import contextlib
import json
import shutil
import time
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from restorer.batch.fingerprints import digest_of
from restorer.batch.outputs import read_table
from restorer.files import atomic, write_whole
from restorer.model.arrays import Array
from restorer.model.errors import InputError
from restorer.pieces.budget import Budget
from restorer.pieces.choices import Choices
from restorer.pieces.layout import Layout
from restorer.pieces.piece import Piece
from restorer.pieces.shelf import Shelf, described, on_disk
from restorer.report import VERSION
from restorer.run import Run

FORMAT_VERSION = 1
SECONDS_BETWEEN_SAVES = 3.0
# Saving takes at most one part in so many of the time.
_WORK_FOR_EACH_SAVE = 25
# Stopping loses no more than this.
_SECONDS_WORTH_SAVING = 1.0
_DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile)


def folder_for(stem: Path) -> Path:
    return stem.with_name(f".{stem.name[:40]}.{digest_of(stem.name)[:8]}.checkpoint")


class Checkpoint(Shelf):
    """Nothing is written until the work is worth saving."""

    def __init__(self, stem: Path, fingerprint: dict[str, str], budget: Budget) -> None:
        super().__init__(budget.for_results)
        self._folder, self._budget = folder_for(stem), budget
        self._identity = {
            "format_version": FORMAT_VERSION,
            "restorer_version": VERSION,
            "fingerprint": fingerprint,
        }
        self._began = self._saved_at = time.perf_counter()
        self._interval = SECONDS_BETWEEN_SAVES
        self._written: set[int] = set()
        self._in_hand: tuple[int, Run | None] = 0, None
        self._has_head = False

    def is_foreign(self) -> bool:
        head = read_table(self._folder / "head.json")
        return any(head.get(key) != value for key, value in self._identity.items()) and bool(head)

    def load(self, overwrite: bool) -> None:
        """Takes up the work of an earlier run, which must be of the same input and recipe."""
        head = read_table(self._folder / "head.json")
        if head and self.is_foreign():
            if not overwrite:
                raise InputError(
                    f"{self._folder} holds unfinished work on another input, recipe or version of "
                    "Restorer. Use --overwrite to start again."
                )
            head = {}
        with contextlib.suppress(*_DAMAGE):
            fields: dict[str, Any] = {
                key: tuple(value) if isinstance(value, list) else value
                for key, value in head["layout"].items()
            }
            layout = Layout(**fields)
            # After running out of memory, users come back with a smaller budget.
            if layout.need <= self._budget.size or not self._budget.stated:
                self.layout, self.seconds = layout, float(head["seconds"])
        if self.layout is None:
            self.discard()
            return
        self._has_head = True
        for path in self._folder.iterdir():
            # What is damaged is done again.
            with contextlib.suppress(*_DAMAGE):
                self._take(path)

    def _take(self, path: Path) -> None:
        if path.suffix == ".part":
            path.unlink()
        elif path.suffix == ".choices":
            self.choices[int(path.stem)] = Choices.from_table(read_table(path))
            self._written.add(int(path.stem))
        elif path.suffix == ".piece":
            table = read_table(path)
            arrays = on_disk(path.with_suffix(".values"), table["arrays"])
            self.pieces[int(path.stem)] = Piece(arrays, table["record"], table["errors"])

    def resume(self, number: int, run: Run) -> None:
        path = self._folder / "run.npz"
        if not self._has_head:
            return
        with contextlib.suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
            table = json.loads(_Arrays(path)["table"].tobytes())
            if table["piece"] == number and archive.testzip() is None:
                run.resume(table["run"], _Arrays(path))

    def pause(self, number: int, run: Run | None) -> None:
        self._in_hand = number, run
        if time.perf_counter() - self._saved_at >= self._interval:
            self._save()

    def interrupt(self) -> None:
        """Saves now, if there is much to lose. Only for use at a pause, when the state is whole."""
        if time.perf_counter() - self._saved_at >= _SECONDS_WORTH_SAVING:
            self._save()

    def _save(self) -> None:
        began = time.perf_counter()
        number, run = self._in_hand
        state = None if run is None else run.saved()
        if state is None and not self.choices and not self.pieces:
            return
        # The disk may yet have room for the results, which are smaller.
        with contextlib.suppress(OSError):
            self._write_head()
            self.store()
            if state is not None:
                table = json.dumps({"piece": number, "run": state[0]}).encode()
                with atomic(self._folder / "run.npz") as temporary, temporary.open("wb") as file:
                    np.savez(file, *state[1], table=np.frombuffer(table, np.uint8))
        self._saved_at = time.perf_counter()
        self._interval = max(SECONDS_BETWEEN_SAVES, (self._saved_at - began) * _WORK_FOR_EACH_SAVE)

    def store(self) -> None:
        if not self._has_head:
            self._write_head()
        for key in self.choices.keys() - self._written:
            self._write(f"{key}.choices", self.choices[key].table())
            self._written.add(key)
        super().store()

    def _write_head(self) -> None:
        assert self.layout is not None
        seconds = self.seconds + time.perf_counter() - self._began
        facts = {"layout": asdict(self.layout), "seconds": seconds}
        self._write("head.json", self._identity | facts)
        self._has_head = True

    def _stored(self, number: int, piece: Piece) -> Piece:
        stored = super()._stored(number, piece)
        table = {"arrays": described(piece), "record": piece.record, "errors": piece.errors}
        self._write(f"{number}.piece", table)
        return stored

    def _write(self, name: str, table: dict[str, Any]) -> None:
        write_whole(self.folder() / name, json.dumps(table))

    def folder(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return self._folder

    def discard(self) -> None:
        if self._folder.exists():
            # First, so that a kill leaves nothing that passes for a checkpoint.
            (self._folder / "head.json").unlink(missing_ok=True)
            shutil.rmtree(self._folder)


@dataclass(frozen=True)
class _Arrays:
    """Those of an npz file, which is not held open."""

    path: Path

    def __getitem__(self, key: int | str) -> Array:
        with np.load(self.path, allow_pickle=False) as archive:
            return np.asarray(archive[key if isinstance(key, str) else f"arr_{key}"])

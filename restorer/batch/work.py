"""One input's way from its file to its results."""

import os
import shutil
from collections.abc import Generator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from restorer.batch.checkpoint import Checkpoint, folder_for
from restorer.batch.fingerprints import hashing, version_of
from restorer.batch.jobs import Job
from restorer.batch.order import Order
from restorer.batch.outputs import (
    move_into_place,
    read_table,
    report_path,
    result_paths,
    stage,
)
from restorer.batch.progress import Outcome, Step
from restorer.files import refuse_existing
from restorer.inputs import opened
from restorer.model.errors import InputError, RestorerError
from restorer.parts import Parts
from restorer.restoration import Restoration

# Larger pictures share the cores well enough by themselves.
_MOST_VALUES_BESIDE_OTHERS = 4_500_000


class Work:
    def __init__(self, job: Job, order: Order) -> None:
        self.job, self._order = job, order
        self._stem = order.output / job.stem
        self._staging = folder_for(self._stem) / "results"
        # Says that the staged files may replace others, whatever the call that moves them.
        self._overwrite_marker = self._staging / "overwrite"
        self._checkpoint: Checkpoint | None = None

    def run(self, share: int | None = None) -> Generator[Step, None, Outcome | None]:
        """The whole way. None if it is given a `share` of the memory, and is too large for it."""
        try:
            if earlier := (yield from self.open()):
                return earlier
            if share is not None and self.scan.data.size > _MOST_VALUES_BESIDE_OTHERS:
                return None
            restoration = self.prepare()
            if share is not None and restoration.plan.layout.need > share:
                return None
            return (yield from self._restore(restoration))
        except Exception as error:
            return self.failed(error)

    def _restore(self, restoration: Restoration) -> Generator[Step, None, Outcome]:
        assert self._checkpoint is not None
        verb = "resumed, " * bool(self._checkpoint.seconds)
        # No snapshot is kept, since each holds on to its piece's arrays.
        count, snapshots = restoration.plan.count, restoration.snapshots(watch=False)
        try:
            for progress, phase in map(attrgetter("progress", "phase"), snapshots):
                place = f" {min(int(progress * count) + 1, count)}/{count}" * (count > 1)
                yield progress, verb + phase + place
        except GeneratorExit:
            self._checkpoint.interrupt()
            raise
        yield 1.0, "writing"
        return self.finish(restoration)

    def open(self) -> Generator[Step, None, Outcome | None]:
        """The outcome, if an earlier run has left nothing to do."""
        job, order, overwrite = self.job, self._order, self._order.settings.overwrite
        if job.fault:
            raise InputError(job.fault)
        self._version = version_of(job.source)
        for digest in hashing(job.source):
            if digest is None:
                yield 0.0, "reading"
        self.size = self._version[0] if self._version else 0
        self._fingerprint = {"input": str(digest), "recipe": order.stamp}
        report = report_path(self._stem)
        checkpoint = Checkpoint(self._stem, self._fingerprint, order.budget)

        staged = read_table(self._staging / report.name)
        if self._is_ours(staged):
            # It was cut off while its finished files were being moved.
            files = move_into_place(
                self._staging, self._files(staged), self._overwrite_marker.exists()
            )
            checkpoint.discard()
            return Outcome(job.source, "done", files, staged)
        earlier = read_table(report)
        ours = self._completing = self._is_ours(earlier)
        stands = ours and not (overwrite and report.stat().st_mtime_ns <= order.began_ns)
        if stands and all(path.is_file() for path in self._files(earlier)):
            if not checkpoint.is_foreign():
                checkpoint.discard()
            return Outcome(job.source, "skipped", self._files(earlier), earlier)

        self.scan = opened(job.source)
        self._paths = result_paths(self.scan, self._stem, order.settings.format)
        for path in self._paths.values():
            if order.guarded and path.resolve() in order.guarded:
                raise InputError(f"its result would replace the input {path}. Choose another -o.")
        if not overwrite and not ours:
            if "fingerprint" in earlier:
                raise InputError(
                    f"{report} is of another input or recipe. Use --overwrite to replace it."
                )
            refuse_existing(self._paths.values())
        checkpoint.load(overwrite)
        self._checkpoint = checkpoint
        return None

    def prepare(self) -> Restoration:
        order = self._order
        return Restoration(
            Parts(self.scan),
            order.recipe,
            order.settings.threads,
            order.settings.truth,
            memory=order.budget,
            shelf=self._checkpoint,
            shared=order.choices,
        )

    def finish(self, restoration: Restoration) -> Outcome:
        assert self._checkpoint is not None
        if version_of(self.job.source) != self._version:
            raise InputError("it changed while it was being restored")
        result = restoration.result()
        facts = {"input": os.fspath(self.job.source), "fingerprint": self._fingerprint}
        result = replace(result, report=result.report | facts)
        self._checkpoint.interrupt()
        shutil.rmtree(self._staging, ignore_errors=True)
        self._staging.mkdir(parents=True)
        overwrite = self._order.settings.overwrite
        try:
            if overwrite:
                self._overwrite_marker.touch()
            elif not self._completing:
                refuse_existing(self._paths.values())
            files = stage(result, self.scan, self._paths, self._staging)
        except OSError:
            # On a full disk, the room is needed.
            shutil.rmtree(self._staging, ignore_errors=True)
            raise
        move_into_place(self._staging, files, overwrite)
        self._checkpoint.discard()
        return Outcome(self.job.source, "done", files, result.report)

    def failed(self, error: Exception) -> Outcome:
        """A full disk can be put right and the work resumed. A wrong input or recipe cannot."""
        try:
            if self._checkpoint is not None and isinstance(error, RestorerError):
                self._checkpoint.discard()
            folder_for(self._stem).rmdir()
        except OSError:
            pass
        return Outcome.of_failure(self.job.source, error)

    def _is_ours(self, report: dict[str, Any]) -> bool:
        return report.get("fingerprint") == self._fingerprint and "files" in report

    def _files(self, report: dict[str, Any]) -> tuple[Path, ...]:
        names = (Path(name).name for name in report["files"].values())
        return *(self._stem.with_name(name) for name in names), report_path(self._stem)

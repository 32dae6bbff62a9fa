"""Runs a recipe over files."""

import os
from collections.abc import Generator, Sequence
from pathlib import Path

from restorer.api import snapshots
from restorer.batch.jobs import find_jobs
from restorer.batch.outputs import refuse_existing, result_paths, write_result
from restorer.batch.progress import Outcome, Progress
from restorer.batch.settings import Settings
from restorer.files import read
from restorer.model.errors import InputError
from restorer.recipes import RecipeLike, as_recipe


def run_batch(
    inputs: Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    recipe: RecipeLike | None = None,
    settings: Settings | None = None,
) -> Generator[Progress, None, None]:
    """Restores files and folders into `output`. It works only while asked: to cancel, close it."""
    chosen, settings, output = as_recipe(recipe), settings or Settings(), Path(output)
    jobs = find_jobs(inputs, output)
    for n, job in enumerate(jobs):
        try:
            if job.fault:
                raise InputError(job.fault)
            scan, stem = read(job.source), output / job.stem
            if not settings.overwrite:
                refuse_existing(list(result_paths(scan, stem, settings.format).values()))
            for snapshot in snapshots(
                scan,
                {"recipe": chosen, "threads": settings.threads, "truth": settings.truth},
                watch=False,
            ):
                activity = f"{job.source.name}: {snapshot.phase}"
                yield Progress(n, len(jobs), (n + snapshot.progress) / len(jobs), activity)
            result = snapshot.result()
            files = write_result(
                result, scan, stem.parent, stem.name, format=settings.format, overwrite=True
            )
            outcome = Outcome(job.source, "done", files, result.report)
        except Exception as error:
            outcome = Outcome.of_failure(job.source, error)
        yield Progress(n + 1, len(jobs), (n + 1) / len(jobs), job.source.name, outcome)

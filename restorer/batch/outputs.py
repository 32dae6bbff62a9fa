"""The three files of a result."""

import contextlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from restorer.batch.jobs import stem_of
from restorer.files import output_suffix, refuse_existing, write, write_whole
from restorer.model.result import Result
from restorer.model.scan import Scan
from restorer.recipes import recipe_toml


def report_path(stem: Path) -> Path:
    return stem.with_name(f"{stem.name}_report.json")


def result_paths(scan: Scan, stem: Path, format: str | None = None) -> dict[str, Path]:
    """By role: "restored", "std" and "report"."""
    paths = {
        role: stem.with_name(f"{stem.name}_{role}{output_suffix(scan, role, format)}")
        for role in ("restored", "std")
    }
    return paths | {"report": report_path(stem)}


def write_result(
    result: Result,
    scan: Scan,
    folder: str | os.PathLike[str],
    stem: str | None = None,
    *,
    format: str | None = None,
    overwrite: bool = False,
) -> tuple[Path, ...]:
    """Writes the estimate, the error bars if there are any, and the report, and names them.

    None replaces an earlier file until all are on the disk.
    """
    folder = Path(folder)
    paths = result_paths(scan, folder / (stem or stem_of(scan.path or Path("data"))), format)
    if not overwrite:
        refuse_existing(paths.values())
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".restorer-", dir=folder) as staging:
        files = stage(result, scan, paths, Path(staging))
        return move_into_place(Path(staging), files, overwrite)


def stage(result: Result, scan: Scan, paths: dict[str, Path], staging: Path) -> tuple[Path, ...]:
    """Writes the files aside, and says where they are to go. The report is the last."""
    arrays = {"restored": result.estimate, "std": result.std}
    roles = [role for role, array in arrays.items() if array is not None]
    recipe = recipe_toml(result.recipe)
    for role, array in arrays.items():
        if array is not None:
            write(staging / paths[role].name, array, scan, role=role, recipe=recipe)
    record = result.report | {"files": {role: paths[role].name for role in roles}}
    write_whole(staging / paths["report"].name, json.dumps(record, indent=2) + "\n")
    return tuple(paths[role] for role in (*roles, "report"))


def move_into_place(staging: Path, files: tuple[Path, ...], overwrite: bool) -> tuple[Path, ...]:
    """Can be repeated after a kill. A report stands only beside the files that it describes."""
    *pictures, report = files
    if overwrite:
        earlier = read_table(report).get("files", {})
        report.unlink(missing_ok=True)
        bars = report.with_name(report.name.removesuffix("report.json") + "std")
        if len(pictures) == 1 and "std" in earlier:
            # They would pass for this result's.
            bars.with_name(bars.name + Path(earlier["std"]).suffix).unlink(missing_ok=True)
    for path in files:
        if (staging / path.name).exists() and (overwrite or not os.path.lexists(path)):
            (staging / path.name).replace(path)
    return files


def read_table(path: Path) -> dict[str, Any]:
    """A JSON object. Empty if the file is missing or damaged."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}

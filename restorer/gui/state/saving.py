"""What leaves the window: results, recipes and the numbers behind plots.

`restorer.batch` loads the compiler, so it is imported only where it is used.
"""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from restorer.files import atomic, output_suffix, suffix_of, write_whole
from restorer.model.recipe import Recipe
from restorer.recipes import recipe_toml

from .document import Document
from .frames import Trace
from .runs import Run


def stem_for(document: Document) -> str:
    from restorer.batch.jobs import stem_of

    path = document.source or document.scan.path
    return stem_of(path) if path else re.sub(r"\W+", "_", document.name.lower()).strip("_")


def suggested_name(run: Run, several: bool) -> str:
    number = f"_run{run.number}" * several
    return f"{stem_for(run.document)}{number}_restored{output_suffix(run.document.scan)}"


@dataclass(frozen=True)
class Destination:
    """The files of a result, named as the batch command names them, after one name typed."""

    run: Run
    typed: Path

    @property
    def _stem(self) -> str:
        name = self.typed.name
        return name[: len(name) - len(suffix_of(name) or "")].removesuffix("_restored") or "data"

    @property
    def _format(self) -> str | None:
        """None for the usual one, in which the error bars get a format that holds them."""
        suffix = suffix_of(self.typed.name)
        return None if suffix == output_suffix(self.run.document.scan) else suffix

    def existing(self) -> list[Path]:
        from restorer.batch.outputs import result_paths

        paths = result_paths(self.run.document.scan, self.typed.with_name(self._stem), self._format)
        return [path for path in paths.values() if path.exists()]

    def write(self, overwrite: bool) -> tuple[Path, ...]:
        from restorer.batch import write_result

        assert self.run.result is not None
        return write_result(
            self.run.result,
            self.run.document.scan,
            self.typed.parent,
            self._stem,
            format=self._format,
            overwrite=overwrite,
        )


def command_for(recipe: Recipe, document: Document) -> str:
    from restorer.batch import command_line

    return command_line(recipe, [document.source or "INPUT"])


def write_recipe(recipe: Recipe, path: Path) -> tuple[Path]:
    return write_bytes(recipe_toml(recipe).encode(), path)


def write_bytes(content: bytes, path: Path) -> tuple[Path]:
    return (write_whole(path, content),)


def write_traces(traces: list[Trace], path: Path) -> tuple[Path]:
    """One row a point, as the curves need not share their x."""
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["curve", "x", "y", "std"])
        for trace in traces:
            bars = [""] * len(trace.x) if trace.std is None else trace.std.tolist()
            points = zip(trace.x.tolist(), trace.y.tolist(), bars, strict=True)
            table.writerows([trace.name, *point] for point in points)
    return (path,)

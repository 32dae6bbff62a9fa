"""What tells whether an input or a recipe is the one that an earlier run had."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from restorer.batch.settings import Settings
from restorer.files import split_part
from restorer.model.contracts import KINDS
from restorer.model.errors import InputError
from restorer.model.plugin import Plugin
from restorer.model.recipe import Recipe
from restorer.recipes import recipe_table
from restorer.registry import registry
from restorer.tuning.defaults import with_preset


def _plugins(recipe: Recipe) -> Iterator[tuple[str, Plugin]]:
    return ((kind, plugin) for kind in KINDS if (plugin := getattr(recipe, kind)) is not None)


def plugin_files(recipe: Recipe) -> list[str]:
    entries = (registry().entry(kind, p.name) for kind, p in _plugins(recipe))
    return list(dict.fromkeys(e.origin for e in entries if e and e.origin.endswith(".py")))


def stamp_of(recipe: Recipe, settings: Settings) -> str:
    """Files count by what they hold, so a PSF may be moved but not edited."""
    recipe = with_preset(recipe)
    table = recipe_table(recipe)
    for kind, plugin in _plugins(recipe):
        for parameter in plugin.parameters():
            if parameter.kind == "source" and isinstance(
                path := getattr(plugin, parameter.name), str
            ):
                table[kind][parameter.name] = digest_of_file(path)
    truth = settings.truth and digest_of_file(settings.truth)
    return digest_of([table, settings.format, truth, *map(digest_of_file, plugin_files(recipe))])


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def digest_of_file(source: str | os.PathLike[str]) -> str:
    *_, digest = hashing(source)
    assert digest is not None
    return digest


def hashing(source: str | os.PathLike[str]) -> Iterator[str | None]:
    """Pauses with None while it reads, and ends with the SHA-256 and the chosen image's name."""
    path, part = split_part(source)
    digest = hashlib.sha256()
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot read {path}: it is not a file.")
        with path.open("rb") as file:
            while block := file.read(1 << 22):
                digest.update(block)
                yield None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    yield digest.hexdigest() + ("" if part is None else f"[{part}]")


def version_of(source: Path) -> tuple[int, int] | None:
    try:
        status = split_part(source)[0].stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns

"""What every job of a batch is told, in a form that can be sent to another process."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from restorer.batch.settings import Settings
from restorer.files import split_part
from restorer.model.contracts import KINDS
from restorer.model.errors import InputError
from restorer.model.plugin import Plugin
from restorer.model.recipe import Recipe
from restorer.pieces.budget import Budget
from restorer.pieces.choices import Choices
from restorer.recipes import recipe_from, recipe_table
from restorer.registry import registry
from restorer.tuning.defaults import with_preset


@dataclass(frozen=True)
class Order:
    output: Path
    table: dict[str, Any]
    settings: Settings
    budget: Budget
    # The one-file plugins that the recipe uses.
    plugin_files: tuple[str, ...]
    # Changes with the recipe, the files that it names, and the settings that change results.
    own_stamp: str
    # Each channel's choices, where the inputs are one series.
    shared: tuple[dict[str, Any], ...] = ()
    # Under `overwrite`, results at least this new are from this very batch, before it was cut off.
    began_ns: int = 0
    # Inputs that lie where results may go.
    guarded: frozenset[Path] = frozenset()

    @classmethod
    def of(cls, output: Path, recipe: Recipe, settings: Settings) -> "Order":
        table = recipe_table(recipe)
        # Checkpoints and workers have only the table to go by.
        recipe = recipe_from(table)
        if settings.truth is not None:
            settings = replace(settings, truth=Path(settings.truth).absolute())
        budget, files = Budget.of(settings.memory), tuple(plugin_files(recipe))
        return cls(output, table, settings, budget, files, stamp_of(recipe, settings))

    def __getstate__(self) -> dict[str, Any]:
        # The receiver may have to load a plugin's file before it can know its class.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def recipe(self) -> Recipe:
        known = {entry.origin for kind in KINDS for entry in registry().entries(kind).values()}
        for file in self.plugin_files:
            if file not in known:
                registry().add_file(file)
        return recipe_from(self.table)

    @cached_property
    def choices(self) -> list[Choices]:
        _ = self.recipe
        return list(map(Choices.from_table, self.shared))

    def sharing(self, choices: list[Choices]) -> "Order":
        return replace(self, shared=tuple(one.table() for one in choices))

    @cached_property
    def stamp(self) -> str:
        """Changes whenever anything but the input would change the results."""
        shared = [stamp_of(one.recipe, self.settings) for one in self.choices]
        return digest_of([self.own_stamp, shared]) if shared else self.own_stamp


def _plugins(recipe: Recipe) -> Iterator[tuple[str, Plugin]]:
    return ((kind, plugin) for kind in KINDS if (plugin := getattr(recipe, kind)) is not None)


def plugin_files(recipe: Recipe) -> list[str]:
    entries = (registry().entries(kind).get(p.name) for kind, p in _plugins(recipe))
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

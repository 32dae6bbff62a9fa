"""What every job of a batch is told, in a form that can be sent to another process."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from restorer.batch.fingerprints import digest_of, plugin_files, stamp_of
from restorer.batch.settings import Settings
from restorer.model.contracts import KINDS
from restorer.model.recipe import Recipe
from restorer.pieces.budget import Budget
from restorer.pieces.choices import Choices
from restorer.recipes import recipe_from, recipe_table
from restorer.registry import registry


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

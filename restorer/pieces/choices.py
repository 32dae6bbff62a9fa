"""Tuning that is done once and serves many pieces: all tiles, or all frames of a series."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from restorer.model.errors import InputError
from restorer.model.pausing import Pausing
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.recipes import recipe_from, recipe_table
from restorer.tuning.defaults import with_defaults
from restorer.tuning.tune import tune

T = TypeVar("T")


@dataclass(frozen=True)
class Choices:
    recipe: Recipe
    noise_sigma: float
    remarks: list[str]
    # Each channel's median and spread, which is all that is known where nothing was observed.
    levels: list[float]
    spreads: list[float]

    def table(self) -> dict[str, Any]:
        return vars(self) | {"recipe": recipe_table(self.recipe)}

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> "Choices":
        fields: dict[str, Any] = table | {"recipe": recipe_from(table["recipe"])}
        return cls(**fields)


def choose(survey: Measurement, recipe: Recipe, threads: int) -> Pausing[Choices]:
    yield
    tuned = yield from tune(survey, recipe, threads)
    # Bounds that tuning drew from the survey could cut off a brighter star elsewhere.
    chosen = tuned.recipe.replace(bounds=with_defaults(recipe, survey).bounds)
    guess = tuned.problem.guess().reshape(survey.linear.channels, -1)
    levels, spreads = np.median(guess, axis=1), guess.std(axis=1, dtype=np.float64)
    return Choices(chosen, tuned.noise_sigma, tuned.remarks, levels.tolist(), spreads.tolist())


def typical(series: Sequence[T], tuned: Callable[[T], Pausing[Choices]]) -> Pausing[Choices]:
    """The middle one of three frames' choices, so that one odd frame does not set them."""
    spread = dict.fromkeys(len(series) * sixth // 6 for sixth in (3, 1, 5))
    found: list[Choices] = []
    errors: list[InputError] = []
    for index in (*spread, *(n for n in range(len(series)) if n not in spread)):
        try:
            found.append((yield from tuned(series[index])))
        except InputError as error:
            errors.append(error)
        if len(found) == 3 or len(errors) == 8:
            break
    if not found:
        raise errors[0]
    found.sort(key=lambda choices: (choices.recipe.weight or 0.0) * choices.noise_sigma**2)
    return found[len(found) // 2]

"""The plugins that a recipe gets where it names none."""

import numpy as np

from restorer.model.contracts import Noise, Sampler
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.recipes import plugin_from, preset, recipe_from
from restorer.registry import registry

_NARROWEST_PHOTO = 16


def minimiser() -> Sampler:
    sampler = plugin_from("sampler", "proximal-descent")
    assert isinstance(sampler, Sampler)
    return sampler


def with_preset(recipe: Recipe) -> Recipe:
    """Everything that can be settled before the data are seen."""
    if recipe.preset is not None:
        chosen = preset(recipe.preset)
        if (
            chosen.analysis
            and chosen.analysis.brings_penalty
            and recipe.penalty
            and not recipe.analysis
        ):
            # The user's penalty needs an analysis that takes one.
            chosen = chosen.replace(analysis=None)
        recipe = recipe.over(chosen)
    return recipe.over(recipe_from({"operator": "identity", "seed": 0}))


def with_defaults(recipe: Recipe, measurement: Measurement) -> Recipe:
    if recipe.noise is None:
        recipe = recipe.replace(noise=_evident_noise(measurement))
    if recipe.preset is None and recipe.analysis is None and recipe.penalty is None:
        recipe = with_preset(recipe.replace(preset=_suitable_preset(recipe, measurement)))
    analysis = recipe.penalty.usual_analysis if recipe.penalty else "gradient"
    recipe = recipe.over(recipe_from({"analysis": analysis, "sampler": "kinetic"}))
    assert recipe.analysis is not None
    if recipe.analysis.brings_penalty:
        return recipe
    return recipe.over(recipe_from({"penalty": "l1"}))


def plain_preset(recipe: Recipe, measurement: Measurement) -> str:
    """For what the learned prior does not suit."""
    usual = recipe.noise.usual_preset if recipe.noise and measurement.local else None
    return usual or "piecewise"


def _suitable_preset(recipe: Recipe, measurement: Measurement) -> str:
    shape = measurement.linear.shape
    if measurement.local and len(shape) == 1:
        return "spectrum"
    # Tuning may yet find that the picture is no photograph.
    if len(shape) == 2 and min(shape) >= _NARROWEST_PHOTO:
        return "photo"
    return plain_preset(recipe, measurement)


def _evident_noise(measurement: Measurement) -> Noise:
    data = measurement.data
    asked = registry().entries("noise") if measurement.local and np.isrealobj(data) else {}
    shown = (
        name
        for name, entry in asked.items()
        if issubclass(entry.plugin, Noise) and entry.plugin.evident(data)
    )
    noise = plugin_from("noise", next(shown, "gaussian"))
    assert isinstance(noise, Noise)
    return noise

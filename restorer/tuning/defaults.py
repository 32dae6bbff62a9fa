"""The plugins that a recipe gets where it names none."""

from restorer.model.contracts import Sampler
from restorer.model.problem import Measurement
from restorer.model.recipe import Recipe
from restorer.recipes import plugin_from, preset, recipe_from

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
    if recipe.preset is None and recipe.analysis is None and recipe.penalty is None:
        recipe = with_preset(recipe.replace(preset=_suitable_preset(recipe, measurement)))
    analysis = recipe.penalty.usual_analysis if recipe.penalty else "gradient"
    recipe = recipe.over(
        recipe_from({"analysis": analysis, "noise": "gaussian", "sampler": "kinetic"})
    )
    assert recipe.analysis is not None
    if recipe.analysis.brings_penalty:
        return recipe
    return recipe.over(recipe_from({"penalty": "l1"}))


def _suitable_preset(recipe: Recipe, measurement: Measurement) -> str:
    if measurement.local and len(measurement.linear.shape) == 1:
        return "spectrum"
    if recipe.noise is not None and recipe.noise.usual_preset and measurement.local:
        return recipe.noise.usual_preset
    shape = measurement.linear.shape
    # Tuning may yet find that the picture is a drawing.
    return "photo" if len(shape) == 2 and min(shape) >= _NARROWEST_PHOTO else "piecewise"

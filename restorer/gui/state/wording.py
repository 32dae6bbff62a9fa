"""The users' words for plugins, presets and phases. Anything not listed goes by its own name."""

from typing import Any

import numpy as np

from restorer.model.parameters import Parameter
from restorer.model.recipe import Recipe
from restorer.recipes import preset_description, preset_names
from restorer.registry import registry

PHASES = {
    "tuning": "Choosing the settings",
    "minimising": "Minimising",
    "burn-in": "Burning in",
    "sampling": "Sampling",
    "done": "Finishing",
}
KIND_HELP = {
    "operator": "X: how the data were taken",
    "noise": "F: how the data scatter",
    "analysis": "D: what the penalty looks at",
    "penalty": "w: what the penalty charges",
    "sampler": "The algorithm",
}
_TROUBLES = {
    "identity": "Noise only",
    "gaussian-blur": "Soft blur",
    "defocus": "Out of focus",
    "motion": "Motion blur",
    "mask": "Missing or damaged parts",
    "downsample": "Too few pixels",
    "psf": "Blur, with a PSF file",
    "point-sources": "Blur, from stars or beads",
    "widefield": "Widefield microscope blur",
    "moffat": "Atmospheric seeing",
    "airy": "Diffraction",
    "fourier-mask": "Missing frequencies (MRI, radio)",
    "matrix": "Measured through a matrix",
    "random-projection": "Random projections",
}
_SUBJECTS = {
    "photo": "Photograph",
    "fast": "Photograph, fast, no error bars",
    "piecewise": "Flat areas with sharp edges",
    "fluorescence": "Fluorescence microscopy",
    "astronomy": "Stars and galaxies",
    "spectrum": "Spectrum or other signal",
    "sparse": "A few spikes",
}
_SAMPLERS = {"proximal-descent": "The minimiser (PEN)", "kinetic": "The mean (EWA)"}
# What the simple panel asks for, where that is not just a plugin's first or required parameters.
_ESSENTIAL = {"motion": ("length", "angle"), "widefield": ("na", "wavelength", "index", "voxel")}
_STARTS = {"motion.length": 9, "defocus.radius": 3, "moffat.fwhm": 3, "airy.radius": 3}
_PLAIN_LABELS = {"sigma": "Width σ", "index": "Refr. index"}
_LABELS = {"na": "NA", "fwhm": "FWHM"}

# A value, its label, and its tooltip.
Option = tuple[str | None, str, str]


def troubles() -> list[Option]:
    entries = registry().entries("operator")
    names = [name for name in _TROUBLES | dict.fromkeys(entries) if name in entries]
    return [(name, _TROUBLES.get(name, name), entries[name].plugin.summary()) for name in names]


def subjects() -> list[Option]:
    presets = preset_names()
    names = [name for name in _SUBJECTS | dict.fromkeys(presets) if name in presets]
    return [(name, _SUBJECTS.get(name, name), preset_description(name)) for name in names]


def plugins(kind: str) -> list[Option]:
    return [(name, name, e.plugin.summary()) for name, e in registry().entries(kind).items()]


def rival(kind: str, name: str) -> str:
    return (kind == "sampler" and _SAMPLERS.get(name)) or f"{kind.capitalize()} {name}"


def essential(name: str, parameters: tuple[Parameter, ...]) -> list[Parameter]:
    asked = _ESSENTIAL.get(name, [parameter.name for parameter in parameters[:1]])
    return [parameter for parameter in parameters if parameter.required or parameter.name in asked]


def starting_value(name: str, parameter: Parameter) -> Any:
    """For a blur that has to have a size, so that there is at once something to adjust."""
    return _STARTS.get(f"{name}.{parameter.name}")


def label(name: str, plain: bool = False) -> str:
    if plain and name in _PLAIN_LABELS:
        return _PLAIN_LABELS[name]
    return _LABELS.get(name, name.replace("_", " ").capitalize() if len(name) > 1 else name)


def request(name: str, lacking: list[str]) -> str:
    """For the parameters that a plugin cannot do without."""
    if name == "mask":
        return "Paint over what should be filled in, or choose a mask file."
    return f"Fill in {' and '.join(f'“{label(key)}”' for key in lacking)} for {name}."


def spelled(value: Any, digits: int | None = None) -> str:
    """As it would be typed: in full, unless the `digits` are limited."""
    if isinstance(value, tuple):
        return "x".join(spelled(part, digits) for part in value)
    if isinstance(value, float | np.floating):
        return f"{value:.{digits}g}" if digits else repr(float(value)).removesuffix(".0")
    if hasattr(value, "shape"):
        sides = " × ".join(map(str, value.shape[::-1]))
        return f"{'painted' if value.dtype == bool else 'array'}, {sides}"
    return "" if value is None else str(value)


def recipe_label(recipe: Recipe) -> str:
    prior = " on ".join(plugin.name for plugin in (recipe.penalty, recipe.analysis) if plugin)
    words = [prior or recipe.preset or "automatic"]
    if recipe.sampler is not None:
        words.append("mean" if recipe.sampler.stochastic else "minimiser")
    return ", ".join(words)

"""The record of a run, fit for JSON."""

from collections.abc import Mapping, Sequence
from importlib import metadata
from statistics import median
from typing import Any

from restorer.model.recipe import Recipe
from restorer.model.result import Region
from restorer.recipes import recipe_table
from restorer.view import View

FORMAT_VERSION = 1


def summary(view: View) -> dict[str, Any]:
    """What was chosen for one part, and how it went."""
    return {
        "recipe": recipe_table(view.recipe),
        "noise_sigma": view.tuned and view.tuned.noise_sigma,
        "weight": view.recipe.weight,
        "temperature": view.recipe.temperature,
        "calibration": view.recipe.calibration,
        "steps": view.step,
        "converged": view.converged,
        "verdict": view.verdict,
        "energy": view.energy,
        **view.diagnostics,
        "remarks": list(view.tuned.remarks) if view.tuned else [],
    }


def report(
    parts: Sequence[dict[str, Any]], total: int, recipe: Recipe, seconds: float
) -> dict[str, Any]:
    """From the summaries of the first of `total` parts. Several are listed under "parts"."""
    head = {"format_version": FORMAT_VERSION, "restorer_version": metadata.version("restorer")}
    if total == 1:
        return head | parts[0] | {"seconds": seconds}
    unconverged = total - sum(part["converged"] for part in parts)
    typical = {
        key: median(values) if (values := [p[key] for p in parts if p[key] is not None]) else None
        for key in ("noise_sigma", "weight", "temperature", "calibration")
    }
    return head | {
        "recipe": recipe_table(recipe),
        **typical,
        "steps": max(part["steps"] for part in parts),
        "converged": not unconverged,
        "verdict": f"Not converged in {unconverged} of {total} parts. Run more steps."
        if unconverged
        else f"Converged in all {total} parts.",
        "remarks": list(dict.fromkeys(remark for part in parts for remark in part["remarks"])),
        "seconds": seconds,
        "parts": list(parts),
    }


def region_table(regions: Mapping[str | int, Region]) -> list[dict[str, Any]]:
    figures = ("count", "mean", "mean_std", "sum", "sum_std")
    return [
        {"name": name}
        | {figure: getattr(region, figure) for figure in figures}
        | {
            "mean_interval_90": list(region.mean_interval()),
            "sum_interval_90": list(region.sum_interval()),
        }
        for name, region in regions.items()
    ]

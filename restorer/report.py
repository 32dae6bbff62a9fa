"""The record of a run, fit for JSON."""

import re
from collections.abc import Mapping, Sequence
from importlib import metadata
from statistics import median
from typing import Any

from restorer.model.recipe import Recipe
from restorer.model.result import Region
from restorer.recipes import recipe_table
from restorer.view import View

FORMAT_VERSION = 1
VERSION = metadata.version("restorer")


def chosen(recipe: Recipe, noise_sigma: float | None = None) -> dict[str, Any]:
    return {
        "recipe": recipe_table(recipe),
        "noise_sigma": noise_sigma,
        "weight": recipe.weight,
        "temperature": recipe.temperature,
        "calibration": recipe.calibration,
    }


def summary(view: View) -> dict[str, Any]:
    """What was chosen for one piece, and how it went."""
    return {
        **chosen(view.recipe, view.tuned.noise_sigma if view.tuned else None),
        "steps": view.step,
        "converged": view.converged,
        "verdict": view.verdict,
        "energy": view.energy,
        **view.diagnostics,
        "remarks": list(view.tuned.remarks) if view.tuned else [],
    }


def over_tiles(tiles: Sequence[dict[str, Any]], total: int) -> dict[str, Any]:
    """One part's summary, from those of the first of its `total` tiles."""
    if total == 1:
        return tiles[0]
    worst = {
        key: pick(values)
        for key, pick in (("burn_in", max), ("effective_samples", min), ("r_hat", max))
        if (values := [tile[key] for tile in tiles if key in tile])
    }
    return tiles[0] | _together(tiles, total, "tiles") | worst | {"energy": None, "tiles": total}


def _together(members: Sequence[dict[str, Any]], total: int, what: str) -> dict[str, Any]:
    unconverged = total - sum(member["converged"] for member in members)
    alike: dict[str, list[str]] = {}
    for member in members:
        for remark in member["remarks"]:
            alike.setdefault(wording(remark), []).append(remark)
    return {
        "steps": max(member["steps"] for member in members),
        "converged": not unconverged,
        "verdict": f"Not converged in {unconverged} of {total} {what}. Run more steps."
        if unconverged
        else f"Converged in all {total} {what}.",
        "remarks": [
            texts[0] if len(set(texts)) == 1 else f"In one of {len(texts)} such {what}: {texts[0]}"
            for texts in alike.values()
        ],
    }


def wording(remark: str) -> str:
    """Without its figures, which differ from piece to piece."""
    return re.sub(r"[\d.,]+", "", remark)


def report(
    parts: Sequence[dict[str, Any]], total: int, recipe: Recipe, seconds: float
) -> dict[str, Any]:
    """From the summaries of the first of `total` parts. Several are listed under "parts"."""
    head = {"format_version": FORMAT_VERSION, "restorer_version": VERSION}
    if total == 1:
        return head | parts[0] | {"seconds": seconds}
    typical = {
        key: median(values) if (values := [p[key] for p in parts if p[key] is not None]) else None
        for key in ("noise_sigma", "weight", "temperature", "calibration")
    }
    return head | {
        "recipe": recipe_table(recipe),
        **typical,
        **_together(parts, total, "parts"),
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

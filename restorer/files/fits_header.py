"""FITS headers: the pixel size in them, their WCS on a finer grid, and the recipe."""

import math
import re
from collections.abc import Mapping
from typing import Any

from restorer.files.pixel_size import MICRON, microns, positive

ARCSEC = "arcsec"
_ARCSECONDS = {"deg": 3600.0, "arcmin": 60.0, "arcsec": 1.0, "mas": 1e-3, "rad": 648e3 / math.pi}
_SKY = re.compile(r"RA\b|DEC\b|.(LON|LAT)\b|..(LN|LT)\b")
# Arcseconds a pixel, as instruments with no WCS give it.
_PLATE_SCALES = ("SECPIX{}", "PIXSCAL{}", "SECPIX", "PIXSCALE", "PIXSCAL", "PIXELSCL")
_DETECTOR_SIZES = {1: "XPIXSZ", 2: "YPIXSZ"}
_PIXEL_AREAS = ("PIXAR_SR", "PIXAR_A2")
# Distortions that are tied to the input's own pixels.
_TABULATED = re.compile(r"(CPDIS|CQDIS|CPERR|DP|DQ|D2IM|CNPIX|AMD[XY]|PPO)\d.*|D2IM.*|PLT.*")
_WCS = re.compile(
    r"(CTYPE|CRPIX|CRVAL|CDELT|CUNIT|CROTA|LTV)\d[A-Z]?|(CD|PC|PV|PS|LTM)\d_\d+[A-Z]?"
    r"|PC\d{6}|(A|B|AP|BP)_(\d+_\d+|ORDER|DMAX)|(WCSAXES|LONPOLE|LATPOLE)[A-Z]?"
)
_HEADING = "Restorer recipe:"
_RECIPE_WIDTH = 70


def number(header: Any, key: str, default: float) -> float:
    value = header.get(key)
    return value if isinstance(value, int | float) else default


def step(header: Any, world: int, pixel: int) -> float:
    """How far world axis `world` moves for one pixel along axis `pixel`."""
    has_matrix = f"CD{world}_{world}" in header or f"CD{world}_{pixel}" in header
    if has_matrix and f"PC{world}_{world}" not in header:
        return number(header, f"CD{world}_{pixel}", 0)
    turn = number(header, f"PC{world}_{pixel}", float(world == pixel))
    return turn * number(header, f"CDELT{world}", float(f"PC{world}_{world}" in header))


def pixel_size(header: Any, numbers: Mapping[str, int]) -> tuple[dict[str, float], str | None]:
    """The spacing and its unit. `numbers` gives each axis letter's FITS axis."""
    units = {n: str(header.get(f"CUNIT{n}", "")).strip() for n in numbers.values()}
    plane = {axis: numbers[axis] for axis in "YX" if axis in numbers}
    if len(plane) < 2:
        return positive({axis: abs(step(header, n, n)) for axis, n in plane.items()}), (
            units.get(plane.get("X", 0)) or None
        )
    angles = {}
    for n in plane.values():
        unit = units[n].lower().removesuffix("rees").removesuffix("ree")
        if unit in _ARCSECONDS or (not unit and _SKY.match(str(header.get(f"CTYPE{n}", "")))):
            angles[n] = _ARCSECONDS[unit or "deg"]
    on_sky = {
        axis: math.hypot(*(step(header, world, n) * scale for world, scale in angles.items()))
        for axis, n in plane.items()
    }
    stated = {
        axis: next(filter(None, (number(header, k.format(n), 0) for k in _PLATE_SCALES)), 0)
        for axis, n in plane.items()
    }
    lengths = {a: abs(step(header, n, n)) * (microns(units[n]) or 0) for a, n in numbers.items()}
    detector = {axis: number(header, _DETECTOR_SIZES.get(n, ""), 0) for axis, n in plane.items()}
    focal_length = number(header, "FOCALLEN", 0) * 1e3 or math.inf
    focused = {axis: size / focal_length * _ARCSECONDS["rad"] for axis, size in detector.items()}
    for sizes, name in (
        (on_sky, ARCSEC),
        (stated, ARCSEC),
        (lengths, MICRON),
        (focused, ARCSEC),
        (detector, MICRON),
    ):
        if positive(sizes).keys() >= plane.keys():
            return positive(sizes), name
    return {}, None


def regrid(header: Any, zoom: Mapping[int, int | None]) -> None:
    """Fit the header to a grid that is `zoom[n]` times finer along axis n, or unrelated (None)."""
    if all(factor == 1 for factor in zoom.values()):
        return
    unrelated = None in zoom.values()
    factors = {n: factor or 1 for n, factor in zoom.items()}
    across, down = factors.get(1, 1), factors.get(2, 1)
    sizes = {key.format(n): factors.get(n, 1) for n in (2, 1) for key in _PLATE_SCALES}
    sizes |= {key: factors.get(n, 1) for n, key in _DETECTOR_SIZES.items()}
    sizes |= dict.fromkeys(_PIXEL_AREAS, across * down)
    for key in set(header):
        if _TABULATED.fullmatch(key) or (unrelated and (_WCS.fullmatch(key) or key in sizes)):
            header.remove(key, ignore_missing=True, remove_all=True)
    for key in list(header):
        if match := re.fullmatch(r"(?:CTYPE|CRVAL)(\d)([A-Z]?)", key):
            n, version = match.groups()
            header.setdefault(f"CRPIX{n}{version}", 0.0)
            if not any(re.fullmatch(rf"CD\d_\d{version}", other) for other in header):
                header.setdefault(f"CDELT{n}{version}", 1.0)
    for key in set(header):
        value = header[key] if key else None
        if not isinstance(value, int | float):
            continue
        if match := re.fullmatch(r"(?:CRPIX|LTV)(\d)[A-Z]?", key):
            # Pixel 1 is centred on 1, so the frame's edge, which stays put, is at one half.
            header[key] = (value - 0.5) * factors.get(int(match[1]), 1) + 0.5
        elif match := re.fullmatch(r"(?:CDELT|CD\d_)(\d)[A-Z]?", key):
            header[key] = value / factors.get(int(match[1]), 1)
        elif match := re.fullmatch(r"PC(?:00)?(\d)(?:_|00)(\d)[A-Z]?", key):
            header[key] = value * factors.get(int(match[1]), 1) / factors.get(int(match[2]), 1)
        elif match := re.fullmatch(r"LTM(\d)_\d", key):
            header[key] = value * factors.get(int(match[1]), 1)
        elif match := re.fullmatch(r"([AB])P?_(\d+)_(\d+)", key):
            own = across if match[1] == "A" else down
            header[key] = value * own / (across ** int(match[2]) * down ** int(match[3]))
        elif key in sizes:
            header[key] = value / sizes[key]


def printable(text: str) -> str:
    return text.encode("unicode_escape").decode()


def add_recipe(header: Any, recipe: str) -> None:
    """HISTORY cards are short, ASCII and lose trailing spaces: hence escapes and bars."""
    header.append(("HISTORY", _HEADING), end=True)
    for line in map(printable, recipe.splitlines(keepends=True)):
        for start in range(0, len(line), _RECIPE_WIDTH):
            header.append(("HISTORY", f"|{line[start : start + _RECIPE_WIDTH]}|"), end=True)


def last_recipe(header: Any) -> str | None:
    history = list(header.get("HISTORY", []))
    if _HEADING not in history:
        return None
    latest = history[len(history) - history[::-1].index(_HEADING) :]
    text = "".join(card[1:-1] for card in latest if card.startswith("|"))
    return text.encode().decode("unicode_escape", "replace")

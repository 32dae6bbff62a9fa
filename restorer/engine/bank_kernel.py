"""The gradient, or the energy, of a filter bank under its knee penalty, on one band of rows.

A band's mirrored rows are copied into a slab, and its responses never leave the first-level cache.
All numbers that stand for arrays are addresses.
"""

from typing import Any

import numpy as np

from restorer.model.filter_bank import FULL_GAIN, MARGIN, flattening

from .native import (
    bits_of,
    bytes_at,
    doubles,
    float_of,
    floats,
    integers,
    move_floats,
    record,
    record_reader,
    zero_floats,
)
from .products import RUN, add_five, set_four

f32 = np.float32
ROWS = 32  # in a band
_LEFT = MARGIN + 1  # the column of a slab at which the picture starts

PLAN = record(
    "height width pitch plane channels mixing rows columns tail "
    "levels level_count gains gain_pitch groups places"
)
LEVEL = record("groups members taps shifts forward backward")
_plan, _level = record_reader(PLAN), record_reader(LEVEL)


def _smooth(target: int, source: int, pitch: int, count: int) -> None:
    """Adds the binomial smoothing of a plane, which is its own adjoint, to another."""
    out = floats(target + 4 * (pitch + 1))
    above, level, below = floats(source), floats(source + 4 * pitch), floats(source + 8 * pitch)
    for i in range(count - 2 * pitch - 2):
        sides = above[i] + above[i + 2] + below[i] + below[i + 2]
        near = above[i + 1] + below[i + 1] + level[i] + level[i + 2]
        out[i] += f32(0.0625) * sides + f32(0.125) * near + f32(0.25) * level[i + 1]


def _log(x: float) -> Any:
    """Of x ≥ 1, in a form that vectorises."""
    exponent = (bits_of(x) - 0x3F3504F3) >> 23
    mantissa = float_of(np.int32(bits_of(x) - (exponent << 23)))
    z = (mantissa - f32(1)) / (mantissa + f32(1))
    series = f32(2) + z * z * (f32(2 / 3) + z * z * (f32(2 / 5) + z * z * f32(2 / 7)))
    return f32(np.int32(exponent)) * f32(0.6931472) + z * series


def _squared_gain(stored: Any) -> Any:
    root = f32(np.int32(stored)) * f32(1 / FULL_GAIN)
    return root * root * (root * root)


def _fill(plan: Any, slab: int, x: int, x_plane: int, x_pitch: int, top: int, rows: int) -> None:
    width, columns = plan.width, integers(plan.columns)
    zero_floats(slab, 2 * plan.plane)
    for row in range(rows + 2 * MARGIN):
        line = floats(slab + 4 * ((row + 1) * plan.pitch + _LEFT))
        for channel in range(plan.channels):
            share = floats(plan.mixing)[channel]
            values = floats(x + channel * x_plane + integers(plan.rows)[top + row] * x_pitch)
            for i in range(width):
                line[i] += share * values[i]
        for i in range(MARGIN):
            line[i - MARGIN] = line[columns[i]]
            line[width + i] = line[columns[MARGIN + width + i]]
    if plan.level_count > 1:
        _smooth(slab + 4 * plan.plane, slab, plan.pitch, plan.plane)


def _respond(plan: Any, level: Any, source: int, responses: int, squares: int) -> None:
    """Responses lie by member and then by group, each a run of pixels."""
    for bundle in range((level.groups * level.members + 3) // 4):
        target, weights = responses + 16 * RUN * bundle, level.forward + 16 * level.taps * bundle
        set_four(target, plan.places, source, level.shifts, level.taps, weights)
    count, total, values = level.groups * RUN, floats(squares), floats(responses)
    for i in range(count):
        total[i] = values[i] * values[i]
    for member in range(1, level.members):
        values = floats(responses + 4 * member * count)
        for i in range(count):
            total[i] += values[i] * values[i]


def _push_back(
    plan: Any, level: Any, target: int, responses: int, squares: int, gains: int
) -> None:
    count, filters = level.groups * RUN, level.groups * level.members
    factors, gain, tail = floats(squares), bytes_at(gains), floats(plan.tail)[0]
    for i in range(count):
        squared_gain = _squared_gain(gain[i])
        factors[i] = squared_gain * flattening(squared_gain * factors[i], tail)
    for member in range(level.members):
        values = floats(responses + 4 * member * count)
        for i in range(count):
            values[i] *= factors[i]
    for bundle in range((level.taps + 4) // 5):
        places, weights = level.shifts + 40 * bundle, level.backward + 20 * filters * bundle
        add_five(target, places, responses, plan.places, filters, weights)


def _add_costs(plan: Any, level: Any, totals: int, squares: int, gains: int) -> None:
    costs, gain, tail = floats(squares), bytes_at(gains), floats(plan.tail)[0]
    for i in range(level.groups * RUN):
        squared = _squared_gain(gain[i]) * costs[i]
        root = np.sqrt(f32(1) + squared)
        costs[i] = (f32(1) - tail) * squared / (f32(1) + root) + tail * _log(root)
    total = doubles(totals)
    for group in range(level.groups):
        run = floats(squares + 4 * RUN * group)
        for i in range(RUN):
            total[i] += run[i]


def run_band(
    address: int, top: int, x: int, x_plane: int, x_pitch: int, scratch: int, out: int, totals: int
) -> int:
    """Writes the gradient's slab to `out` or, given `totals`, adds the energy to those."""
    plan = _plan(address)
    rows = min(ROWS, plan.height - top)
    slab_bytes = 8 * plan.plane
    pushed, squares = scratch + slab_bytes, scratch + 2 * slab_bytes
    responses = squares + 4 * RUN * plan.groups
    _fill(plan, scratch, x, x_plane, x_pitch, top, rows)
    zero_floats(pushed, slab_bytes // 4)
    for row in range(rows):
        gains = plan.gains + (top + row) * plan.gain_pitch
        for column in range(0, plan.width, RUN):
            for index in range(plan.level_count):
                level = _level(plan.levels + 48 * index)
                here = 4 * (index * plan.plane + (row + MARGIN + 1) * plan.pitch + column + _LEFT)
                _respond(plan, level, scratch + here, responses, squares)
                if totals:
                    _add_costs(plan, level, totals, squares, gains)
                else:
                    _push_back(plan, level, pushed + here, responses, squares, gains)
                gains += RUN * level.groups
    if not totals:
        _unfill(plan, pushed, out, rows)
    return 1


def _unfill(plan: Any, slab: int, out: int, rows: int) -> None:
    """The adjoint of `_fill`, but for the channels and the mirrored rows: see `join_bands`."""
    width, columns = plan.width, integers(plan.columns)
    if plan.level_count > 1:
        _smooth(slab, slab + 4 * plan.plane, plan.pitch, plan.plane)
    for row in range(rows + 2 * MARGIN):
        line = floats(slab + 4 * ((row + 1) * plan.pitch + _LEFT))
        for i in range(MARGIN):
            line[columns[i]] += line[i - MARGIN]
            line[columns[MARGIN + width + i]] += line[width + i]
        move_floats(out + 4 * row * width, slab + 4 * ((row + 1) * plan.pitch + _LEFT), width)


def join_bands(address: int, slabs: int, gradient: int) -> int:
    """Adds all slabs to a gradient of shape (channels, height, width), in a fixed order."""
    plan = _plan(address)
    width, line_bytes = plan.width, 4 * plan.width
    for top in range(0, plan.height, ROWS):
        for row in range(min(ROWS, plan.height - top) + 2 * MARGIN):
            place = integers(plan.rows)[top + row]
            source = floats(slabs + row * line_bytes)
            for channel in range(plan.channels):
                share = floats(plan.mixing)[channel]
                target = floats(gradient + (channel * plan.height + place) * line_bytes)
                for i in range(width):
                    target[i] += share * source[i]
        slabs += (ROWS + 2 * MARGIN) * line_bytes
    return 1

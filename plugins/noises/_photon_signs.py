"""Whether data that came without a word about their noise plainly are counts of photons.

Taken for Gaussian, their noise would be measured on the dark ground, and all that is bright would
keep it or, under a blur, have it amplified. But texture too can grow with the light, and so does
Gaussian noise that was clipped at black, and neither must pass.
"""

import numpy as np

import restorer

from ._photon_transfer import Blocks, blocks_of, by_chance, calm, line, one_photon

_MOST_BLOCKS, _FEWEST_BLOCKS = 4000, 24
# The variance in the light over that in the dark. Clipping alone makes it 3 or 4.
_GROWTH_OF_COUNTS, _GROWTH, _GROWTH_IF_CLIPPED = 1.4, 2.0, 5.5
_PILE = 0.01
# By what factor a variance may lie off the line, or coarser waves be stronger than the finest.
_SLACK = 1.4
_STANDARD_ERRORS = 4.0


def shows_photons(data: restorer.Array) -> bool:
    unit = float(np.nanmax(np.abs(data))) or 1.0
    blocks = blocks_of(data, unit, _MOST_BLOCKS)
    blocks = calm(blocks) if len(blocks.mean) else blocks
    photon = one_photon(blocks)
    if photon and np.median(blocks.mean) < photon:
        return True
    if np.count_nonzero(blocks.variance > 1e-20) < _FEWEST_BLOCKS:
        return False
    slope, intercept, _ = line(blocks, None)
    dark, bright = np.quantile(blocks.mean, [0.1, 0.98])
    most = slope * bright + intercept
    fit = np.maximum(slope * blocks.mean + intercept, 1e-3 * most)
    growth = most / np.quantile(fit, 0.1)
    if photon:
        return bool(growth >= _GROWTH_OF_COUNTS)
    clipped = np.mean(blocks.values == blocks.values.min()) > _PILE
    if growth < (_GROWTH_IF_CLIPPED if clipped else _GROWTH) or not bright > dark:
        return False
    return _follows(blocks, fit, (blocks.mean - dark) / (bright - dark))


def _follows(blocks: Blocks, fit: restorer.Array, light: restorer.Array) -> bool:
    """Whether the lit blocks hold white noise of the fitted variance. `light` runs from 0 to 1."""
    lit, top = light > 0.15, light > 0.6
    parts = top, lit & ~top
    if min(part.sum() for part in parts) < 2 or not blocks.variance[lit].all():
        return False
    shares = blocks.variance / fit
    high, middle = (np.median(blocks.variance[part]) for part in parts)
    # Among the few lit blocks of a short signal, even noise is often this much larger by chance.
    chance = np.exp(_STANDARD_ERRORS * np.sqrt(2 / (blocks.waves * top.sum())))
    return bool(
        high > chance * np.median(blocks.variance[~lit])
        and all(1 / _SLACK < np.median(shares[part]) < _SLACK for part in parts)
        and high > 1.3 * middle
        and np.median(blocks.detail[lit] / blocks.variance[lit]) < 1.2 * _SLACK
        and by_chance(shares[lit], blocks.waves, 1.1 * _SLACK)
    )

"""What the additive noises have in common."""

import numpy as np

import restorer

SIGMA = restorer.Param(above=0.0, unit="data", help="The standard deviation.")


def white(like: restorer.Array, random: np.random.Generator) -> restorer.Array:
    """Standard normal draws: in both parts, for complex data."""
    noise = random.standard_normal(like.shape)
    return noise + 1j * random.standard_normal(like.shape) if np.iscomplexobj(like) else noise

"""How often the 90% interval holds the truth inside a hole.

python benchmarks/holes.py
"""

import numpy as np
from common import photographs, print_table

import restorer

HOLES = {"A scratch of 3 px": (80, 3), "6 px": (6, 6), "14 px": (14, 14), "30 px": (30, 30)}
SIDE, SIGMA = 96, 5


def held(truth, sides, preset):
    hole = tuple(slice((SIDE - n) // 2, (SIDE + n) // 2) for n in sides)
    data = restorer.simulate(truth, noise=f"gaussian:sigma={SIGMA}").data
    data[hole] = np.nan
    low, high = restorer.restore(data, preset=preset).interval(0.9)
    return np.mean(((low <= truth) & (truth <= high))[hole])


def main():
    crops = [picture[100 : 100 + SIDE, 120 : 120 + SIDE] for picture in photographs()[::2]]
    rows = [
        [f"`{preset}`"]
        + [f"{np.mean([held(c, sides, preset) for c in crops]):.0%}" for sides in HOLES.values()]
        for preset in ("photo", "piecewise")
    ]
    print_table(["Preset", *HOLES], rows)


if __name__ == "__main__":
    main()

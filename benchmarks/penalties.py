"""A step with each separable penalty, against a step with l1.

Two are written here as a stranger would write them: one is only a formula, and the other is l1 over
again. All are timed in turn, in processor time, and each keeps the best of several rounds.

    python benchmarks/penalties.py [SIDE]
"""

import math
import sys
import time
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from common import photographs, print_table

import restorer
from restorer import testing


@dataclass(frozen=True)
class Cauchy(restorer.Penalty):
    name = "stranger: formula only"
    scale: Annotated[float, restorer.Param(min=0.0)] = 10.0

    def value(self, r):
        return math.log1p((r / self.scale) ** 2)


@dataclass(frozen=True)
class Twin(restorer.Penalty):
    name = "stranger: l1 again"

    def value(self, r):
        return abs(r)

    def prox(self, r, step):
        return r - step if r > step else 0.0


def run_time(data, penalty, sampler, steps):
    began = time.process_time()
    restorer.restore(
        data,
        noise="gaussian:sigma=20",
        analysis="gradient",
        penalty=penalty,
        sampler=sampler,
        weight=0.04,
        steps=steps,
        threads=1,
    )
    return time.process_time() - began


def step_times(data, penalties, sampler, steps):
    """From the difference between a long run and a short one, which leaves out the setting up."""
    rounds = [
        [[run_time(data, p, sampler, count) for count in (steps // 8, steps)] for p in penalties]
        for _ in range(6)
    ]
    short, long = np.min(rounds, axis=0).T
    return (long - short) / (steps - steps // 8)


def problem(side):
    """The data, and the penalties with l1 first."""
    clean = np.pad(photographs("set12")[-1], (0, side), mode="symmetric")[:side, :side]
    data = restorer.simulate(clean, noise="gaussian:sigma=20").data
    built_in = [testing.examples(p)[0] for p in testing.registered("penalty") if p.separable]
    return data, [*sorted(built_in, key=lambda p: p.name != "l1"), Cauchy(), Twin()]


def main(side):
    data, penalties = problem(side)
    samplers = ("kinetic", "semi-fblmc", "proximal-descent")
    times = [step_times(data, penalties, s, max(int(1.5e8 / data.size), 16)) for s in samplers]
    rows = [["l1, ns a pixel", *(f"{t[0] / data.size * 1e9:.2f}" for t in times)]]
    rows += [
        [penalty.name, *(f"{t[i] / t[0]:.2f}×" for t in times)]
        for i, penalty in enumerate(penalties)
        if i
    ]
    print_table([f"Penalty, at {side}² on one thread", *samplers], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 256)

"""The steps that `kinetic` saves over Semi-FBLMC, and the time the minimiser saves."""

import numpy as np
from common import best_time, photographs, print_table
from skimage.restoration import denoise_tv_chambolle

import restorer

CASES = {
    "noise 25": ("identity", 25, 0),
    "blur 1.6 px, noise 2": ("gaussian-blur:sigma=1.6", 2, 0),
    "half missing, noise 5": ("identity", 5, 0.5),
}
SLOW_STEPS = 20_000
WEIGHTS = 0.05, 0.1, 0.3


def steps_to_match(truth, operator, sigma, missing, temperature):
    """Each chain's error is its distance from the mean of a far longer, independent run."""
    data = restorer.simulate(truth, operator, f"gaussian:sigma={sigma}").data
    data[np.random.default_rng(0).random(data.shape) < missing] = np.nan
    recipe = restorer.restore(
        data, operator=operator, preset="piecewise", temperature=temperature
    ).recipe

    def mean(name, steps, seed=1):
        sampler = {"name": name, "smoothing": recipe.sampler.smoothing}
        return restorer.restore(
            data, recipe=recipe, sampler=sampler, steps=steps, seed=seed
        ).estimate

    def error(name, steps):
        return np.sqrt(np.mean((mean(name, steps) - reference) ** 2))

    reference = mean("kinetic", 2 * SLOW_STEPS, seed=2)

    goal, steps = error("semi-fblmc", SLOW_STEPS), SLOW_STEPS
    while error("kinetic", int(steps / 1.25)) <= goal:
        steps = int(steps / 1.25)
    return SLOW_STEPS / steps


def against_chambolle(truth, weight):
    """Our seconds, the peer's to the same energy, and how far that is above its least."""
    data = restorer.simulate(truth / 255, noise="gaussian:sigma=0.1").data.astype(np.float32)

    def energy(x):
        x = x.astype(float)
        slopes = np.hypot(np.diff(x, axis=0, append=x[-1:]), np.diff(x, append=x[:, -1:]))
        return np.sum((x - data) ** 2) / 2 + weight * slopes.sum()

    def ours():
        options = {"noise": "gaussian:sigma=1", "penalty": "l1", "sampler": "proximal-descent"}
        return restorer.restore(data, weight=weight, **options).estimate

    def peer(steps):
        return denoise_tv_chambolle(data, weight, eps=0, max_num_iter=steps)

    # The peer is timed at a count that still falls short.
    reached, least, steps = energy(ours()), energy(peer(4000)), 100
    while steps < 4000 and energy(peer(steps)) > reached:
        steps = int(steps * 1.3)
    return best_time(ours), best_time(lambda: peer(int(steps / 1.3)), 1), reached / least - 1


def main():
    truth = photographs()[0][100:228, 100:228]
    rows = [
        [name, *(f"{steps_to_match(truth, *case, heat):.0f}×" for heat in (None, 1))]
        for name, case in CASES.items()
    ]
    print_table(["Case", "Fewer steps at the default temperature", "At β = 1"], rows)
    found = {weight: against_chambolle(photographs("set12")[0], weight) for weight in WEIGHTS}
    rows = [[w, f"{above:+.0e}", f"{peer / ours:.0f}×"] for w, (ours, peer, above) in found.items()]
    print_table(["Weight", "Energy over Chambolle's at 4,000 steps", "Sooner to that energy"], rows)


if __name__ == "__main__":
    main()

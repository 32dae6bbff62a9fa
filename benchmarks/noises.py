"""Noise that is not white and Gaussian, with nothing said about it.

The default is set against itself when told the Gaussian level that the truth favours.
"""

import numpy as np
from common import coverage, photographs, print_table, psnr
from scipy import ndimage

import restorer


def smoothed(clean, random):
    noise = ndimage.gaussian_filter(random.standard_normal(clean.shape), 0.7)
    return clean + 15 * noise / noise.std(), clean


def enlarged(clean, random):
    clean = clean[:170, :170]
    return tuple(ndimage.zoom(a, 1.5) for a in (clean + random.normal(0, 15, clean.shape), clean))


def counted(peak):
    return lambda clean, random: (random.poisson(clean * peak / 255) * 255 / peak, clean)


CASES = {
    "Noise 15, smoothed over 0.7 px": smoothed,
    "Noise 15, then enlarged 1.5 times": enlarged,
    "10 photons in white": counted(10),
    "100 photons in white": counted(100),
}


def main():
    rows = []
    for name, damage in CASES.items():
        scores = []
        for seed, scene in enumerate(photographs()[2::3]):
            data, truth = damage(scene[:256, :256], np.random.default_rng(seed))
            result = restorer.restore(data)
            told = (
                restorer.restore(data, preset="fast", noise=f"gaussian:sigma={sigma}").estimate
                for sigma in np.std(data - truth) * np.geomspace(0.8, 2.4, 7)
            )
            best = max(psnr(estimate, truth) for estimate in told)
            ours = psnr(result.estimate, truth)
            scores.append([psnr(data, truth), ours, best, coverage(result, truth)])
        *decibels, covered = np.mean(scores, axis=0)
        rows.append([name, *(f"{value:.1f} dB" for value in decibels), f"{covered:.0%}"])
    print_table(["Noise", "Data", "Default", "Best Gaussian level", "90% intervals hold"], rows)


if __name__ == "__main__":
    main()

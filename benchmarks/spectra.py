"""Noisy spectra with peaks 3 to 60 samples wide, against Savitzky–Golay tuned with the truth."""

import numpy as np
from common import coverage, print_table
from scipy.signal import savgol_filter

import restorer


def spectrum(seed, shape, length=2048, peaks=12):
    """Peaks of the given shape on a sloping baseline; and each peak's place and full width."""
    random, x = np.random.default_rng(seed), np.arange(length)
    widths = random.permutation(np.geomspace(3, 60, peaks))
    places = np.round((np.arange(peaks) + random.uniform(0.3, 0.7, peaks)) * length / peaks)
    distance = (x - places[:, None]) / (widths[:, None] / 2)
    lines = {"Gaussian": 2.0 ** -(distance**2), "Lorentzian": 1 / (1 + distance**2)}[shape]
    return random.uniform(0.3, 1, peaks) @ lines + 0.2 * x / length, places.astype(int), widths


def decibels(estimate, truth):
    return -10 * np.log10(np.mean((estimate - truth) ** 2))


def best_savitzky_golay(data, truth):
    windows = [(window, order) for window in range(5, 62, 2) for order in (2, 4) if order < window]
    return max((savgol_filter(data, *w) for w in windows), key=lambda e: decibels(e, truth))


def peak_errors(estimate, truth, places, widths):
    """The mean signed relative error of the heights, and of the areas."""
    spans = [
        slice(max(p - int(w) - 3, 0), p + int(w) + 4) for p, w in zip(places, widths, strict=True)
    ]
    areas = [estimate[span].sum() / truth[span].sum() for span in spans]
    return np.mean(estimate[places] / truth[places]) - 1, np.mean(areas) - 1


def main():
    rows = []
    for shape in ("Gaussian", "Lorentzian"):
        for sigma in (0.01, 0.03, 0.1):
            figures = []
            for seed in range(100, 106):
                truth, *peaks = spectrum(seed, shape)
                data = truth + sigma * np.random.default_rng(seed).standard_normal(truth.shape)
                ours, peer = restorer.restore(data), best_savitzky_golay(data, truth)
                lead = decibels(ours.estimate, truth) - decibels(peer, truth)
                errors = (
                    *peak_errors(ours.estimate, truth, *peaks),
                    peak_errors(peer, truth, *peaks)[0],
                )
                figures.append([lead, coverage(ours, truth), *errors])
            lead, covered, *errors = np.mean(figures, axis=0)
            rows.append(
                [shape, sigma, f"{lead:.1f} dB", f"{covered:.0%}", *(f"{e:+.1%}" for e in errors)]
            )
    header = ["Peaks", "Noise", "Lead", "Coverage", "Heights", "Areas", "Savitzky–Golay's heights"]
    print_table(header, rows)


if __name__ == "__main__":
    main()

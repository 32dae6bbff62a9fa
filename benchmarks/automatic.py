"""`preset="piecewise"` with nothing tuned, against the best weight found with the truth.

python benchmarks/automatic.py [--quick] [--figure docs/images/calibration.png]
"""

import argparse
from statistics import NormalDist

import numpy as np
from common import best_time, photographs, print_table, psnr
from scipy import ndimage
from scipy.optimize import minimize_scalar
from skimage import restoration

import restorer

BLUR = "gaussian-blur:sigma=1.6"
# The operator, the noise, and the share of pixels that is missing.
CASES = {
    "noise 25": ("identity", 25, 0),
    "noise 8": ("identity", 8, 0),
    "blur 1.6 px, noise 2": (BLUR, 2, 0),
    "half missing, noise 5": ("identity", 5, 0.5),
}
SIDES = (4, 16, 48)
LEVELS = np.linspace(0.05, 0.99, 30)


def degraded(scene, operator, sigma, missing, random):
    """The data and their truth. A margin is cut off, so that the scene goes on past the frame."""
    data = scene if operator == "identity" else ndimage.gaussian_filter(scene, 1.6)
    data = data + sigma * random.standard_normal(scene.shape)
    data[random.random(scene.shape) < missing] = np.nan
    return data[8:-8, 8:-8], scene[8:-8, 8:-8]


def squares(shape, side, random, count=20):
    for _ in range(count):
        mask = np.zeros(shape, bool)
        mask[tuple(slice(a := random.integers(n - side), a + side) for n in shape)] = True
        yield mask


def best_with_truth(data, truth, recipe):
    """The same estimator, or its minimiser where that is better, at its best weight."""

    def loss(power, **changes):
        return -psnr(
            restorer.restore(data, recipe=recipe, strength=2**power, **changes).estimate, truth
        )

    search = {"bounds": (-2.5, 1.5), "options": {"xatol": 0.15}}
    minimiser = minimize_scalar(lambda p: loss(p, sampler="proximal-descent", steps=150), **search)
    return -min(minimiser.fun, minimize_scalar(loss, **search).fun)


def measure(scenes, operator, sigma, missing):
    """PSNRs, and errors in units of the error bar: of pixels, then of each size of square."""
    random, scores, errors = np.random.default_rng(1), [], [[] for _ in range(1 + len(SIDES))]
    for scene in scenes:
        data, truth = degraded(scene, operator, sigma, missing, random)
        masks = [mask for side in SIDES for mask in squares(truth.shape, side, random)]
        result = restorer.restore(data, operator=operator, preset="piecewise", regions=masks)
        scores.append([psnr(result.estimate, truth), best_with_truth(data, truth, result.recipe)])
        errors[0].extend((np.abs(result.estimate - truth) / result.std).ravel()[::7])
        for number, region in result.regions.items():
            off = abs(region.sum - truth[masks[number]].sum()) / region.sum_std
            errors[1 + number * len(SIDES) // len(masks)].append(off)
    return np.mean(scores, axis=0), [np.array(kind) for kind in errors]


def draw(errors, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3), layout="constrained")
    widths = [NormalDist().inv_cdf((1 + level) / 2) for level in LEVELS]
    labels = ["pixels", *(f"{side}×{side} regions" for side in SIDES)]
    for axes, (name, kinds) in zip(figure.subplots(1, 4, sharey=True), errors.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
        for label, kind in zip(labels, kinds, strict=True):
            axes.plot(LEVELS, [np.mean(kind <= width) for width in widths], label=label)
        axes.set(title=name, xlabel="stated level", xlim=(0, 1), ylim=(0, 1))
    figure.axes[0].set(ylabel="share that holds the truth")
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=90)


def against_unsupervised_wiener():
    rows = []
    for scene in photographs("set12")[-3:]:
        data, truth = degraded(
            np.pad(scene, 8, "reflect"), *CASES["blur 1.6 px, noise 2"], np.random.default_rng(2)
        )
        kernel = ndimage.gaussian_filter(np.pad([[1.0]], 6), 1.6, mode="constant")

        def ours(data=data):
            return restorer.restore(data, operator=BLUR, preset="piecewise").estimate

        def peer(data=data, kernel=kernel):
            return 255 * restoration.unsupervised_wiener(data / 255, kernel, clip=False, rng=0)[0]

        inside = (slice(16, -16),) * 2
        lead = psnr(ours()[inside], truth[inside]) - psnr(peer()[inside], truth[inside])
        rows.append([best_time(ours, 2), best_time(peer, 2), lead])
    ours, peer, lead = np.mean(rows, axis=0)
    header = ["512² deblurring", "Against unsupervised_wiener's time", "Lead, away from the edges"]
    print_table(header, [[f"{ours:.2f} s", f"{ours / peer:.1f}×", f"{lead:.1f} dB"]])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true", help="every fourth photograph")
    parser.add_argument("--figure")
    arguments = parser.parse_args()
    scenes, rows, errors = photographs()[:: 4 if arguments.quick else 1], [], {}
    for name, case in CASES.items():
        (ours, best), errors[name] = measure(scenes, *case)
        covered = [f"{np.mean(kind <= 1.645):.0%}" for kind in errors[name]]
        rows.append([name, f"{ours:.2f} dB", f"{best - ours:.2f} dB", *covered])
    regions = [f"{side}×{side}" for side in SIDES]
    print_table(["Case", "PSNR", "Short of the best", "90% intervals hold: pixels", *regions], rows)
    if arguments.figure:
        draw(errors, arguments.figure)
    against_unsupervised_wiener()


if __name__ == "__main__":
    main()

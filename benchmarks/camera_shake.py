"""Real shaken shots, given only the kernel, against filters that are tuned with the truth."""

from itertools import product

import numpy as np
from common import DATA, print_table, psnr
from scipy import ndimage, signal
from skimage import restoration

import restorer


def shots():
    folder = DATA / "camera-shake"
    for image, kernel in product((1, 2), range(1, 9)):
        yield (
            restorer.read(folder / f"im{image}_kernel{kernel}.png").data,
            np.load(folder / f"kernel{kernel}.npy").astype(float),
            restorer.read(folder / f"im{image}_sharp.png").data.astype(float),
        )


def scorer(shot, kernel, sharp):
    """PSNR over all that the shot and its original share. They are offset by some pixels, which
    is found from the data alone and is the same for every method."""
    blurred = ndimage.convolve(sharp, kernel / kernel.sum(), mode="nearest")

    def misfit(shift):
        moved = ndimage.shift(blurred, shift, order=1, mode="nearest")
        return np.var((moved - shot)[20:-20, 20:-20])

    shift = np.zeros(2)
    for stride, span in ((2, 3), (1, 1), (0.5, 1), (0.25, 1)):
        moves = stride * np.array(list(product(range(-span, span + 1), repeat=2)))
        shift = min(shift + moves, key=misfit)
    truth = ndimage.shift(sharp, shift, order=3, cval=np.nan, mode="constant")
    shared = ~np.isnan(truth)
    return lambda estimate: psnr(estimate[shared], truth[shared])


def padded(shot, kernel):
    """Ways to extend a shot so that a periodic filter does not ring, with the way back."""
    margin = 2 * len(kernel)
    inside = (slice(margin, -margin),) * 2
    for mode in ("edge", "symmetric"):
        wide = np.pad(shot.astype(float), margin, mode)
        ramp = signal.windows.tukey(len(wide), 1.6 * margin / len(wide))
        taper = np.outer(ramp, ramp)
        yield taper * wide + (1 - taper) * wide.mean(), inside


def best_wiener(shot, kernel, score):
    return max(
        score(restoration.wiener(wide, kernel, balance, clip=False)[inside])
        for wide, inside in padded(shot, kernel)
        for balance in np.geomspace(1e-4, 0.1, 13)
    )


def best_richardson_lucy(shot, kernel, score):
    best = -np.inf
    for wide, inside in padded(shot, kernel):
        estimate = wide
        for _ in range(120):
            ratio = wide / np.maximum(signal.fftconvolve(estimate, kernel, "same"), 1e-6)
            estimate = estimate * signal.fftconvolve(ratio, kernel[::-1, ::-1], "same")
            best = max(best, score(estimate[inside]))
    return best


def main():
    scores = []
    for shot, kernel, sharp in shots():
        score, operator = scorer(shot, kernel, sharp), {"name": "psf", "file": kernel}
        ours = [restorer.restore(shot, operator=operator, preset=p) for p in (None, "piecewise")]
        peers = best_wiener(shot, kernel, score), best_richardson_lucy(shot, kernel, score)
        scores.append([*(score(result.estimate) for result in ours), *peers, max(peers)])
    header = ["Default", "piecewise", "Wiener", "Richardson–Lucy", "The better of the two"]
    print_table(header, [[f"{value:.2f} dB" for value in np.mean(scores, axis=0)]])


if __name__ == "__main__":
    main()

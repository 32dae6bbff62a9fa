"""Stacks and star fields against scikit-image's Richardson–Lucy, and blur widths.

python benchmarks/instruments.py [--quick] [stacks] [stars] [widths]
"""

import sys
import time

import numpy as np
from common import DATA, photographs, print_table, psnr
from scipy import ndimage, signal
from skimage.restoration import richardson_lucy

import restorer
from restorer.recipes import plugin_from

QUICK = "--quick" in sys.argv


def filaments(shape, seed=0):
    """Ten wandering curves, 0.8 voxels wide."""
    random, scene = np.random.default_rng(seed), np.zeros(shape)
    for _ in range(10):
        place, heading = random.uniform(0.2, 0.8, 3) * shape, random.normal(0, [0.3, 1, 1])
        brightness = random.uniform(0.5, 1)
        for _ in range(240):
            heading += random.normal(0, [0.02, 0.06, 0.06])
            heading /= np.linalg.norm(heading)
            place += heading / 4
            if np.any(place < 2) or np.any(place > np.subtract(shape, 3)):
                break
            scene[tuple(np.rint(place).astype(int))] += brightness
    return ndimage.gaussian_filter(scene, 0.8)


def stack_cases(kernel):
    """The name, the truth, the data, and whether one gain is fitted before scoring."""
    scene = filaments((32, 64, 64), seed=3)
    blurred = np.maximum(signal.fftconvolve(scene, kernel, "same"), 0)
    for peak, ground in [(100, 2)] if QUICK else [(20, 0), (100, 2), (1000, 10)]:
        gain = peak / blurred.max()
        data = np.random.default_rng(0).poisson(gain * blurred + ground)
        yield f"filaments, {peak} photons", gain * scene + ground, data.astype(np.float32), False
    truth, data = (
        restorer.read(DATA / "microscopy" / f"bars_{n}.tif") for n in ("truth", "blurred")
    )
    yield "bars", truth.data.astype(float), data.data, True


def best_richardson_lucy(data, kernel, score):
    """Its best score and iteration. scikit-image cannot be watched, so its loop is mirrored."""
    estimate, scores = np.full(data.shape, 0.5, np.float32), []
    while len(scores) < 10 or len(scores) < 1.5 * np.argmax(scores) + 5:
        ratio = data / (signal.convolve(estimate, kernel, "same") + 1e-12)
        estimate *= signal.convolve(ratio, np.flip(kernel), "same")
        scores.append(score(estimate))
    iterations, began = int(np.argmax(scores)) + 1, time.perf_counter()
    estimate = richardson_lucy(data, kernel, iterations, clip=False)
    seconds = time.perf_counter() - began
    return score(estimate), iterations, seconds


def time_to(goal, data, score, **options):
    """Seconds from the call until a snapshot is that good."""
    began = time.perf_counter()
    for snapshot in restorer.iterate(data, **options):
        if score(snapshot.estimate) >= goal:
            return time.perf_counter() - began
    return np.inf


def stacks():
    path = DATA / "microscopy" / "bars_psf.tif"
    # Odd sides, so that the peer's centre is the file's too.
    kernel = np.pad(restorer.read(path).data, [(0, 1)] * 3)
    kernel /= kernel.sum()
    options, rows = {"operator": f"psf:file={path}", "preset": "fluorescence"}, []
    for name, truth, data, fits_gain in stack_cases(kernel):

        def score(estimate, truth=truth, fits_gain=fits_gain):
            gain = np.sum(estimate * truth) / np.sum(np.square(estimate, dtype=float))
            return psnr(estimate * (gain if fits_gain else 1), truth, truth.max())

        goal, iterations, seconds = best_richardson_lucy(data, kernel, score)
        restorer.restore(data, steps=2, **options)
        reached = min(time_to(goal, data, score, **options) for _ in range(3))
        flux = data.sum(dtype=float) if fits_gain else truth.sum()
        for label, sampler in ("default", None), ("minimiser", "proximal-descent"):
            result = restorer.restore(data, sampler=sampler, **options)
            held = ""
            if not (sampler or fits_gain):
                inside = np.abs(result.estimate - truth) <= 1.645 * result.std
                held = f"{inside.mean():.2f}, {inside[truth > 0.1 * truth.max()].mean():.2f}"
            rows.append(
                [
                    f"{name}, {label}",
                    f"{goal:.1f} dB at {iterations}, {seconds:.2f} s",
                    f"{score(result.estimate) - goal:+.1f} dB",
                    f"{result.estimate.sum() / flux:.3f}",
                    held,
                    f"{seconds / reached:.1f}×",
                    f"{result.report['seconds'] / seconds:.1f}× ({result.report['steps']} steps)",
                ]
            )
    header = [
        "",
        "Richardson–Lucy's best",
        "gain",
        "flux",
        "coverage: all, bright",
        "sooner to that quality",
    ]
    print_table([*header, "whole run over its time"], rows)


def stars():
    scan = restorer.read(DATA / "astronomy" / "spitzer_example_image.fits")
    operator = plugin_from("operator", f"psf:file={DATA / 'astronomy' / 'irac_ch2_flight.fits'}")
    data, reach = np.nan_to_num(scan.data).astype(float), 16
    distance = np.hypot(*(np.indices((2 * reach + 1,) * 2) - reach))
    peaks = np.argwhere((data == ndimage.maximum_filter(data, 2 * reach + 1)) & (data > 300))
    peaks = peaks[np.all((peaks >= reach) & (peaks < np.subtract(data.shape, reach)), axis=1)]

    def cutouts(image):
        return np.array(
            [image[y - reach :, x - reach :][: 2 * reach + 1, : 2 * reach + 1] for y, x in peaks]
        )

    before = cutouts(data)
    alone = before[:, distance > 5].max(axis=1) < 0.1 * before[:, reach, reach]
    before = before[alone]
    # One sky for both: in so crowded a field, a median falls as the faint stars get sharper.
    sky = np.median(before[:, distance > 13], axis=1)[:, None, None]

    def flux(images):
        return (images - sky)[:, distance <= 10].sum(axis=1)

    def darkest_ring(images):
        rings = [np.median(images[:, np.rint(distance) == r], axis=1) for r in range(2, 13)]
        return np.median(np.min(rings, axis=0) / np.median(images[:, distance > 13], axis=1))

    grid = restorer.Grid(data.shape, spacing=(1.2, 1.2), spacing_unit="arcsec")
    linear = operator.bind(grid)
    point = np.zeros((1, *linear.shape), np.float32)
    linear.framed(point)[0, reach, reach] = 1
    kernel = np.maximum(linear.forward(point)[0, : 2 * reach + 1, : 2 * reach + 1], 0)
    restorations = {
        "Richardson–Lucy, 30 iterations": lambda: richardson_lucy(data, kernel, 30, clip=False),
        "astronomy": lambda: restorer.restore(scan, operator=operator, preset="astronomy").estimate,
    }
    rows = []
    for name, restore in restorations.items():
        began = time.perf_counter()
        after = cutouts(restore())[alone]
        change = np.abs(flux(after) / flux(before) - 1)
        rows.append(
            [
                name,
                f"{np.median(after.max(axis=(1, 2)) / before.max(axis=(1, 2))):.1f}×",
                f"{np.median(change):.1%}, {change.max():.1%}",
                f"{darkest_ring(after):.2f}",
                f"{time.perf_counter() - began:.1f}",
            ]
        )
    header = [f"Spitzer, {alone.sum()} stars", "peak", "flux change: median, worst"]
    print_table([*header, "darkest ring over sky", "s"], rows)


def widths():
    operator, rows = plugin_from("operator", "gaussian-blur"), []
    pictures = photographs("bsd68") + photographs("set12")
    for noise in 1, 5:
        rows.append([noise])
        for sigma in 1, 1.5, 2.5, 4:
            errors = []
            for picture in pictures:
                data = ndimage.gaussian_filter(picture, sigma)
                data += np.random.default_rng(0).normal(0, noise, data.shape)
                found = operator.fitted(data[None], restorer.Grid(data.shape)).sigma[0]
                errors.append(abs(found / sigma - 1))
            rows[-1].append(f"{np.median(errors):.0%}, {np.sum(np.less(errors, 0.15))}")
    header = f"noise; median error, and how many of {len(pictures)} are within 15%"
    print_table([header, "1 px", "1.5 px", "2.5 px", "4 px"], rows)


if __name__ == "__main__":
    parts = stacks, stars, widths
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()

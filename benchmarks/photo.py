"""The learned prior against BM3D and scikit-image, on photographs that it was not trained on.

We estimate the noise. The peers are told it, and scikit-image's get their best setting.

    python benchmarks/photo.py [noise] [blur] [holes] [colour] [speed] [crops] [--every N]
"""

import argparse
import hashlib
import time
from pathlib import Path

import bm3d
import numpy as np
import platformdirs
from common import DATA, coverage, photographs, print_table, psnr
from PIL import Image, ImageDraw
from restorer_plugins.operators.psf import Psf
from scipy import ndimage
from skimage import data, restoration

import restorer

# The bm3d package's deblurring still calls the old name.
np.trapz = np.trapezoid
CACHE = Path(platformdirs.user_cache_dir("restorer-benchmarks"))


def with_noise(clean, sigma, seed):
    return clean + sigma * np.random.default_rng(seed).standard_normal(clean.shape)


def remembered(peer, taken, *arguments):
    """The peer's picture, from 0 to 255. BM3D is slow, so its results are kept on disk."""
    key = hashlib.sha256(taken.tobytes() + repr(arguments).encode()).hexdigest()[:20]
    path = CACHE / f"{peer.__name__}-{key}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, (255 * peer(taken / 255, *arguments)).reshape(taken.shape).astype("f"))
    return np.load(path)


def ours(taken, clean, **options):
    """PSNR of `fast` and of the default, and the default's coverage."""
    fast, default = (restorer.restore(taken, preset=p, **options) for p in ("fast", None))
    return psnr(fast.estimate, clean), psnr(default.estimate, clean), coverage(default, clean)


def row(label, scores):
    """Columns are means over the pictures. The last is a coverage."""
    *decibels, covered = np.mean(scores, axis=0)
    return [label, *(f"{value:.2f}" for value in decibels), f"{covered:.1%}"]


def total_variation(taken, weight):
    return restoration.denoise_tv_chambolle(taken, weight)


def non_local_means(taken, sigma, share):
    return restoration.denoise_nl_means(taken, 5, 6, h=share * sigma, sigma=sigma)


def noise(pictures):
    rows = []
    for sigma in (15, 25, 50):
        scores, unit = [], sigma / 255
        for seed, clean in enumerate(pictures):
            taken = with_noise(clean, sigma, seed)
            tried = (
                [remembered(total_variation, taken, k * unit) for k in (0.5, 0.7, 0.9, 1.1)],
                [remembered(non_local_means, taken, unit, k) for k in (0.45, 0.6)],
                [remembered(bm3d.bm3d, taken, unit)],
            )
            peers = [max(psnr(picture, clean) for picture in each) for each in tried]
            scores.append([*peers, *ours(taken, clean)])
        rows.append(row(sigma, scores))
    print_table(["Noise", "TV", "NL means", "BM3D", "fast", "default", "Coverage"], rows)


def deblurred(taken, sigma, kernel):
    return bm3d.bm3d_deblurring(taken[..., None], sigma, kernel)


def blur(pictures):
    """Blurs are periodic, as the peers assume."""
    line = np.exp(-0.5 * (np.arange(-12, 13) / 1.6) ** 2)
    shake = np.load(DATA / "camera-shake" / "kernel2.npy").astype(float)
    rows = []
    for label, kernel, sigma in [
        ("Gaussian 1.6 px, noise 2", np.outer(line, line), 2),
        ("Camera shake, noise 2.55", shake, 2.55),
    ]:
        kernel, scores = kernel / kernel.sum(), []
        operator = Psf(kernel, boundary="periodic")
        for seed, clean in enumerate(pictures):
            taken = with_noise(ndimage.convolve(clean, kernel, mode="wrap"), sigma, seed)
            wiener = max(
                psnr(restoration.wiener(taken, kernel, balance, clip=False), clean)
                for balance in np.geomspace(5e-4, 0.05, 9)
            )
            peer = psnr(remembered(deblurred, taken, sigma / 255, kernel), clean)
            scores.append([wiener, peer, *ours(taken, clean, operator=operator)])
        rows.append(row(label, scores))
    print_table(["Blur", "Wiener", "BM3D", "fast", "default", "Coverage"], rows)


def biharmonic(taken):
    return restoration.inpaint_biharmonic(np.nan_to_num(taken), np.isnan(taken))


def holes(pictures):
    rows = []
    for sigma in (0, 5):
        scores = []
        for seed, clean in enumerate(pictures):
            missing = np.random.default_rng(seed + 100).random(clean.shape) < 0.5
            taken = np.where(missing, np.nan, with_noise(clean, sigma, seed))
            scores.append([psnr(remembered(biharmonic, taken), clean), *ours(taken, clean)])
        rows.append(row(sigma, scores))
    print_table(["Half missing, noise", "Biharmonic", "fast", "default", "Coverage"], rows)


def colour(_):
    scores = []
    for seed, clean in enumerate(photographs("colour")):
        taken = with_noise(clean, 25, seed)
        peer = psnr(remembered(bm3d.bm3d_rgb, taken, 25 / 255), clean)
        scores.append([peer, *ours(taken, clean, channel_axis=-1)])
    print_table(["Colour, noise", "BM3D", "fast", "default", "Coverage"], [row(25, scores)])


def speed(pictures):
    """The three take turns, so that other work on the machine slows them alike."""
    methods = {
        "BM3D": lambda taken, sigma: bm3d.bm3d(taken / 255, sigma / 255),
        "fast": lambda taken, _: restorer.restore(taken, preset="fast"),
        "default": lambda taken, _: restorer.restore(taken),
    }
    for method in methods.values():
        method(with_noise(pictures[0], 25, 0), 25)
    clocks = time.perf_counter, time.process_time
    totals = {name: np.zeros(2) for name in methods}
    for seed, clean in enumerate(pictures):
        sigma = (15, 25, 50)[seed % 3]
        taken = with_noise(clean, sigma, seed)
        for name, method in methods.items():
            began = np.array([clock() for clock in clocks])
            method(taken, sigma)
            totals[name] += [clock() for clock in clocks] - began
    rows = [
        [name, f"{total[0] / len(pictures):.2f}", *(f"{r:.1f}×" for r in totals["BM3D"] / total)]
        for name, total in totals.items()
    ]
    print_table(["Method", "Seconds a picture", "Speed against BM3D", "In processor time"], rows)


def crops(_):
    """Writes the picture in the manual, from two CC0 photographs that scikit-image ships."""
    names = ["Truth", "Noise 25", "piecewise", "BM3D", "photo", "Its error bars"]
    cuts = [(data.camera(), 90, 190), (data.chelsea().mean(axis=2), 70, 110)]
    side, zoom, caption = 112, 2, 22
    cell = side * zoom + 4
    sheet = Image.new("L", (cell * len(names) - 4, (cell + caption) * len(cuts) - 4), 255)
    for index, (clean, top, left) in enumerate(cuts):
        taken = with_noise(clean.astype(float), 25, index)
        plain, learned = (restorer.restore(taken, preset=name) for name in ("piecewise", "photo"))
        peer = remembered(bm3d.bm3d, taken, 25 / 255)
        pictures = [clean, taken, plain.estimate, peer, learned.estimate, 12 * learned.std]
        for column, (name, picture) in enumerate(zip(names, pictures, strict=True)):
            crop = np.clip(picture[top : top + side, left : left + side], 0, 255).round()
            x, y = column * cell, index * (cell + caption)
            grown = np.kron(crop, np.ones((zoom, zoom))).astype(np.uint8)
            sheet.paste(Image.fromarray(grown), (x, y + caption))
            score = f", {psnr(picture, clean):.2f} dB" if 0 < column < 5 else ""
            ImageDraw.Draw(sheet).text((x + 2, y + 3), name + score, 0, font_size=14)
    path = Path(__file__).resolve().parents[1] / "docs" / "images" / "learned-prior.png"
    path.parent.mkdir(exist_ok=True)
    sheet.save(path, optimize=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (noise, blur, holes, colour, speed, crops)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1])
    parser.add_argument("--every", type=int, default=1, help="Use every Nth photograph.")
    call = parser.parse_args()
    for name in call.parts:
        parts[name](photographs()[:: call.every])

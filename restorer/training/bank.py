"""A filter bank and its penalty, in trainable form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor, nn
from torch.nn import functional

from restorer.model.filter_bank import MARGIN

from .descent import Array, Band, mirror

GRID = 32  # frequencies along each axis at which a bank's norm is measured


class Shape(NamedTuple):
    level: int
    side: int
    groups: int
    members: int


def _cosines(side: int) -> Tensor:
    """The zero-mean 2-D cosine basis as rows, lowest frequency first."""
    line = dct(np.eye(side), norm="ortho", axis=0)
    order = sorted(np.ndindex(side, side), key=lambda pair: pair[0] ** 2 + pair[1] ** 2)
    return torch.tensor(
        np.array([np.outer(line[i], line[j]).ravel() for i, j in order[1:]])
    ).float()


def _oriented_waves(shape: Shape) -> Tensor:
    """Windowed waves, of one direction and frequency in each group: a good place to start."""
    y, x = np.mgrid[: shape.side, : shape.side] - shape.side // 2
    window = np.exp(-(x**2 + y**2) / (2 * (0.3 * shape.side) ** 2))
    waves = []
    for group in range(shape.groups):
        angle = np.pi * group / shape.groups
        frequency = (1.1, 2.2)[group % 2] if shape.side > 3 else 1.3
        phase = frequency * (x * np.cos(angle) + y * np.sin(angle))
        for member in range(shape.members):
            wave = np.cos(phase * (1 + 0.4 * (member // 2)) + np.pi / 2 * member)
            waves.append((window * wave).ravel())
    return torch.tensor(np.array(waves)).float()


class _Filters(nn.Module):
    """Zero-mean filters of one shape. Each group has unit norm times a learned amplitude."""

    basis: Tensor
    waves: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.register_buffer("basis", _cosines(shape.side))
        start = functional.normalize(_oriented_waves(shape) @ self.basis.T)
        start = start + 0.03 * torch.randn_like(start)
        self.direction = nn.Parameter(start.reshape(shape.groups, shape.members, -1))
        self.log_amplitude = nn.Parameter(torch.zeros(shape.groups))

        rows, columns = np.meshgrid(
            2 * np.pi * np.fft.fftfreq(GRID), 2 * np.pi * np.fft.rfftfreq(GRID), indexing="ij"
        )
        taps = np.indices((shape.side, shape.side)).reshape(2, -1, 1) * 2**shape.level
        waves = np.exp(1j * (taps[0] * rows.ravel() + taps[1] * columns.ravel()))
        for level in range(shape.level):
            waves *= (np.cos(2**level * rows / 2) * np.cos(2**level * columns / 2)).ravel() ** 2
        self.register_buffer("waves", torch.tensor(np.stack([waves.real, waves.imag])).float())

    def taps(self) -> Tensor:
        norm = self.direction.square().sum((1, 2), keepdim=True).sqrt()
        return (self.direction / norm * (3 * self.log_amplitude).exp()[:, None, None]) @ self.basis


class Bank(nn.Module):
    """Filters scaled to a fixed ‖D‖², the stiffness, which bounds the steps of a minimisation.

    With q = √(1 + (r/knee)²), the penalty is knee²·((1 − tail)·q + tail·log q).
    """

    def __init__(self, shapes: Sequence[Shape], stiffness: float, knee: float) -> None:
        super().__init__()
        self.shapes = shapes
        self.stiffness = stiffness
        self.groups = sum(shape.groups for shape in shapes)
        self.parts = [_Filters(shape) for shape in shapes]
        self.registered = nn.ModuleList(self.parts)
        # Scalars are stored shrunk, so that they learn faster than the filters' taps.
        self.log_knee = nn.Parameter(torch.tensor(knee).log() / 3)
        self.logit_tail = nn.Parameter(torch.tensor(0.0))

    def penalty(self) -> tuple[Tensor, Tensor]:
        """The knee and the tail."""
        return (3 * self.log_knee).exp(), (5 * self.logit_tail).sigmoid()

    def filters(self) -> list[Tensor]:
        """For each shape, taps as (groups, members, side, side)."""
        taps = [part.taps() for part in self.parts]
        powers = [
            (rows.flatten(0, 1) @ part.waves).square().sum((0, 1))
            for rows, part in zip(taps, self.parts, strict=True)
        ]
        spectrum = torch.stack(powers).sum(0)
        # The true maximum, with the gradient of a smooth one.
        peak = spectrum.max().detach()
        smooth = (spectrum / peak).pow(16).sum().pow(1 / 16)
        scale = (self.stiffness / peak * smooth.detach() / smooth).sqrt()
        return [
            (scale * rows).reshape(shape.groups, shape.members, shape.side, shape.side)
            for rows, shape in zip(taps, self.shapes, strict=True)
        ]

    def _with_gains(self, gains: Tensor) -> list[tuple[Shape, Tensor, Tensor]]:
        shares = gains.split([shape.groups for shape in self.shapes], dim=1)
        return list(zip(self.shapes, self.filters(), shares, strict=True))

    @torch.no_grad()
    def bands(self, gains: Tensor) -> list[Band]:
        """Today's numbers, for gains of shape (crops, groups, height, width)."""
        knee, tail = map(float, self.penalty())
        return [
            Band(shape.level, taps.numpy(), knee, tail, functional.pad(share, [MARGIN] * 4).numpy())
            for shape, taps, share in self._with_gains(gains)
        ]

    def energy_gap(self, high: Array, low: Array, gains: Tensor) -> Tensor:
        """The energy at `high` less that at `low`, for each crop."""
        levels = [torch.from_numpy(np.stack([mirror(high), mirror(low)]))]
        for level in range(max(shape.level for shape in self.shapes)):
            image, shift = levels[-1], 2**level
            for axis in (-1, -2):
                image = (2 * image + image.roll(shift, axis) + image.roll(-shift, axis)) / 4
            levels.append(image)
        knee, tail = self.penalty()
        gap = torch.zeros(len(high))
        for shape, taps, share in self._with_gains(gains):
            patches = _patches(levels[shape.level], shape)
            members = (taps / knee).flatten(2).unbind(1)
            squares = sum(((rows @ patches).square() for rows in members), torch.tensor(0.0))
            share = share.transpose(0, 1).square().reshape(shape.groups, 1, len(high), -1)
            roots = (1 + share * squares.view(shape.groups, 2, len(high), -1)).sqrt()
            above, below = roots.unbind(1)
            linear, logarithmic = (above - below).sum((0, 2)), (above / below).log().sum((0, 2))
            gap = gap + knee**2 * ((1 - tail) * linear + tail * logarithmic)
        return gap


def _patches(mirrored: Tensor, shape: Shape) -> Tensor:
    """One row for each tap, one column for each pixel inside the margin."""
    spacing = 2**shape.level
    reach = spacing * (shape.side // 2)
    inner = slice(MARGIN - reach, reach - MARGIN or None)
    windows = mirrored[..., inner, inner].unfold(2, 2 * reach + 1, 1).unfold(3, 2 * reach + 1, 1)
    taps = windows[..., ::spacing, ::spacing]
    return taps.permute(4, 5, 0, 1, 2, 3).reshape(shape.side**2, -1)

"""The guide, in trainable form: it reads a first estimate and gives each filter a gain per pixel.

The `learned` analysis runs the same layers in NumPy.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pad

from .descent import Array

FINE, COARSE = 32, 48  # features at full resolution, and at a half and a quarter of it


def _layer(inputs: int, outputs: int, side: int, gain: float = 1.0) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, side, padding=side // 2)
    layer.weight.data = (gain * layer.weight.data).contiguous(memory_format=torch.channels_last)
    return layer


class Guide(nn.Module):
    def __init__(self, groups: int) -> None:
        super().__init__()
        self.raw_probes = nn.Parameter(0.15 * torch.randn(FINE, 25))
        self.hints = nn.Parameter(torch.zeros(3, FINE))
        self.enter = _layer(FINE, FINE, 1)
        self.down = _layer(FINE, COARSE, 3)
        self.deep = _layer(COARSE, COARSE, 3)
        self.deeper = _layer(COARSE, COARSE, 3)
        self.up = _layer(COARSE, COARSE, 3)
        self.narrow = _layer(COARSE, FINE, 1)
        self.leave = _layer(FINE, groups, 3, gain=0.1)
        self.shortcut = _layer(FINE, groups, 1, gain=0.1)
        # Elsewhere bfloat16 is emulated, and slower than float32.
        self.reduced = bool(torch.cpu._is_avx512_bf16_supported())

    def probes(self) -> Tensor:
        """Zero-mean 5×5 filters, as rows. The guide sees only the size of their responses."""
        return 3 * (self.raw_probes - self.raw_probes.mean(1, keepdim=True))

    def forward(self, estimate: Array, hints: Array) -> Tensor:
        """The logits of the gains, as (crops, groups, height, width). Sides divide by 4."""
        image = pad(torch.from_numpy(estimate), [2] * 4, mode="reflect")
        patches = image.unfold(1, 5, 1).unfold(2, 5, 1).flatten(3)
        responses = (patches @ self.probes().T).permute(0, 3, 1, 2)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.reduced):
            responses = responses.bfloat16() if self.reduced else responses
            features = (1 + responses.abs()).log() - 0.5
            told = (torch.from_numpy(hints) @ self.hints)[:, :, None, None]
            fine = (self.enter(features) + told).relu()
            half = self.down(avg_pool2d(fine, 2)).relu()
            quarter = self.deeper(self.deep(avg_pool2d(half, 2)).relu()).relu()
            half = self.up(half + interpolate(quarter, scale_factor=2)).relu()
            fine = (fine + interpolate(self.narrow(half), scale_factor=2)).relu()
            logits: Tensor = self.leave(fine) + self.shortcut(features)
        return logits.float().contiguous()

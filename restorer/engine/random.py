"""Normal draws keyed by (seed, step, position), so that threads and restarts cannot change them.

Philox4x32-7 is from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3",
who show that it passes all of BigCrush.
Box–Muller is written with minimax polynomials, good to 10⁻⁵, as calls to libm would not vectorise.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from .cache import OPTIONS
from .layout import BLOCK
from .native import bits_of, float_of, floats, integers

f32, i32, u64 = np.float32, np.int32, np.uint64
_inlined: Any = njit(forceinline=True, **OPTIONS)

_LOW, _HALF = u64(0xFFFFFFFF), u64(32)
_MULTIPLIERS = u64(0xD2511F53), u64(0xCD9E8D57)
_KEY_STEPS = u64(0x9E3779B9), u64(0xBB67AE85)
_QUARTER = BLOCK // 4
_BITS_OF_SQRT_HALF = 0x3F3504F3


def philox(c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any) -> tuple[Any, Any, Any, Any]:
    """Four 32-bit words, each held in 64 bits, which is the width that vector multiplies give."""
    for _ in range(7):
        p0, p1 = _MULTIPLIERS[0] * (c0 & _LOW), _MULTIPLIERS[1] * (c2 & _LOW)
        c0, c1, c2, c3 = (p1 >> _HALF) ^ c1 ^ k0, p1, (p0 >> _HALF) ^ c3 ^ k1, p0
        k0, k1 = k0 + _KEY_STEPS[0], k1 + _KEY_STEPS[1]
    return c0 & _LOW, c1 & _LOW, c2 & _LOW, c3 & _LOW


def normal_pair(radial: Any, angular: Any) -> tuple[Any, Any]:
    """Two independent standard normals from two random 32-bit integers."""
    # The uniform is (|radial| + ½)/2³¹: a power of two times a number between √½ and √2.
    bits = i32(bits_of(abs(f32(radial)) + f32(0.5)) - (_BITS_OF_SQRT_HALF + (31 << 23)))
    mantissa = float_of(i32(i32(bits & 0x7FFFFF) + _BITS_OF_SQRT_HALF))
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    q = s * s
    twice_log = s * (f32(4.0000005) + q * (f32(1.3330436) + q * f32(0.82595778)))
    radius = math.sqrt(f32(i32(bits >> 23)) * f32(-2 * math.log(2)) - twice_log)

    # √2 times the sine and cosine of half the angle, which lies in ±π/2.
    t = f32(angular) * f32(math.pi * 2.0**-32)
    q = t * t
    sine = t * (
        f32(1.4142088) + q * (f32(-0.23567626) + q * (f32(0.011746918) + q * f32(-0.00025970133)))
    )
    cosine = f32(1.4142041) + q * (
        f32(-0.70698295) + q * (f32(0.058672536) + q * f32(-0.0017977618))
    )
    across = radius * sine
    return radius - across * sine, across * cosine


_philox, _normal_pair = _inlined(philox), _inlined(normal_pair)


def normal_stage(operands: int, settings: int, position: int, count: int, step: int) -> int:
    """Settings: the seed and the stream."""
    address = integers(operands)[0]
    seed, stream = u64(integers(settings)[0]), u64(integers(settings)[1])
    early, late = u64(step) & _LOW, u64(step) >> _HALF
    # First the bits, in one long loop, then their conversion in place.
    words = floats(address)
    for block in range(0, count, BLOCK):
        first = u64((position + block) >> 2)
        for i in range(_QUARTER):
            a, b, c, d = _philox(first + u64(i), stream, early, late, seed & _LOW, seed >> _HALF)
            words[block + i] = float_of(i32(a))
            words[block + i + _QUARTER] = float_of(i32(b))
            words[block + i + 2 * _QUARTER] = float_of(i32(c))
            words[block + i + 3 * _QUARTER] = float_of(i32(d))
    for block in range(0, count, BLOCK):
        for i in range(BLOCK // 2):
            here, there = block + i, block + i + BLOCK // 2
            words[here], words[there] = _normal_pair(bits_of(words[here]), bits_of(words[there]))
    return 1

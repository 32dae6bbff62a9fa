"""The packed ±1 product against float32 BLAS, at the size of the thesis's figure 7.2.

Needs 2 GB of memory. Both sides get the same number of threads.
"""

import os

import numpy as np
from common import best_time, print_table
from threadpoolctl import threadpool_limits

import restorer
from restorer.recipes import plugin_from

ROWS, SIDE = 14_400, 160


def main():
    operator = plugin_from("operator", f"random-projection:shape={SIDE}x{SIDE}")
    packed = operator.bind(restorer.Grid((ROWS,)))
    dense = operator.matrix(ROWS).astype(np.float32)
    random = np.random.default_rng(0)
    x, y = (random.standard_normal((1, n), np.float32) for n in (SIDE**2, ROWS))
    products = {
        "forward": (lambda: packed.forward(x), lambda: dense @ x[0]),
        "adjoint": (lambda: packed.adjoint(y), lambda: y[0] @ dense),
    }
    rows = []
    for threads in sorted({1, os.cpu_count()}):
        packed.threads = threads
        for name, (ours, blas) in products.items():
            with threadpool_limits(threads):
                difference = np.linalg.norm(ours().ravel() - blas()) / np.linalg.norm(blas())
                theirs = best_time(blas, 10)
            # In runs about as long as one BLAS product, so that a busy machine slows both alike.
            own = best_time(lambda ours=ours: [ours() for _ in range(25)], 10) / 25
            times = f"{own * 1e3:.2f}", f"{theirs * 1e3:.1f}", f"{theirs / own:.1f}×"
            rows.append([name, threads, *times, f"{difference:.0e}"])
    print_table(["product", "threads", "packed, ms", "BLAS, ms", "ratio", "difference"], rows)


if __name__ == "__main__":
    main()

"""Writes a sample to files, as an input to try the command on."""

import filecmp
import tempfile
from pathlib import Path

import numpy as np

from restorer.batch.outputs import refuse_existing
from restorer.files import write
from restorer.samples import Sample


def write_sample(sample: Sample, stem: Path, overwrite: bool) -> tuple[Path, Path]:
    """The data and the truth: as PNG, which any viewer opens, where that can hold them."""
    scan = sample.scan
    suffix = ".png" if scan.axes in ("YX", "YXC") and np.isfinite(scan.data).all() else ".tif"
    suffix = ".csv" if "Y" not in scan.axes else suffix
    data, truth = (stem.with_name(stem.name + role + suffix) for role in ("", "_truth"))
    stem.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".restorer-", dir=stem.parent) as staging:
        for path, source in ((data, scan), (truth, sample.clean)):
            fresh = Path(staging, path.name)
            write(fresh, source.data, source)
            if not (path.is_file() and filecmp.cmp(path, fresh, shallow=False)):
                refuse_existing([] if overwrite else [path])
                fresh.replace(path)
    return data, truth

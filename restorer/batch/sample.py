"""Writes a sample to files, as an input to try the command on."""

import filecmp
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from restorer.files import refuse_existing, write
from restorer.samples import Sample


def write_sample(sample: Sample, stem: Path, overwrite: bool) -> tuple[Path, Path]:
    """The data and the truth, in that order."""
    data, truth = (stem.with_name(stem.name + role + sample.suffix) for role in ("", "_truth"))
    stem.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".restorer-", dir=stem.parent) as staging:
        for path, scan in ((data, sample.scan), (truth, sample.clean)):
            fresh = Path(staging, path.name)
            if sample.suffix == ".png":
                # As a camera would store it, and as any viewer shows it.
                scan = replace(scan, data=np.rint(scan.data).clip(0, 255).astype(np.uint8))
            write(fresh, scan.data, scan)
            if not (path.is_file() and filecmp.cmp(path, fresh, shallow=False)):
                refuse_existing([] if overwrite else [path])
                fresh.replace(path)
    return data, truth

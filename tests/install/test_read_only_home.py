import numpy as np

import restorer
from restorer.pieces.budget import Budget


def test_a_run_that_needs_the_disk_does_without_the_cache_folder(tmp_path, monkeypatch):
    data = np.random.default_rng(0).normal(100, 5, (3, 1, 24, 24))
    options = {"preset": "piecewise", "weight": 0.1, "steps": 20}
    expected = restorer.restore(data, **options)

    # Below a file, where not even root can write.
    (tmp_path / "home").touch()
    monkeypatch.setenv("RESTORER_CACHE", str(tmp_path / "home" / "cache"))
    monkeypatch.setattr(Budget, "for_results", 0)
    assert np.array_equal(restorer.restore(data, **options).estimate, expected.estimate)

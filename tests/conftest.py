import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# A folder that does not exist, so that no test sees the plugins of whoever runs it.
os.environ["RESTORER_PLUGINS"] = str(Path(__file__).parent / "no-plugins")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real files, which lies beside the checkout and is not part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the folder of real files is absent")
    return folder

import numpy as np
import pytest
from skimage import data


@pytest.fixture(scope="session")
def photograph():
    return data.camera()[60:188, 170:298].astype(float)


@pytest.fixture(scope="session")
def noisy(photograph):
    return photograph + 20 * np.random.default_rng(0).standard_normal(photograph.shape)

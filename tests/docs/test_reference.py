import dataclasses
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import restorer
from restorer.api import Options

FOLDER = Path(__file__).resolve().parents[2] / "docs" / "reference"
GENERATOR = runpy.run_path(str(FOLDER / "generate.py"))


@pytest.mark.parametrize("page", GENERATOR["PAGES"], ids=lambda page: page.name)
def test_the_generated_parts_are_up_to_date(page):
    fresh = GENERATOR["regenerated"](page)
    assert "<!-- generated: " in fresh
    assert page.read_text("utf-8") == fresh, "run: python docs/reference/generate.py"


def listed_under(heading):
    """The names in the first column of the table under a heading of python.md."""
    section = (FOLDER / "python.md").read_text("utf-8").split(f"# {heading}")[1].split("\n#")[0]
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE))))


def test_every_keyword_is_described():
    keys = {field.name for field in dataclasses.fields(restorer.Recipe)}
    assert listed_under("Keywords") | keys == set(Options.__annotations__)


def test_every_key_of_a_report_is_described():
    clean = np.repeat([0.0, 10.0], 64)
    data = restorer.simulate(clean, noise="gaussian:sigma=1").data
    report = restorer.restore(data, truth=clean, regions=[clean > 0]).report
    assert report.keys() <= listed_under("The report")

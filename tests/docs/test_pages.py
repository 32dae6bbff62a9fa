"""Follows the manual's pages from top to bottom, each in an empty folder.

| In a page | What happens |
|---|---|
| A `python` block | It runs. The blocks of a page share their names. |
| An `sh` block | Its `restorer` commands run. Any other line, such as `pip`, is left out. |
| A command that opens the window | Its flags are checked. |
| ``Save this as `NAME`:`` before a block | The block becomes that file. |
| `<!-- not run -->` before a block | Python is compiled, and commands have their flags checked. |
| `<!-- check: EXPRESSION -->` | It must be true. `report("out/x")` reads `out/x_report.json`. |
"""

import json
import re
import shlex
from pathlib import Path

import pytest

from restorer import cli
from restorer.flags import new_parser, recipe_choices, with_negatives_joined
from restorer.recipes import recipe_from

ROOT = Path(__file__).resolve().parents[2]
FOLLOWED = [
    "README.md",
    "docs/error-bars.md",
    "docs/installing.md",
    "docs/walkthroughs/*.md",
    "docs/reference/*.md",
]
STEP = re.compile(
    r"<!-- check: (?P<check>.*?) -->"
    r"|(?:(?P<unrun><!-- not run -->)\s+|Save\s+this\s+as\s+`(?P<file>[^`]+)`:\s+)?"
    r"^```(?P<language>\w*)\n(?P<code>.*?)^```",
    re.DOTALL | re.MULTILINE,
)


def pages(*patterns):
    found = [page for pattern in patterns for page in sorted(ROOT.glob(pattern))]
    return pytest.mark.parametrize("page", found, ids=lambda p: p.relative_to(ROOT).as_posix())


def checked_call(words):
    call = new_parser().parse_args(with_negatives_joined(words))
    recipe_from(recipe_choices(call))
    return call


def run_commands(code, really):
    for line in re.split(r"\n| && ", code.replace("\\\n", " ")):
        program, *words = shlex.split(line, comments=True) or [""]
        if Path(program).name == "restorer":
            call = checked_call(words)
            if really and any(getattr(call, mode) for mode in cli._MODES):
                assert cli.main(words) == 0, line


def follow(text, name="page"):
    def report(stem):
        return json.loads(Path(f"{stem}_report.json").read_text("utf-8"))

    names = {"__name__": "__main__"}
    for step in STEP.finditer(text):
        if step["check"]:
            assert eval(step["check"], {"report": report} | names), step["check"]
        elif step["file"]:
            Path(step["file"]).write_text(step["code"], "utf-8")
        elif step["language"] == "sh":
            run_commands(step["code"], really=not step["unrun"])
        elif step["language"] == "python":
            # So that a traceback gives the page's own line.
            above = "\n" * text.count("\n", 0, step.start("code"))
            program = compile(above + step["code"], name, "exec")
            if not step["unrun"]:
                exec(program, names)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pages(*FOLLOWED)
def test_its_commands_and_code_run(page):
    follow(page.read_text("utf-8"), str(page))


@pages("docs/walkthroughs/*.md")
def test_the_flags_that_it_advises_exist(page):
    advice = re.findall(r"`(--[\w-]+ [^`]+)`", page.read_text("utf-8"))
    assert advice
    for flags in advice:
        checked_call(shlex.split(flags))


@pytest.mark.parametrize(
    "text",
    [
        "```sh\npip install . && bin/restorer --batch absent.png -o out\n```",
        "<!-- not run -->\n```sh\nrestorer --batch a.png \\\n  --operator psf:path=b.tif\n```",
        "```python\nx = 1\n```\n<!-- check: x == 2 -->",
    ],
)
def test_a_wrong_page_fails(text):
    with pytest.raises((AssertionError, ValueError)):
        follow(text)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages("*.md", "docs/**/*.md")
def test_its_links_lead_somewhere(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"

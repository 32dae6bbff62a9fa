"""Follows docs/plugins.md from top to bottom."""

import json
import re
import shlex
from pathlib import Path

from restorer.cli import main

PAGE = Path(__file__).resolve().parents[2] / "docs" / "plugins.md"
BLOCK = r"(?:Save\s+this\s+as\s+`(\w+\.py)`:\s+)?```(python|sh)\n(.*?)```"


def test_every_file_passes_and_every_command_and_program_runs(home, capsys):
    saved = []
    for name, language, code in re.findall(BLOCK, PAGE.read_text("utf-8"), re.DOTALL):
        if name:
            Path(name).write_text(code, "utf-8")
            assert main(["--check-plugin", name]) == 0, capsys.readouterr().out
            saved.append(name)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                assert main(shlex.split(line)[1:]) == 0, (line, capsys.readouterr().err)
    assert len(saved) == 6
    chosen = json.loads(Path("mine/spectrum_report.json").read_text("utf-8"))["recipe"]["penalty"]
    assert chosen["name"] == "cauchy" and chosen["scale"] > 0

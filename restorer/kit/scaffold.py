"""Writes a package with one penalty in it, ready to install, test and edit."""

import keyword
import re
from importlib import resources
from pathlib import Path
from string import Template

from restorer.model.errors import InputError
from restorer.registry import API_VERSION, key_of, registry

# Templates in the resources, and where each goes.
_FILES = {
    "pyproject": "pyproject.toml",
    "readme": "README.md",
    "module": "$module.py",
    "tests": "tests/test_$module.py",
}


def new_plugin(name: str, parent: Path = Path()) -> tuple[Path, str]:
    """The new folder, and the file in it that holds the formula."""
    key = key_of(name)
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", key):
        raise InputError(
            f"a plugin's name is letters, digits and dashes, starting with a letter, not {name!r}"
        )
    if key in ("plugins", "resources") or key in registry().entries("penalty"):
        raise InputError(f"the name {key!r} is already taken")
    folder = parent / name.strip()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists")
    title = key.title().replace("-", "")
    words = {
        "name": key,
        "module": f"restorer_{key.replace('-', '_')}",
        "Class": f"{title}Penalty" if keyword.iskeyword(title) or title == "Annotated" else title,
        "api": API_VERSION,
    }
    templates = resources.files("restorer_resources") / "new-plugin"
    for template, place in _FILES.items():
        text = Template((templates / f"{template}.template").read_text("utf-8")).substitute(words)
        path = folder / Template(place).substitute(words)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return folder, f"{words['module']}.py"

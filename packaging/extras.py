"""What goes into the bundle beside the program: its icon and its licence notices."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata, resources
from pathlib import Path

NOTICE = """\
Restorer {version}

This bundle contains PyQt6, so as a whole it is under the GNU General Public License, version 3,
whose text is in licences/PyQt6. It comes with no warranty. Whoever passes it on must also offer
the source of its parts. Restorer's own source is under the MIT licence.

The parts follow. Their licences are in the folder licences.

{parts}
"""
LICENCE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def draw_icon(path: Path) -> Path:
    """As PNG, from which PyInstaller makes the formats of Windows and macOS."""
    from PyQt6.QtGui import QImage, QPainter
    from PyQt6.QtSvg import QSvgRenderer

    image = QImage(512, 512, QImage.Format.Format_ARGB32)
    image.fill(0)
    drawing = (resources.files("restorer_resources") / "icon.svg").read_bytes()
    with QPainter(image) as painter:
        QSvgRenderer(drawing).render(painter)
    if not image.save(str(path)):
        raise OSError(f"cannot write {path}")
    return path


def write_notices(bundle: Path, contents: list[tuple[str, str, str]]) -> None:
    """`contents` is PyInstaller's list of what it collected: name, source and kind."""
    sources = {Path(source) for _, source, kind in contents if kind != "SYMLINK" and source}
    parts = {("Python", platform.python_version()): python_licence()}
    for package in metadata.distributions():
        files = {Path(package.locate_file(file)): file for file in package.files or ()}
        # PyInstaller's loader is in the program itself.
        if files.keys() & sources or package.name.lower() == "pyinstaller":
            sources -= files.keys()
            parts[package.name, package.version] = package_licences(package, files)
    parts |= system_licences(sources)

    for (name, _), texts in parts.items():
        for place, text in texts.items():
            target = bundle / "licences" / name / place
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(text)
    listed = "\n".join(sorted((" ".join(part).strip() for part in parts), key=str.lower))
    notice = NOTICE.format(version=metadata.version("restorer"), parts=listed)
    (bundle / "NOTICE.txt").write_text(notice, "utf-8")


def python_licence() -> dict[str, bytes]:
    folders = sysconfig.get_path("stdlib"), sys.base_prefix
    path = next(p for folder in folders if (p := Path(folder, "LICENSE.txt")).is_file())
    return {path.name: path.read_bytes()}


def package_licences(package: metadata.Distribution, files: dict) -> dict[str, bytes]:
    texts = {
        Path(*file.parts[1:]).as_posix(): path.read_bytes()
        for path, file in files.items()
        if LICENCE_FILE.search(str(file)) and path.suffix not in (".py", ".pyc")
    }
    # Some name their licence only in their metadata.
    return texts or {"METADATA": package.read_text("METADATA").encode()}


def system_licences(sources: set[Path]) -> dict[tuple[str, str], dict[str, bytes]]:
    """Of the libraries that came from the system. Only Debian's family can be asked for them."""
    libraries = sorted(path for path in sources if re.match(r"lib.*\.(so|dylib)", path.name))
    if not (libraries and shutil.which("dpkg-query")):
        return {(path.name, ""): {} for path in libraries}
    patterns = [f"*/{path.parent.name}/{path.name}" for path in libraries]
    found = subprocess.run(["dpkg-query", "-S", *patterns], capture_output=True, text=True).stdout
    parts = {(path.name, ""): {} for path in libraries if path.name not in found}
    for name in set(re.findall(r"^([\w.+-]+):", found, re.MULTILINE)):
        path = Path("/usr/share/doc", name, "copyright")
        parts[name, ""] = {path.name: path.read_bytes()} if path.is_file() else {}
    return parts

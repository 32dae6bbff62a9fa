# The desktop bundle: pyinstaller packaging/restorer.spec
# It contains PyQt6, so the bundle as a whole is under the GPL, version 3.
import runpy
import shutil
import sys
from importlib import metadata
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

HERE = Path(SPECPATH)
OURS = ["restorer", "restorer_plugins", "restorer_resources"]
# Found by name at run time. All of SciPy is there for users' plugins.
WHOLE = [*OURS, "imagecodecs", "scipy"]
LEFT_OUT = ["IPython", "dask", "distributed", "pytest", "tkinter", "torch"]

extras = runpy.run_path(str(HERE / "extras.py"))
icon = extras["draw_icon"](Path(workpath) / "restorer.png")


def is_wanted(module):
    return not {"tests", "conftest"} & set(module.split("."))


analysis = Analysis(
    [str(HERE / "launch.py")],
    hiddenimports=[module for name in WHOLE for module in collect_submodules(name, is_wanted)],
    # The metadata holds the version, and the entry point of the built-in plugins.
    datas=collect_data_files("restorer_resources") + copy_metadata("restorer"),
    excludes=LEFT_OUT,
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
    # The cache of compiled code is keyed by a hash of the engine's source files.
    module_collection_mode=dict.fromkeys(OURS, "pyz+py"),
)
archive = PYZ(analysis.pure)


def program(name, console):
    picture = None if sys.platform == "linux" else str(icon)
    return EXE(
        archive, analysis.scripts, name=name, console=console, icon=picture, exclude_binaries=True
    )


programs = [program("restorer", console=True)]
if sys.platform != "linux":
    # There, a program either has a terminal or has none.
    programs.append(program("restorer-window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="restorer")

bundle = Path(DISTPATH) / "restorer"
extras["write_notices"](bundle, analysis.pure + analysis.binaries)
if sys.platform == "linux":
    for source in (icon, HERE / "restorer.desktop", HERE / "add-to-menu"):
        shutil.copy(source, bundle)
if sys.platform == "darwin":
    BUNDLE(
        programs[-1],
        folder,
        [("NOTICE.txt", str(bundle / "NOTICE.txt"), "DATA")],
        Tree(str(bundle / "licences"), "licences"),
        name="Restorer.app",
        icon=str(icon),
        version=metadata.version("restorer"),
    )

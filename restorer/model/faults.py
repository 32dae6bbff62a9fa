"""An exception in a plugin's code, as one line that points at it."""

import sysconfig
import traceback
from pathlib import Path

from .errors import RestorerError


def cause(error: BaseException) -> str:
    if isinstance(error, RestorerError):
        return str(error)
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    # The first file that is neither ours nor Python's is the author's. Later ones are libraries.
    frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_foreign(f.filename)]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def _is_foreign(filename: str) -> bool:
    path = Path(filename)
    # Python's frozen modules, and all of a desktop bundle's own, have no absolute path.
    if not path.is_absolute() or path.is_relative_to(Path(__file__).parents[1]):
        return False
    if "site-packages" in path.parts:
        # NumPy stands between us and a method that is called for each element.
        return "numpy" not in path.parts
    return not path.is_relative_to(sysconfig.get_path("stdlib"))

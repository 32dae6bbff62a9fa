"""What the window tells users, in plain words."""

import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from restorer.model.errors import RestorerError
from restorer.model.plugin import Plugin

_ADVICE = {
    "Use --overwrite to replace it": "Tick the box above to replace it",
    "Allow more with --memory": "Close other programs, and try again",
    "Save the recipe and use --recipe": "Save the recipe instead, and give it to --recipe",
}


@dataclass(frozen=True)
class Message:
    text: str
    level: Literal["error", "note"] = "error"
    # A traceback, for whoever has to mend the code.
    details: str = ""


def explained(error: BaseException) -> Message:
    if isinstance(error, RestorerError):
        return Message(sentence(without_flags(str(error))))
    if isinstance(error, MemoryError):
        return Message("There is not enough memory for this. Close other programs and try again.")
    details = "".join(traceback.format_exception(error))
    cause = f"{type(error).__name__}: {error}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if isinstance(owner := frame.f_locals.get("self"), Plugin):
            place = f"{Path(frame.f_code.co_filename).name}, line {line}"
            return Message(
                f"The {owner.kind} {owner.name} failed ({place}). {cause}", "error", details
            )
    if isinstance(error, OSError) and error.strerror:
        return Message(": ".join(str(part) for part in (error.filename, error.strerror) if part))
    return Message(f"Something went wrong. {cause}", "error", details)


def without_flags(text: str) -> str:
    """Advice that names an option of the command, as it applies in the window."""
    for advice, ours in _ADVICE.items():
        text = text.replace(advice, ours)
    return text


def sentence(text: str) -> str:
    """With a capital, unless it begins with a name, and with a full stop."""
    if text.split(" ")[0].isalpha():
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) or "\n" in text else f"{text}."

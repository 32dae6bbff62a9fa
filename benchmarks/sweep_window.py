"""Opens a file in the window, restores it and saves the result, as a user would.

    python benchmarks/sweep_window.py FILE RESULT

It prints "compiling" if the window said so meanwhile.
"""

import os
import sys
from pathlib import Path

from PyQt6.QtWidgets import QLabel
from window import until

from restorer.gui.launching import shown_window
from restorer.gui.state.saving import Destination


def main(path, result):
    window = shown_window(path)
    session, said, saved = window.session, set(), []
    until(lambda: session.document, 10)
    window.controls.simple.restore.click()
    run, texts = session.history.running, window.findChildren(QLabel)

    def finished():
        said.update(one.accessibleName() for one in texts if one.isVisible())
        return run.result

    until(finished, 50)
    session.save(Destination(run, Path(result)), True, lambda: saved.append(True))
    until(lambda: saved, 10)
    print("compiling" * any("Compiling" in text for text in said), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])

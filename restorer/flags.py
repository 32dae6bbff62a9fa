"""The flags of the `restorer` command."""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    pass

PLUGIN_FLAGS = {
    "operator": "How the data were taken, as in gaussian-blur:sigma=1.6.",
    "noise": "The noise in the data, as in gaussian:sigma=5.",
    "analysis": "What the penalty looks at, as in gradient.",
    "penalty": "What the penalty charges for it, as in l1.",
    "sampler": "The algorithm, as in proximal-descent.",
}
_EXAMPLES = """\
examples:
  restorer --batch noisy.png -o out
  restorer --batch photos -o out --operator gaussian-blur:sigma=1.6

Exit status: 0 all done, 1 some input failed (the others are done), 2 a wrong call."""


def with_negatives_joined(arguments: Sequence[str] | None) -> list[str]:
    """argparse takes the value in `--bounds -1,1` for a flag."""
    joined: list[str] = []
    for word in sys.argv[1:] if arguments is None else arguments:
        if joined[-1:] == ["--bounds"] and re.match(r"-[^-]*,|-[\d.]", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def new_parser() -> argparse.ArgumentParser:
    from restorer.model.recipe import Recipe

    parser = argparse.ArgumentParser(
        prog="restorer",
        usage="restorer [FILE]\n       restorer --batch INPUT... -o DIR [options]",
        description="Restores blurred, noisy or incomplete images and signals, and says how sure\n"
        "it is. Whatever you leave out is chosen from the data.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="Open this in the window.")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="Where results go.")
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.py",
        help="Load the plugins in this file. May be repeated.",
    )
    _add_modes(
        parser.add_argument_group("instead of the window")
        .add_mutually_exclusive_group()
        .add_argument
    )

    add = parser.add_argument_group("recipe (SPEC is name[:key=value,...])").add_argument
    add("--recipe", metavar="FILE", help="A TOML recipe, or a report. Other flags override it.")
    add("--preset", metavar="NAME", help="Choices that suit a kind of data, such as photo.")
    for kind, text in PLUGIN_FLAGS.items():
        add(f"--{kind}", metavar="SPEC", help=text)
    add("--bounds", metavar="LO,HI", help="Limits on the result. One may be left out, as in 0,")
    for number in Recipe.numbers():
        flag, text = f"--{number.name.replace('_', '-')}", number.declared.help.replace("%", "%%")
        if number.kind == "bool":
            add(flag, action="store_const", const=True, help=text)
        else:
            add(flag, metavar="N", help=text)

    parser.add_argument("--small", action="store_true", help="With --experiment: a quick version.")

    add = parser.add_argument_group("batch").add_argument
    add("--format", help="Such as tif, png, fits, npy or csv. By default the input's.")
    add("--overwrite", action="store_true", help="Replace earlier results.")
    add("--truth", metavar="FILE", help="The clean picture, to measure the error against.")
    add("--threads", type=int, metavar="N", help="How many cores to use. By default all.")
    add("--memory", metavar="SIZE", help="Such as 2GB. By default a share of what is free.")
    add("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    return parser


def _add_modes(add: Callable[..., Any]) -> None:
    add("--version", action="store_true", help="Print the version.")
    add("--batch", nargs="+", metavar="INPUT", help="Restore these files and folders.")
    add("--train-prior", type=Path, metavar="FOLDER", help="Learn a prior from clean images.")
    add("--list-plugins", action="store_true", help="Describe every plugin and its parameters.")
    add("--new-plugin", metavar="NAME", help="Write a package with a penalty to edit.")
    add("--check-plugin", metavar="FILE_OR_NAME", help="Run the checks that built-ins pass.")
    add("--experiment", metavar="NAME", help="Redraw the thesis's figure-7.1, 7.2, 7.3 or 7.4.")
    add("--sample", metavar="NAME", help="Write a made-up sample and restore it.")


def recipe_choices(call: argparse.Namespace) -> dict[str, Any]:
    from restorer.model.recipe import Recipe

    names = ["preset", *PLUGIN_FLAGS, "bounds", *(number.name for number in Recipe.numbers())]
    return {name: getattr(call, name) for name in names if getattr(call, name) is not None}

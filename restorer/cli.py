"""The `restorer` command.

To add a mode, give `_add_modes` a flag and `_MODES` a function, which imports what it needs.
"""

import argparse
import contextlib
import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from restorer.model.errors import InputError, PluginError, RestorerError

if TYPE_CHECKING:
    from restorer.model.recipe import Recipe

DONE, FAILED, WRONG_CALL, INTERRUPTED = 0, 1, 2, 130

_PLUGIN_FLAGS = {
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


def main(arguments: Sequence[str] | None = None) -> int:
    if getattr(sys, "frozen", False):
        import multiprocessing

        # In a bundle, a batch's workers start as this very program.
        multiprocessing.freeze_support()
    parser = _parser()
    try:
        call = parser.parse_args(_with_negatives_joined(arguments))
    except SystemExit as stop:
        return int(stop.code or DONE)
    mode = next((run for name, run in _MODES.items() if getattr(call, name)), _window)
    try:
        if call.small and mode is not _experiment:
            raise InputError("--small is for --experiment")
        if call.file is not None and mode is not _window:
            raise InputError(f"{call.file} is out of place. Put all inputs right after --batch.")
        if call.plugin or mode in (_batch, _sample, _list_plugins):
            _load_plugins(call.plugin)
        return mode(call)
    except (RestorerError, OSError) as error:
        print(f"restorer: error: {error}", file=sys.stderr)
        return FAILED if isinstance(error, OSError) else WRONG_CALL
    except KeyboardInterrupt:
        if arguments is None:
            # Taking the compiler apart in good order would keep the user waiting.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        return INTERRUPTED


def _load_plugins(files: Sequence[Path]) -> None:
    """One that is skipped stops the command only if the recipe then asks for it."""
    from restorer.registry import registry

    for path in files:
        with contextlib.suppress(PluginError):
            registry().add_file(path)
    for problem in registry().problems:
        print(f"restorer: warning: {problem}", file=sys.stderr)


def _with_negatives_joined(arguments: Sequence[str] | None) -> list[str]:
    """argparse takes the value in `--bounds -1,1` for a flag."""
    joined: list[str] = []
    for word in sys.argv[1:] if arguments is None else arguments:
        if joined[-1:] == ["--bounds"] and re.match(r"-[^-]*,|-[\d.]", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _parser() -> argparse.ArgumentParser:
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
    for kind, text in _PLUGIN_FLAGS.items():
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
    add("--format", help="tif, png, fits, npy, mat, csv, tsv or txt. By default the input's.")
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


def _recipe(call: argparse.Namespace) -> "Recipe":
    """The recipe flags, over the recipe file."""
    from restorer.recipes import overriding

    return overriding(_choices(call), call.recipe)


def _choices(call: argparse.Namespace) -> dict[str, Any]:
    from restorer.model.recipe import Recipe

    names = ["preset", *_PLUGIN_FLAGS, "bounds", *(number.name for number in Recipe.numbers())]
    return {name: getattr(call, name) for name in names if getattr(call, name) is not None}


def _output(call: argparse.Namespace, example: str = "DIR") -> Path:
    if call.output is None:
        raise InputError(f"say where the results go, with -o {example}")
    return Path(call.output)


def _window(call: argparse.Namespace) -> int:
    if call.output or call.recipe or _choices(call):
        raise InputError("these options are for --batch, as in: restorer --batch FILE -o DIR")
    from restorer.gui import launch

    return int(launch(call.file) or DONE)


def _version(call: argparse.Namespace) -> int:
    from importlib import metadata

    print(f"restorer {metadata.version('restorer')}")
    return DONE


def _batch(call: argparse.Namespace) -> int:
    return _restore_files(call, call.batch, _recipe(call), call.truth)


def _sample(call: argparse.Namespace) -> int:
    from restorer.batch.outputs import write_sample
    from restorer.samples import sample

    chosen = sample(call.sample)
    recipe = _recipe(call).over(chosen.recipe)
    data, truth = write_sample(chosen, _output(call) / call.sample.strip().lower(), call.overwrite)
    call.format = call.format or data.suffix
    return _restore_files(call, [data], recipe, truth)


def _train_prior(call: argparse.Namespace) -> int:
    from restorer.training.train import STEPS, figure_path, train_prior

    output, recipe = _output(call, "PRIOR.npz"), _recipe(call)
    if unused := sorted(recipe.choices().keys() - {"steps", "seed"}):
        raise InputError(f"--train-prior takes --steps and --seed, but not --{unused[0]}")
    for path in (output, figure_path(output)):
        if path.is_file() and not call.overwrite:
            raise InputError(f"{path} exists. Add --overwrite to replace it.")
    print(train_prior(call.train_prior, output, recipe.steps or STEPS, recipe.seed or 0))
    print(f"Use it with: --analysis learned:file={output}")
    return DONE


def _experiment(call: argparse.Namespace) -> int:
    from tqdm import tqdm

    from restorer import experiments

    if call.recipe or _choices(call):
        raise InputError("an experiment has its own recipe, so it takes no recipe options")
    name, output = call.experiment, _output(call)
    shares = experiments.run(
        name, output, small=call.small, overwrite=call.overwrite, threads=call.threads
    )
    style = "{percentage:3.0f}% |{bar:20}| {elapsed}"
    with closing(shares), tqdm(total=1.0, bar_format=style, leave=False, disable=None) as bar:
        for share in shares:
            bar.update(share - bar.n)
    _say("Wrote {} and {}".format(*experiments.paths(name, output)))
    return DONE


def _restore_files(
    call: argparse.Namespace, inputs: Sequence[str | Path], recipe: "Recipe", truth: Any
) -> int:
    from restorer.batch import Settings, run_batch
    from restorer.batch.terminal import follow

    output = _output(call)
    settings = Settings(
        format=call.format,
        overwrite=call.overwrite,
        truth=truth,
        threads=call.threads,
        memory=call.memory,
        scheduler=call.scheduler,
    )
    return DONE if follow(run_batch(inputs, output, recipe, settings), output) else FAILED


def _say(text: str) -> None:
    """Formulas have Greek letters, which not every terminal or pipe can take."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    print(text, flush=True)


def _list_plugins(call: argparse.Namespace) -> int:
    from restorer.kit.listing import listing

    _say("\n".join(listing()))
    return DONE


def _new_plugin(call: argparse.Namespace) -> int:
    from restorer.kit.scaffold import new_plugin

    folder, module = new_plugin(call.new_plugin, call.output or Path())
    _say(f"Put your formula in {folder / module}. Then, in {folder}:")
    _say('  pip install -e ".[test]"\n  pytest')
    return DONE


def _check_plugin(call: argparse.Namespace) -> int:
    from restorer.kit.checking import check_plugins

    return DONE if check_plugins(call.check_plugin, _say) else FAILED


_MODES: dict[str, Callable[[argparse.Namespace], int]] = {
    "version": _version,
    "batch": _batch,
    "sample": _sample,
    "list_plugins": _list_plugins,
    "new_plugin": _new_plugin,
    "check_plugin": _check_plugin,
    "train_prior": _train_prior,
    "experiment": _experiment,
}

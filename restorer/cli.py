"""The `restorer` command.

To add a mode, give it a flag in `flags.py` and a function in `_MODES`, which imports what it needs.
"""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from restorer.flags import new_parser, recipe_choices, with_negatives_joined
from restorer.model.errors import InputError, PluginError, RestorerError

if TYPE_CHECKING:
    from restorer.model.recipe import Recipe

DONE, FAILED, WRONG_CALL, INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    if getattr(sys, "frozen", False):
        import multiprocessing

        # In a bundle, a batch's workers start as this very program.
        multiprocessing.freeze_support()
    parser = new_parser()
    try:
        call = parser.parse_args(with_negatives_joined(arguments))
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


def _recipe(call: argparse.Namespace) -> "Recipe":
    """The recipe flags, over the recipe file."""
    from restorer.recipes import overriding

    return overriding(recipe_choices(call), call.recipe)


def _output(call: argparse.Namespace, example: str = "DIR") -> Path:
    if call.output is None:
        raise InputError(f"say where the results go, with -o {example}")
    return Path(call.output)


def _window(call: argparse.Namespace) -> int:
    for_batch = call.output, call.recipe, call.format, call.overwrite, call.truth, call.threads
    if any((*for_batch, call.memory, call.scheduler, recipe_choices(call))):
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
    from restorer.batch.sample import write_sample
    from restorer.samples import sample

    if call.truth:
        raise InputError("a sample has its own truth, so it takes no --truth")
    chosen = sample(call.sample)
    recipe = _recipe(call).over(chosen.recipe)
    data, truth = write_sample(chosen, _output(call) / call.sample.strip().lower(), call.overwrite)
    return _restore_files(call, [data], recipe, truth)


def _train_prior(call: argparse.Namespace) -> int:
    from restorer.files import refuse_existing
    from restorer.training.train import STEPS, figure_path, train_prior

    output, recipe = _output(call, "PRIOR.npz"), _recipe(call)
    if unused := sorted(recipe.choices().keys() - {"steps", "seed"}):
        raise InputError(f"--train-prior takes --steps and --seed, but not --{unused[0]}")
    refuse_existing(() if call.overwrite else (output, figure_path(output)))
    print(train_prior(call.train_prior, output, recipe.steps or STEPS, recipe.seed or 0))
    print(f"Use it with: --analysis learned:file={output}")
    return DONE


def _experiment(call: argparse.Namespace) -> int:
    from tqdm import tqdm

    from restorer import experiments

    if call.recipe or recipe_choices(call):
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

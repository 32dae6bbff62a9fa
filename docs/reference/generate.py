"""Rewrites the generated parts of the reference: python docs/reference/generate.py

A part lies between `<!-- generated: NAME -->` and `<!-- end -->`, and comes from `PARTS[NAME]`.
"""

import argparse
import ast
import dataclasses
import inspect
import re
from pathlib import Path

import restorer
from restorer import batch, recipes, samples
from restorer.flags import PLUGIN_FLAGS, new_parser
from restorer.kit.listing import default_text
from restorer.model.contracts import KINDS
from restorer.registry import BUILT_IN, HOOKS, registry
from restorer.simulation import Simulation

PAGES = sorted(Path(__file__).parent.glob("*.md"))


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    cells = ((" ".join(cell.split()).replace("|", r"\|") for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def prose(text):
    """A docstring as Markdown. Outside code, a formula's marks stay as they are written."""
    pieces = re.split(r"(`[^`]*`|^    .*$)", text, flags=re.MULTILINE)
    pieces[::2] = [re.sub(r"[*<]|(?<!\w)_|_(?!\w)", r"\\\g<0>", piece) for piece in pieces[::2]]
    return "".join(pieces)


def flags():
    groups = {}
    for group in new_parser()._action_groups:
        # The first two are argparse's own.
        title = group.title if len(groups) and "options" not in group.title else "general"
        rows = groups.setdefault(title.partition(" (")[0].capitalize(), [])
        rows += [[usage(action), prose(action.help % {})] for action in group._group_actions]
    return "\n\n".join(f"### {t}\n\n{table(['Flag', 'Meaning'], r)}" for t, r in groups.items())


def usage(action):
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    many = "..." * (action.nargs == argparse.ONE_OR_MORE)
    words = ", ".join(action.option_strings), value + many
    return f"`{' '.join(words).strip()}`"


def sample_table():
    rows = []
    for name in samples.NAMES:
        sample = samples.sample(name)
        operator = recipes.plugin_text(sample.recipe.operator)
        rows.append([f"`{name}`", sample.description, f"`{operator}`", f"`{sample.recipe.preset}`"])
    return table(["Name", "What it is", "Operator", "Preset"], rows)


def recipe_keys():
    rows = {
        "preset": ["one of the [presets](#presets)", "Choices that suit a kind of data."],
        "bounds": ["two numbers, `[LO, HI]`", "Limits on the result. `inf` leaves a side open."],
    }
    for kind, text in PLUGIN_FLAGS.items():
        rows[kind] = [f"one of the [{plural(kind)}](plugins.md#{plural(kind)})", text]
    for number in restorer.Recipe.numbers():
        rows[number.name] = [number.expectation_with_unit, prose(number.declared.help)]
    keys = [field.name for field in dataclasses.fields(restorer.Recipe)]
    return table(["Key", "Takes", "Meaning"], [[f"`{key}`", *rows[key]] for key in keys])


def presets():
    rows = []
    for name in recipes.preset_names():
        choices = (
            f"`{key} = {recipes.plugin_text(value) if key in KINDS else value}`"
            for key, value in recipes.preset(name).choices().items()
        )
        rows.append([f"`{name}`", prose(recipes.preset_description(name)), ", ".join(choices)])
    return table(["Preset", "What it is for", "What it sets"], rows)


def plural(kind):
    return HOOKS[kind].removeprefix("restorer_")


def plugins():
    index, sections = [], []
    for kind in KINDS:
        entries, title = registry().entries(kind), plural(kind).capitalize()
        own = {name: entry.plugin for name, entry in entries.items() if entry.origin == BUILT_IN}
        links = ", ".join(f"[`{name}`](#{kind}-{name})" for name in own)
        index.append([f"[{title}](#{plural(kind)})", links])
        sections.append(f"## {title}")
        for name, plugin in own.items():
            sections += [f"### {kind.capitalize()} `{name}`", prose(inspect.getdoc(plugin))]
            if rows := [parameter_row(parameter) for parameter in plugin.parameters()]:
                sections.append(table(["Parameter", "Default", "Takes", "Meaning"], rows))
    return "\n\n".join([table(["Kind", "Built in"], index), *sections])


def parameter_row(parameter):
    default = "required" if parameter.required else f"`{default_text(parameter)}`"
    return [
        f"`{parameter.name}`",
        default,
        parameter.expectation_with_unit,
        prose(parameter.declared.help),
    ]


def declared(thing):
    """From the source, as the text of evaluated types depends on Python's and NumPy's releases."""
    source = inspect.getsource(thing)
    return ast.parse(source).body[0], source.splitlines()


def call(function):
    listed = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in listed if p.name != "self"]
    return f"{function.__name__}{inspect.Signature(bare)}"


def function_row(node, member):
    name = call(member) if inspect.isfunction(member) else node.name
    words = " ".join((ast.get_docstring(node) or "").split())
    return [f"`{name}`", f"`{ast.unparse(node.returns)}`", prose(words)]


def functions(*listed):
    rows = [function_row(declared(function)[0], function) for function in listed]
    return table(["Function", "Returns", "Meaning"], rows)


def members(owner):
    definition, lines = declared(owner)
    rows = []
    for node in definition.body:
        if isinstance(node, ast.AnnAssign):
            # A field is described by the comment above it.
            above = "\n".join(lines[: node.lineno - 1])
            comment = prose(re.sub(r"\n *# ", " ", re.search(r"(\n *# .*)*\Z", above)[0]))
            rows.append([f"`{node.target.id}`", f"`{ast.unparse(node.annotation)}`", comment])
        elif isinstance(node, ast.FunctionDef):
            rows.append(function_row(node, getattr(owner, node.name)))
    public = [row for row in rows if not row[0].startswith("`_")]
    words = [prose(ast.get_docstring(definition) or ""), table(["Member", "Type", "Notes"], public)]
    return "\n\n".join([f"### `{owner.__name__}`", *filter(None, words)])


def classes(*listed):
    return "\n\n".join(map(members, listed))


def errors():
    kinds = [restorer.RestorerError, *restorer.RestorerError.__subclasses__()]
    rows = [
        [f"`{kind.__name__}`", ", ".join(f"`{b.__name__}`" for b in kind.__bases__), kind.__doc__]
        for kind in kinds
        if kind.__name__ in dir(restorer)
    ]
    return table(["Error", "Is a", "Meaning"], rows)


def theory():
    things = [getattr(restorer.theory, name) for name in restorer.theory.__all__]
    listed = functions(*filter(inspect.isfunction, things))
    return f"{listed}\n\n{classes(*filter(inspect.isclass, things))}"


PARTS = {
    "flags": flags,
    "samples": sample_table,
    "keys": recipe_keys,
    "presets": presets,
    "plugins": plugins,
    "functions": lambda: functions(
        restorer.restore, restorer.iterate, restorer.read, restorer.read_matrix, restorer.simulate
    ),
    "results": lambda: classes(restorer.Result, restorer.Region, restorer.Snapshot),
    "data": lambda: classes(restorer.Scan, Simulation),
    "saving": lambda: functions(batch.write_result, batch.run_batch),
    "errors": errors,
    "theory": theory,
}


def regenerated(page):
    return re.sub(
        r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda part: f"{part[1]}\n{PARTS[part[2]]()}\n\n{part[3]}",
        page.read_text("utf-8"),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page), "utf-8", newline="\n")

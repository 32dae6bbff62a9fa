"""numba's long report, cut down to the author's own line and what to write instead."""

import dis
import inspect
import linecache
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numba

_NOT_THE_AUTHORS = (Path(__file__).parent, Path(numba.__file__).parent)

# A pattern in the author's line or in the report, and what to say. The first that matches wins.
_ADVICE = [
    (r"NameError: name '(\w+)'", "{} is not defined. Check its spelling, or import it."),
    (r"IMPORT_NAME", "Move the import to the top of the file."),
    (r"^\s*(?:try|except|with)\b|Exception object", "Test for the case with `if` instead."),
    (r"name 'super'", "Put the shared formula in a plain function, and call that from both."),
    (r"\bnp\.clip\(|\bnumpy\.clip\(", "Write min(max(x, low), high): the arguments are numbers."),
    (r"\blog\([^()]*(?:\([^()]*\)[^()]*)*,", "Write math.log(x) / math.log(base)."),
    (r"\bsum\(.*\bfor\b|yield", "Write the sum as a `for` loop."),
    (
        r"'(erfc?|gamma|log1p|expm1)'",
        "Write math.{} instead: SciPy's functions cannot be compiled.",
    ),
    (r"'gammaln'", "Write math.lgamma instead: SciPy's functions cannot be compiled."),
    (
        r"Unknown attribute '(\w+)' of type \w+_[0-9a-f]{24}",
        "self.{} must be a method, a property, a constant of the class, or a parameter that is a "
        "number, a bool or a Literal of words. Make anything derived a property.",
    ),
    (
        r"<class '(dict|list|set)'>|reflected (list|set)",
        "A {} cannot be read from compiled code. Use a tuple, or a NumPy array with np.interp.",
    ),
    (r"Cannot bind", "Give the method the same arguments as in the class that it overrides."),
    (
        r"Unknown attribute '(\w+)' of type Module|Untyped global name '(\w+)'",
        "{} has no compiled form. Write it out with `math`, or tabulate it once at the top of the "
        "file and read the table with np.interp.",
    ),
]
_RULES = (
    "Compiled methods may use numbers, `self`'s parameters and methods, if/else, loops, `math`, "
    "NumPy's scalar functions, and plain functions written likewise."
)


def explained(error: Exception, label: str, owners: Sequence[type]) -> str:
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines, source = [f"The {label} cannot be compiled."], ""
    for path, number in _places(report, owners):
        if path.is_file() and not any(path.is_relative_to(part) for part in _NOT_THE_AUTHORS):
            linecache.checkcache(str(path))
            source = linecache.getline(str(path), number).strip()
            lines += [f"  {path}, line {number}:", f"    {source}"]
            break
    return "\n".join([*lines, _advice(source, report), _RULES])


def _advice(source: str, report: str) -> str:
    # The report also quotes lines round the fault, which must not be mistaken for it.
    unquoted = "\n".join(line for line in report.splitlines() if not line.startswith("    "))
    for pattern, advice in _ADVICE:
        if found := re.search(pattern, source) or re.search(pattern, unquoted):
            return advice.format(*filter(None, found.groups()))
    complaint = re.search(r"(No implementation|Cannot|Can't|Use of|Invalid|Unknown)[^\n]*", report)
    return (complaint.group() if complaint else report.strip().splitlines()[0]).rstrip(":")


def _places(report: str, owners: Sequence[type]) -> Iterator[tuple[Path, int]]:
    """Those that the report gives, innermost first; then uses of the names that it mentions."""
    for pattern in (r'File "([^"]+)", line (\d+):', r"(?:\bat|Raised from) (\S.*?) \((\d+)\)"):
        for path, number in re.findall(pattern, report):
            yield Path(path).resolve(), int(number)
    missing = re.findall(r"NameError: name '(\w+)'", report)
    for owner in owners:
        for _, method in inspect.getmembers(owner, inspect.isfunction):
            code = method.__code__
            path = Path(code.co_filename).resolve()
            if f"signature '({', '.join(code.co_varnames[: code.co_argcount])})'" in report and (
                re.search(rf"\b{method.__name__}\b", report)
            ):
                yield path, code.co_firstlineno
            for step in dis.get_instructions(code):
                if step.argval in missing and step.positions and step.positions.lineno:
                    yield path, step.positions.lineno

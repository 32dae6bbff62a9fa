"""How much memory a restoration may take."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from restorer.model.errors import InputError

# The interpreter, its libraries and the compiler. A constant, so that a budget fixes the tiles.
OVERHEAD = 280_000_000
_SHARE_OF_FREE = 0.6
_LEAST, _MOST = 1_000_000, 1 << 60
# Each version's files for a container's or a cluster job's limit, and for what is in use.
_CONTROL_GROUPS = {
    "": ("memory.max", "memory.stat", "anon"),
    "memory": ("memory.limit_in_bytes", "memory.stat", "total_rss"),
}


@dataclass(frozen=True)
class Budget:
    size: int
    stated: bool

    @classmethod
    def of(cls, memory: "Budget | int | float | str | None") -> "Budget":
        """From bytes or text such as "2GB". None is a share of what is free."""
        if isinstance(memory, Budget):
            return memory
        if memory is None:
            return cls(OVERHEAD + int(_SHARE_OF_FREE * _free()), False)
        match = re.fullmatch(
            r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?", str(memory).strip().lower()
        )
        size = 0.0
        if match:
            power = " kmgt".index(match[2] or " ")
            size = float(match[1]) * (1024 if match[3] else 1000) ** power
        if not _LEAST <= size <= _MOST:
            raise InputError(f"memory must be a size such as 700MB or 2GB, not {memory!r:.60}")
        return cls(int(size), True)

    @property
    def for_results(self) -> int:
        """Finished pieces beyond this many bytes wait on the disk."""
        return max(self.size - OVERHEAD, 0) // 12

    def refusal(self, need: int, why: str) -> InputError:
        source = "the budget is" if self.stated else "the share of free memory is"
        return InputError(
            f"this needs about {in_words(need * 1.02)} of memory, but {source} "
            f"{in_words(self.size)}. {why} Allow more with --memory."
        )


def in_words(size: float) -> str:
    return f"{size / 1e6:.0f} MB" if size < 1e10 else f"{size / 1e9:,.1f} GB"


def _free() -> int:
    import psutil

    return max(min([int(psutil.virtual_memory().available), *_left_by_control_groups()]), 0)


def _left_by_control_groups(root: Path = Path("/")) -> list[int]:
    """The machine's free memory says nothing of the limit under Docker or SLURM."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    left = []
    for _, controller, place in (line.split(":", 2) for line in lines):
        if controller not in _CONTROL_GROUPS:
            continue
        limit, figures, in_use = _CONTROL_GROUPS[controller]
        own = Path(place.lstrip("/"))
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controller / group
            # A group with no limit has no such file, or says "max".
            with contextlib.suppress(OSError, ValueError, KeyError):
                most = int((folder / limit).read_text())
                used = dict(line.split() for line in (folder / figures).read_text().splitlines())
                left.append(most - int(used[in_use]))
    return left

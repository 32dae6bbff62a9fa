"""Sorts a graph into as few fused passes as its whole-array calls allow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from restorer.model.arrays import Shape

from .graph import Call, Field, Lazy, Map, Node, Stored, Sum, blank
from .layout import Space
from .ordering import inputs_first


@dataclass(frozen=True)
class Home:
    """Where a field's values lie: a component of a stored array, or of its next values."""

    stored: Stored
    component: int
    next: bool = False


@dataclass
class Pass:
    """Nodes that run fused. Those without a home live in sliding windows."""

    space: Space
    nodes: list[Node] = field(default_factory=list)
    # Those that are read at a shift, or by a node that is: each band computes them past its ends.
    haloed: set[Node] = field(default_factory=set)
    homes: dict[Field, Home] = field(default_factory=dict)


@dataclass
class Evaluation:
    """A whole-array call, with the memory that it reads and writes."""

    node: Call
    arguments: list[Stored]
    result: Stored


def stored_node(array: Lazy) -> Stored | None:
    """The node, if `array` is exactly one whole stored array."""
    node = array.fields[0].node
    return node if isinstance(node, Stored) and array.fields == Lazy.of(node).fields else None


def _blank_node(space: Space, count: int) -> Stored:
    node = stored_node(blank(space, count))
    assert node is not None
    return node


class Schedule:
    """The order of work that gives each stored array in `updates` its new values."""

    def __init__(self, updates: Sequence[tuple[Lazy, Lazy]]) -> None:
        self._homes: dict[Field, Home] = {}
        self.stepped: list[Stored] = []

        roots = [one for _, new in updates for one in new.fields]
        self._order = inputs_first(
            (root.node for root in roots), lambda node: (one.node for one in node.inputs)
        )
        self._readers: dict[Field, list[Node | None]] = defaultdict(list)
        for one in roots:
            self._readers[one].append(None)
        for node in self._order:
            for one in dict.fromkeys(node.inputs):
                self._readers[one].append(node)
        self._merge_sums()
        self._depth = self._depths(roots)
        self._passes: dict[tuple[int, Space], Pass] = {}
        self._pass_of: dict[Node, Pass] = {}
        self._fuse()
        for old, new in updates:
            self._update(old, new)
        evaluations = [self._evaluation(node) for node in self._order if isinstance(node, Call)]
        self._share_between_passes()

        ranked: list[tuple[int, int, Pass | Evaluation]] = [
            *((-self._depth[e.node], 0, e) for e in evaluations),
            *((-depth, 1, fused) for (depth, _), fused in self._passes.items()),
        ]
        self.work = [item for *_, item in sorted(ranked, key=lambda entry: entry[:2])]
        for fused in self._passes.values():
            self._finish(fused)

    def _merge_sums(self) -> None:
        """Folds a sum into the only sum that reads it, where that adds no terms."""
        merged: set[Node] = set()
        for node in self._order:
            if not isinstance(node, Sum):
                continue
            terms: list[tuple[Field, Shape, float]] = []
            for one, offset, weight in zip(node.inputs, node.offsets, node.weights, strict=True):
                inner = one.node
                if (
                    isinstance(inner, Sum)
                    and inner.box is None
                    and not any(offset)
                    and self._readers[one] == [node]
                    and node.inputs.count(one) == 1
                ):
                    for deeper in inner.inputs:
                        readers = [node if r is inner else r for r in self._readers[deeper]]
                        self._readers[deeper] = list(dict.fromkeys(readers))
                    scaled = [weight * inner_weight for inner_weight in inner.weights]
                    terms += zip(inner.inputs, inner.offsets, scaled, strict=True)
                    merged.add(inner)
                else:
                    terms.append((one, offset, weight))
            node.inputs, node.offsets, node.weights = (
                [term[0] for term in terms],
                [term[1] for term in terms],
                [term[2] for term in terms],
            )
        self._order = [node for node in self._order if node not in merged]

    def _depths(self, roots: list[Field]) -> dict[Node, int]:
        """The most calls between each node and the end: work is done as late as it can be."""
        depth = {root.node: 0 for root in roots}
        for node in reversed(self._order):
            for one in node.inputs:
                depth[one.node] = max(depth.get(one.node, 0), depth[node] + isinstance(node, Call))
        return depth

    def _fuse(self) -> None:
        for node in self._order:
            if isinstance(node, Stored | Call):
                home = node if isinstance(node, Stored) else _blank_node(node.space, node.outputs)
                for one in Lazy.of(node).fields:
                    self._homes[one] = Home(home, one.output)
            else:
                self._place(node)
        for fused in self._passes.values():
            for node in reversed(fused.nodes):
                fused.haloed |= {
                    one.node
                    for one, shift in reads(node)
                    if (shift or node in fused.haloed) and self._pass_of.get(one.node) is fused
                }

    def _place(self, node: Node) -> None:
        fused = self._passes.setdefault((self._depth[node], node.space), Pass(node.space))
        fused.nodes.append(node)
        self._pass_of[node] = fused

    def _can_write_directly(self, one: Field) -> bool:
        """Bands overlap where a node has a halo, so such a node must be copied out instead."""
        fused = self._pass_of.get(one.node)
        return fused is not None and one not in self._homes and one.node not in fused.haloed

    def _store(self, one: Field, home: Home, depth: int) -> None:
        """Has `one` written to `home` by the pass of that depth, or by its own."""
        if self._can_write_directly(one):
            self._homes[one] = home
            return
        copy = Sum(one.node.space, [one], 1, [one.node.space.here], [1.0])
        self._depth[copy] = self._depth[one.node] if one.node in self._pass_of else depth
        self._place(copy)
        self._homes[Field(copy)] = home

    def _update(self, old: Lazy, new: Lazy) -> None:
        stored = stored_node(old)
        assert stored is not None and len(old) == len(new) and old.space is new.space
        pairs = list(zip(old.fields, new.fields, strict=True))
        in_place = all(
            not self._readers[before]
            or (
                isinstance(after.node, Map)
                and self._readers[before] == [after.node]
                and after.node.inputs.count(before) == 1
                and self._can_write_directly(after)
            )
            for before, after in pairs
        )
        if not in_place:
            self.stepped.append(stored)
        for component, (_, after) in enumerate(pairs):
            self._store(after, Home(stored, component, next=not in_place), 0)

    def _evaluation(self, node: Call) -> Evaluation:
        arguments = []
        for argument in node.arguments:
            homes = [self._homes.get(one) for one in argument.fields]
            stored = homes[0].stored if homes[0] else None
            if stored is None or homes != [Home(stored, c) for c in range(stored.outputs)]:
                stored = _blank_node(argument.space, len(argument))
                for component, one in enumerate(argument.fields):
                    self._store(one, Home(stored, component), self._depth[node] + 1)
            arguments.append(stored)
        return Evaluation(node, arguments, self._homes[Field(node)].stored)

    def _share_between_passes(self) -> None:
        """Gives a home to each field that a later pass reads."""
        shared: dict[Field, Home] = {}
        for fused in list(self._passes.values()):
            for one in {one: None for node in fused.nodes for one in node.inputs}:
                if self._pass_of.get(one.node) is not fused:
                    if one not in self._homes and one not in shared:
                        shared[one] = Home(_blank_node(one.node.space, 1), 0)
                        self._store(one, shared[one], 0)
                    fused.homes[one] = self._homes.get(one) or shared[one]

    def _finish(self, fused: Pass) -> None:
        for node in fused.nodes:
            for one in Lazy.of(node).fields:
                if one in self._homes:
                    fused.homes[one] = self._homes[one]


def reads(node: Node) -> Iterator[tuple[Field, int]]:
    shifts = node.shifts if isinstance(node, Sum) else [0] * len(node.inputs)
    return zip(node.inputs, shifts, strict=True)

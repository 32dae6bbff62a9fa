"""Cuts a pass into stages: the loops that the processor runs, one after another, on each span.

Nodes that read each other only at their own site share a loop. Filters and random draws have
loops of their own.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from restorer.model.arrays import Shape

from .graph import Field, Lazy, Map, Node, Sum
from .ordering import inputs_first
from .schedule import Pass, reads

# A sum with this many terms from one array is a filter, whose size is not compiled in.
_FEWEST_TAPS = 5
# Past these, a loop is slow to compile and its addresses no longer fit in registers.
_MOST_TERMS, _MOST_INPUTS = 24, 96


@dataclass(eq=False)
class Stage:
    nodes: list[Node]
    # The fields that come from outside, each with its shift, and those that go outside.
    reads: list[tuple[Field, int]] = field(default_factory=list)
    writes: list[Field] = field(default_factory=list)


def is_filter(node: Node) -> bool:
    if not isinstance(node, Sum) or len(node.inputs) < _FEWEST_TAPS:
        return False
    return len(node.inputs) > _MOST_TERMS or bool(_filtered(node))


def _filtered(node: Sum) -> list[Field]:
    return [one for one, taps in Counter(node.inputs).items() if taps >= _FEWEST_TAPS]


def staged(fused: Pass, vectorises: Callable[[Map], bool]) -> list[Stage]:
    """Each stage after those that it reads."""
    nodes = [part for node in fused.nodes for part in _with_filters_apart(node)]
    joinable = {
        node
        for node in nodes
        if (vectorises(node) if isinstance(node, Map) else isinstance(node, Sum))
        and not is_filter(node)
    }
    groups = _groups(nodes, joinable, fused.haloed)
    stages = [Stage(part) for group in groups for part in _limited(group)]
    maker = {node: stage for stage in stages for node in stage.nodes}
    for stage in stages:
        outside = (r for node in stage.nodes for r in reads(node) if maker.get(r[0].node) != stage)
        stage.reads = list(dict.fromkeys(outside))
    wanted = {one for stage in stages for one, _ in stage.reads} | fused.homes.keys()
    for stage in stages:
        stage.writes = [f for node in stage.nodes for f in Lazy.of(node).fields if f in wanted]
    return _in_order(stages, maker)


def _with_filters_apart(node: Node) -> list[Node]:
    """Rewrites a sum to read its filters, which then have no box and one input each."""
    if not isinstance(node, Sum) or not is_filter(node):
        return [node]
    sources = _filtered(node)
    if node.box is None and (not sources or len(set(node.inputs)) == 1):
        return [node]
    terms = list(zip(node.inputs, node.offsets, node.weights, strict=True))
    parts = [[term for term in terms if term[0] == source] for source in sources] or [terms]
    rest = [term for term in terms if sources and term[0] not in sources]
    filters = [_summed(node, part) for part in parts]
    outer = _summed(node, rest + [(Field(one), node.space.here, 1.0) for one in filters])
    node.inputs, node.offsets, node.weights = outer.inputs, outer.offsets, outer.weights
    return [*filters, *_with_filters_apart(node)]


def _summed(like: Sum, terms: list[tuple[Field, Shape, float]]) -> Sum:
    inputs, offsets, weights = zip(*terms, strict=True)
    return Sum(like.space, list(inputs), 1, list(offsets), list(weights))


def _groups(nodes: list[Node], joinable: set[Node], haloed: set[Node]) -> list[list[Node]]:
    """Nodes that touch, and lie as many shifts or loops of their own from the end of the pass.

    Those with a halo stay apart from those without, which may be written straight to their homes.
    """
    level = dict.fromkeys(nodes, 0)
    for node in reversed(nodes):
        for one, shift in reads(node):
            if one.node in level:
                apart = shift != 0 or node not in joinable or one.node not in joinable
                level[one.node] = max(level[one.node], level[node] + apart)

    leader = {node: node for node in nodes}

    def found(node: Node) -> Node:
        while leader[node] is not node:
            node = leader[node]
        return node

    for node in nodes:
        for one in node.inputs:
            if level.get(one.node) == level[node] and (one.node in haloed) == (node in haloed):
                leader[found(node)] = found(one.node)
    groups = defaultdict(list)
    for node in nodes:
        groups[found(node)].append(node)
    return list(groups.values())


def _limited(group: list[Node]) -> list[list[Node]]:
    parts: list[list[Node]] = [[]]
    inputs = 0
    for node in group:
        inputs += len(node.inputs)
        if inputs > _MOST_INPUTS and parts[-1]:
            parts.append([])
            inputs = len(node.inputs)
        parts[-1].append(node)
    return parts


def _in_order(stages: list[Stage], maker: dict[Node, Stage]) -> list[Stage]:
    """Each as soon before its reader as can be, while its values are still in cache."""
    read = {maker.get(one.node) for stage in stages for one, _ in stage.reads}
    return inputs_first(
        (stage for stage in stages if stage not in read),
        lambda stage: (maker[one.node] for one, _ in stage.reads if one.node in maker),
    )

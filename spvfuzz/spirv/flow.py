"""Control flow within a function: an order of blocks to execute in, predecessors and dominators."""

from collections.abc import Iterable, Mapping

from spvfuzz.spirv.module import Function, Id

Graph = Mapping[Id, list[Id]]


def successors(function: Function) -> dict[Id, list[Id]]:
    """Edges to labels that the function lacks are left out."""
    labels = {block.label for block in function.blocks}
    return {block.label: [to for to in block.successors() if to in labels] for block in function.blocks}


def predecessors(graph: Graph) -> dict[Id, list[Id]]:
    found: dict[Id, list[Id]] = {label: [] for label in graph}
    for label, targets in graph.items():
        for target in targets:
            found[target].append(label)
    return found


def _search(graph: Graph, roots: Iterable[Id], unseen: set[Id]) -> list[Id]:
    """The nodes of `unseen` that `roots` reach, in post-order. They are removed from `unseen`."""
    order = []
    stack = [(Id(0), iter(roots))]
    while stack:
        node = next((node for node in stack[-1][1] if node in unseen), None)
        if node is None:
            order.append(stack.pop()[0])
        else:
            unseen.remove(node)
            stack.append((node, reversed(graph[node])))
    return order[:-1]


def reverse_post_order(graph: Graph) -> list[Id]:
    """The reachable blocks. The graph's first key is its entry."""
    return _search(graph, list(graph)[:1], set(graph))[::-1]


def execution_order(graph: Graph) -> list[Id]:
    """A reverse post-order in which each loop's blocks stand together, before the blocks that it exits to."""
    order = reverse_post_order(graph)
    rank = {label: at for at, label in enumerate(order)}
    if all(rank[to] > rank[label] for label in order for to in graph[label]):
        return order
    before = predecessors(graph)
    result = []
    regions = [order]
    while regions:
        region = regions.pop()
        if len(region) == 1:
            result += region
            continue
        # Kosaraju: strongly connected components come out in topological order. Without its head, a loop falls apart.
        unseen = set(region)
        parts: list[list[Id]] = []
        for head in _search(graph, region, set(region))[::-1]:
            if head in unseen:
                body = sorted(_search(before, [head], unseen)[:-1], key=rank.__getitem__)
                parts += [[head], body] if body else [[head]]
        regions += reversed(parts)
    return result


def dominators(graph: Graph) -> dict[Id, Id]:
    """Each reachable block's immediate dominator; the entry's is itself (Cooper, Harvey and Kennedy)."""
    order = reverse_post_order(graph)
    rank = {label: at for at, label in enumerate(order)}
    before = predecessors(graph)
    parent = {label: label for label in order[:1]}
    changed = True
    while changed:
        changed = False
        for label in order[1:]:
            common, *others = (source for source in before[label] if source in parent)
            for other in others:
                while common != other:
                    common, other = (parent[common], other) if rank[common] > rank[other] else (common, parent[other])
            changed |= parent.get(label) != common
            parent[label] = common
    return parent

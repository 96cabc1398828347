from hypothesis import given
from hypothesis import strategies as st

from spvfuzz.spirv.flow import dominators, execution_order

graphs = (
    st.integers(1, 9)
    .flatmap(
        lambda n: st.fixed_dictionaries(
            {node: st.lists(st.integers(1, n), max_size=3, unique=True) for node in range(1, n + 1)}
        )
    )
    .map(lambda graph: dict(sorted(graph.items())))
)


def reachable(graph, without=None):
    seen, todo = set(), [1]
    while todo:
        node = todo.pop()
        if node not in seen and node != without:
            seen.add(node)
            todo += graph[node]
    return seen


def test_a_loop_comes_before_its_exit():
    for exit_first in (True, False):
        graph = {1: [2], 2: [5, 3] if exit_first else [3, 5], 3: [4], 4: [2], 5: []}
        assert execution_order(graph) == [1, 2, 3, 4, 5]


@given(graphs)
def test_dominators_come_first_and_cut_every_path(graph):
    order, parent = execution_order(graph), dominators(graph)
    assert sorted(order) == sorted(reachable(graph)) == sorted(parent)
    for node in order[1:]:
        assert order.index(parent[node]) < order.index(node)
        cutting = {other for other in order if other != node and node not in reachable(graph, other)}
        assert parent[node] == max(cutting, key=order.index)

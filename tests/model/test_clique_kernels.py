from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cliquetrust.model.cliques.kernels.bron_kerbosch import count_cliques, list_cliques
from cliquetrust.model.cliques.kernels.degeneracy import degeneracy_graph, oriented_graph
from cliquetrust.model.cliques.kernels.mates import edges_in_cliques
from cliquetrust.model.cliques.kernels.packing import pack

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
graphs = st.builds(nx.gnp_random_graph, st.integers(1, 24), st.floats(0, 1), st.integers(0, 999))


def ends(graph):
    return np.array(list(graph.edges), np.int32).reshape(-1, 2).T.copy()


def whole_roots(size):
    return np.array([(root, 0, 1) for root in range(size)])


def listed(oriented, tasks, min_size=2, batch=7):
    batches = list_cliques(oriented, tasks, min_size, batch)
    return [clique.tolist() for starts, members in batches for clique in np.split(members, starts[1:-1])]


def expected(graph, min_size=2):
    return sorted(sorted(clique) for clique in nx.find_cliques(graph) if len(clique) >= min_size)


def wide(size):
    """A complete graph less a few edges, among sparse others: wide subproblems with few cliques."""
    graph, random = nx.complete_graph(size), np.random.default_rng(size)
    graph.remove_edges_from(random.integers(size, size=(8, 2)).tolist())
    graph.add_edges_from(
        (size + extra, other) for extra in range(6) for other in random.choice(size, size // 2).tolist()
    )
    return graph


@quick
@given(graphs, st.integers(2, 5))
def test_cliques_are_those_of_networkx(graph, min_size):
    oriented, tasks = degeneracy_graph(*ends(graph), len(graph)), whole_roots(len(graph))
    assert sorted(listed(oriented, tasks, min_size)) == expected(graph, min_size)
    assert count_cliques(oriented, tasks, min_size) == len(expected(graph, min_size))


@quick
@given(graphs)
def test_any_vertex_order_finds_the_same_cliques(graph):
    assert sorted(listed(oriented_graph(*ends(graph), len(graph)), whole_roots(len(graph)))) == expected(
        graph
    )


@quick
@given(graphs, st.integers(2, 5))
def test_shares_of_a_root_find_each_clique_once(graph, shares):
    tasks = np.array([(root, share, shares) for root in graph for share in range(shares)])
    assert sorted(listed(degeneracy_graph(*ends(graph), len(graph)), tasks)) == expected(graph)


@pytest.mark.parametrize("shares", [2, 7, 32])
def test_shares_of_a_dense_community_are_whole_and_even(shares):
    graph = nx.complete_multipartite_graph(*[2] * 16)
    oriented = degeneracy_graph(*ends(graph), len(graph))
    tasks = [np.array([(root, share, shares) for root in graph]) for share in range(shares)]
    found = [list(map(tuple, listed(oriented, own, batch=1000))) for own in tasks]
    assert sum(map(len, found)) == len(set().union(*found)) == 2**16
    assert max(map(len, found)) < 1.2 * 2**16 / shares


@quick
@given(graphs)
def test_no_vertex_has_more_later_neighbours_than_the_degeneracy(graph):
    widths = np.diff(degeneracy_graph(*ends(graph), len(graph)).later_starts)
    assert widths.max() == max(nx.core_number(graph).values())


@pytest.mark.parametrize("size", [64, 65, 66, 67, 130, 131, 200])
def test_subproblems_wider_than_one_and_two_words(size):
    graph = wide(size)
    oriented = degeneracy_graph(*ends(graph), len(graph))
    tasks, owners = pack(np.diff(oriented.later_starts), 5, split=True)
    assert tasks[:, 2].max() == 5
    assert sorted(
        clique for owner in range(5) for clique in listed(oriented, tasks[owners == owner])
    ) == expected(graph)


@quick
@given(graphs | st.builds(wide, st.just(70)), st.integers(3, 6))
def test_mates_are_the_pairs_of_large_enough_maximal_cliques(graph, size):
    oriented = degeneracy_graph(*ends(graph), len(graph))
    marked = edges_in_cliques(oriented, np.arange(len(graph)), size)
    sources = np.repeat(np.arange(len(graph)), np.diff(oriented.later_starts))
    found = {tuple(sorted(edge)) for edge in zip(sources[marked], oriented.later[marked], strict=True)}
    assert found == {pair for clique in expected(graph, size) for pair in combinations(clique, 2)}


def test_counting_stops_at_the_limit():
    graph = nx.complete_multipartite_graph(*[3] * 20)
    assert count_cliques(degeneracy_graph(*ends(graph), 60), whole_roots(60), 2, most=1000) == 1000

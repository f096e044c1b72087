from itertools import product

import numpy as np
from scipy.sparse import csr_array

from stokestui.ambiguity.spins import Graph, minimise


def test_most_small_frustrated_problems_reach_their_least_energy():
    every, reached = np.array(list(product((-1, 1), repeat=12))), 0
    for seed in range(50):
        random = np.random.default_rng(seed)
        upper = np.triu(random.normal(size=(12, 12)) * (random.random((12, 12)) < 0.3), 1)
        links, bias = csr_array(np.float32(upper + upper.T)), np.float32(random.normal(0, 0.3, 12))
        graph = Graph(links.indptr, links.indices, links.data, bias)
        signs = minimise(graph, np.ones(12, np.int8), 1).signs
        least = (-(every @ upper * every).sum(1) - every @ bias).min()
        reached += -signs @ upper @ signs - signs @ bias < least + 1e-4
    assert reached >= 40

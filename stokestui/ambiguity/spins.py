"""Choosing signs s to minimise −Σ coupling·s·s′ − Σ bias·s, by flipping clusters of all sizes.

Each node joins the neighbour to which it is bound most firmly. The clusters make a smaller problem
of the same form, which is solved first. So the work is proportional to the number of nodes, and a
whole sunspot turns over as easily as a pixel.
"""

from typing import NamedTuple

import numpy as np

from stokestui.base.parallel import in_order
from stokestui.kernels.compiling import inline, kernel

CYCLES = 3
MOST_SWEEPS = 20


class Graph(NamedTuple):
    """The links of node i are those from start[i] to start[i + 1]. Both ends list each link."""

    start: np.ndarray
    neighbour: np.ndarray
    coupling: np.ndarray
    bias: np.ndarray


class Solution(NamedTuple):
    signs: np.ndarray
    margin: np.ndarray  # half the cost of the cheapest flip that was seen to include the node


def minimise(graph: Graph, guess: np.ndarray, threads: int | None) -> Solution:
    """Search from the guess and from scratch, which fail in different places, and join the two."""

    def search(signs: np.ndarray | None) -> np.ndarray:
        found = _improved(graph, signs, 0).signs
        for cycle in range(1, CYCLES):
            found = _improved(graph, found, 100 * cycle).signs
        return found

    signs, other = in_order(search, (guess, None), threads)
    disputed = _fuse(graph, signs, other)
    signs, margin = _improved(graph, signs, 100 * CYCLES)
    return Solution(signs, np.minimum(margin, disputed))


def _improved(graph: Graph, signs: np.ndarray | None, seed: int) -> Solution:
    """Signs that are no worse than those given, if any are."""
    fresh = signs is None
    within = np.ones(len(graph.bias), np.int8) if signs is None else signs.copy()
    if len(graph.neighbour):
        cluster, count = _clusters(graph, within, fresh, seed)
        coarse = _contracted(graph, cluster, count, within)
        turns, margins = _improved(coarse, None if fresh else np.ones(count, np.int8), seed + 1)
        within, margin = within * turns[cluster], margins[cluster]
    else:
        margin = np.full(len(within), np.inf, np.float32)
    _descend(graph, within, margin)
    return Solution(within, margin)


@inline
def _jitter(i: int, j: int, seed: int) -> float:
    """From 1 to 2 and the same from both ends, so that each cycle tries other clusters."""
    mixed = ((i + j) * 40503 + (i ^ j) * 9973 + seed * 7919) & 0xFFFFFF
    return 1 + (((mixed * mixed * 7 + mixed) >> 13) & 1023) / 1024


@kernel
def _clusters(graph: Graph, signs: np.ndarray, fresh: bool, seed: int) -> tuple[np.ndarray, int]:
    """Number the clusters. If `fresh`, also set each node's sign relative to its cluster."""
    start, neighbour, coupling, bias = graph
    size = len(bias)
    partner, relative = np.arange(size, dtype=np.int32), np.ones(size, np.int8)
    for i in range(size):
        best = -np.inf
        for link in range(start[i], start[i + 1]):
            j = neighbour[link]
            # What the pair alone gains by equal signs over opposite ones.
            bond = coupling[link] + (abs(bias[i] + bias[j]) - abs(bias[i] - bias[j])) / 2
            firmness = abs(bond) if fresh else bond * signs[i] * signs[j] * _jitter(i, j, seed)
            if firmness > best:
                best, partner[i], relative[i] = firmness, j, -1 if bond < 0 else 1

    # Follow the partners to a numbered node or round a loop, and number the path on the way back.
    unseen, on_path = -1, -2
    cluster, path, count = np.full(size, unseen, np.int32), np.empty(size, np.int32), 0
    for first in range(size):
        i, length = first, 0
        while cluster[i] == unseen:
            cluster[i], path[length] = on_path, i
            i, length = partner[i], length + 1
        number = cluster[i]
        if number == on_path:
            number, count = count, count + 1
        for step in range(length - 1, -1, -1):
            i = path[step]
            cluster[i] = number
            if fresh:
                signs[i] = relative[i] * signs[partner[i]]
    return cluster, count


@kernel
def _contracted(graph: Graph, cluster: np.ndarray, count: int, signs: np.ndarray) -> Graph:
    """The problem of turning whole clusters, from these signs."""
    first, following = np.full(count, -1, np.int32), np.empty(len(cluster), np.int32)
    for i in range(len(cluster) - 1, -1, -1):
        following[i], first[cluster[i]] = first[cluster[i]], i
    start, bias = np.zeros(count + 1, np.int32), np.zeros(count, np.float32)
    neighbour, coupling = np.empty_like(graph.neighbour), np.empty_like(graph.coupling)
    slot, used = np.full(count, -1, np.int32), 0
    for own in range(count):
        i = first[own]
        while i >= 0:
            bias[own] += graph.bias[i] * signs[i]
            for link in range(graph.start[i], graph.start[i + 1]):
                j = graph.neighbour[link]
                other = cluster[j]
                if other == own:
                    continue
                if slot[other] < start[own]:
                    slot[other], neighbour[used], coupling[used] = used, other, 0
                    used += 1
                coupling[slot[other]] += graph.coupling[link] * signs[i] * signs[j]
            i = following[i]
        start[own + 1] = used
    # Copies, as views would keep room for all the finer graph's links, at every level.
    return Graph(start, neighbour[:used].copy(), coupling[:used].copy(), bias)


@kernel
def _descend(graph: Graph, signs: np.ndarray, margin: np.ndarray) -> None:
    """Flip single nodes while that gains, then lower `margin` to half the cost of a flip."""
    start, neighbour, coupling, bias = graph
    stale, cost = np.ones(len(signs), np.bool_), np.empty(len(signs), np.float32)
    for _ in range(MOST_SWEEPS):
        settled = True
        for i in range(len(signs)):
            if not stale[i]:
                continue
            pull = bias[i]
            for link in range(start[i], start[i + 1]):
                pull += coupling[link] * signs[neighbour[link]]
            stale[i], cost[i] = False, abs(pull)
            if pull * signs[i] < 0:
                signs[i], settled = -signs[i], False
                for link in range(start[i], start[i + 1]):
                    stale[neighbour[link]] = True
        if settled:
            break
    for i in range(len(signs)):
        margin[i] = min(margin[i], cost[i])


@kernel
def _fuse(graph: Graph, signs: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Take the better of the two in each region where they differ, and return its margin."""
    start, neighbour, coupling, bias = graph
    differs, margin = signs != other, np.full(len(signs), np.inf, np.float32)
    waiting, region = differs.copy(), np.empty(len(signs), np.int32)
    for first in range(len(signs)):
        if not waiting[first]:
            continue
        region[0], waiting[first], visited, size, cost = first, False, 0, 1, 0.0
        while visited < size:
            i, visited = region[visited], visited + 1
            cost += bias[i] * signs[i]
            for link in range(start[i], start[i + 1]):
                j = neighbour[link]
                if not differs[j]:
                    cost += coupling[link] * signs[i] * signs[j]
                elif waiting[j]:
                    region[size], waiting[j], size = j, False, size + 1
        for i in region[:size]:
            signs[i], margin[i] = other[i] if cost < 0 else signs[i], abs(cost)
    return margin

"""The modified NSGA-II of Masich et al. (2022, Algorithms 1 and 2), for one base row.

A genome has a bit for each literal that is true of the base. The aims are most own and least opposite
weight covered, and √p - √n takes the place of crowding distance.
"""

import math
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import ONE, copy, extent_of, lowest_bit, random_below, random_share, random_word
from ladle.kernels.coverage import NEAR, SLACK, VALUE, P, Problem, measure_pattern
from ladle.kernels.jit import kernel
from ladle.kernels.sums import shared_weight

_UNFIT = 1e30


class Evolution(NamedTuple):
    """With ``one_aim``, the problem's own objective is the only aim, as in Kuzmich (2016)."""

    population: int
    offspring: int
    generations: int
    init_probability: float
    mutation_rate: float
    one_aim: bool


@kernel
def sort_by(order: Array, first: Array, second: Array, third: Array) -> None:
    """Shell sort of indices, ascending by three keys. Populations are small, and mostly in order."""
    for gap in (701, 132, 23, 4, 1):
        for a in range(gap, len(order)):
            i, b = order[a], a
            while b >= gap:
                j = order[b - gap]
                if (first[j], second[j], third[j]) <= (first[i], second[i], third[i]):
                    break
                order[b] = j
                b -= gap
            order[b] = i


@kernel
def sort_fronts(p: Array, n: Array, length: Array) -> tuple[Array, Array]:
    """Each solution's front, from 0, and whether a shorter or earlier one has the very same aims.

    With two aims one sort is enough: in order of falling p, a solution joins the first front whose
    latest member does not dominate it.
    """
    order = np.arange(len(p))
    sort_by(order, -p, n, length)
    fronts, repeats = np.zeros(len(p), np.int64), np.zeros(len(p), np.bool_)
    least_n = np.full(len(p), np.inf)
    for at in range(len(order)):
        i, before = order[at], order[at - 1]
        if at and p[i] == p[before] and n[i] == n[before]:
            fronts[i], repeats[i] = fronts[before], True
            continue
        while least_n[fronts[i]] <= n[i]:
            fronts[i] += 1
        least_n[fronts[i]] = n[i]
    return fronts, repeats


@kernel
def flip_genes(genome: Array, n_genes: int, rate: float, state: Array) -> None:
    """Flip each gene with probability ``rate``, by drawing the gaps between flips."""
    if rate <= 0:
        return
    scale = 1 / math.log1p(-rate) if rate < 1 else 0.0
    gene = -1.0
    while True:
        gene += 1 + np.floor(math.log(1 - random_share(state)) * scale)
        if gene >= n_genes:
            return
        genome[int(gene) >> 6] ^= ONE << np.uint64(int(gene) & 63)


@kernel
def express(genome: Array, literals: Array, chosen: Array, max_length: int, state: Array) -> int:
    """Write a genome's literals into ``chosen``. One that is too long loses genes at random."""
    size = 0
    for w in range(len(genome)):
        word = genome[w]
        while word:
            chosen[size] = 64 * w + lowest_bit(word)
            word &= word - ONE
            size += 1
    while size > max_length:
        at = random_below(state, size)
        genome[chosen[at] >> 6] ^= ONE << np.uint64(chosen[at] & 63)
        size -= 1
        chosen[at] = chosen[size]
    for at in range(size):
        chosen[at] = literals[chosen[at]]
    return size


@kernel
def evolve(problem: Problem, literals: Array, plan: Evolution, state: Array) -> Array:
    """The first front of the last population, a pattern to a row, padded with -1."""
    n_genes, size = len(literals), plan.population + plan.offspring
    genomes = np.zeros((size, (n_genes + 63) // 64), np.uint64)
    p, n, length = np.zeros(size), np.zeros(size), np.zeros(size)
    order = np.arange(size)  # slots from best to worst; the worst are overwritten by offspring
    chosen, rank, alive = np.zeros(n_genes, np.int64), np.zeros(size), problem.alive

    for generation in range(plan.generations + 1):
        living, rate = (size, plan.mutation_rate) if generation else (plan.population, plan.init_probability)
        for at in range(plan.population if generation else 0, living):
            i = order[at]
            if generation:  # binary tournaments, then uniform crossover
                a = order[min(random_below(state, plan.population), random_below(state, plan.population))]
                b = order[min(random_below(state, plan.population), random_below(state, plan.population))]
                for w in range(genomes.shape[1]):
                    mask = random_word(state)
                    genomes[i, w] = (genomes[a, w] & mask) | (genomes[b, w] & ~mask)
            flip_genes(genomes[i], n_genes, rate, state)
            length[i] = degree = express(genomes[i], literals, chosen, problem.max_length, state)
            if plan.one_aim:  # among the infeasible, the purer and then the larger is the fitter
                found = measure_pattern(problem, chosen[:degree])
                shortfall = found[NEAR] / (found[P] + found[NEAR] + 1) + max(problem.min_own - found[P], 0)
                feasible = degree > 0 and found[VALUE] > -np.inf
                p[i], n[i] = (found[VALUE], 0.0) if feasible else (-1e9 - shortfall, _UNFIT)
            else:
                covered = extent_of(problem.bits, alive, chosen[:degree])
                p[i] = shared_weight(problem.own, covered, alive)
                n[i] = (
                    shared_weight(problem.opposite, covered, alive)
                    if p[i] >= problem.min_own - SLACK
                    else _UNFIT
                )

        fronts, repeats = sort_fronts(p[:living], n[:living], length[:living])
        # Copies go last, or those of the most informative pattern would crowd out the rest of the front.
        rank[:living] = fronts + size * repeats
        sort_by(order[:living], rank, np.sqrt(n) - np.sqrt(np.maximum(p, 0)), length)

    front = [i for i in order[: plan.population] if rank[i] == 0 and n[i] < _UNFIT and length[i] > 0]
    patterns = np.full((len(front), int(length.max())), -1)
    for at in range(len(front)):
        degree = express(genomes[front[at]], literals, chosen, n_genes, state)
        copy(chosen[:degree], patterns[at])
    return patterns

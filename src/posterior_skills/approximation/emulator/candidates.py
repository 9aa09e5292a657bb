"""Which terms of an expansion are worth testing. There are far too many to test them all."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import TypeAlias

from posterior_skills.approximation.emulator.basis import MAX_DEGREE

Term: TypeAlias = tuple[int, ...]  # The index of its basis function on each axis.

# By the number of axes in a term: the highest function tried, and the most parameters for which it is.
SIMPLEST = {1: (MAX_DEGREE, 100), 2: (2, 20), 3: (1, 10)}
DIAGONAL_TERMS, MAX_DIAGONAL_AXES = 10, 8


def simplest_terms(sizes: Sequence[int]) -> Iterator[Term]:
    """Low functions of one, two or three axes, since parameters may matter only together."""
    for order, (highest, most_axes) in SIMPLEST.items():
        for axes in combinations(range(len(sizes)), order) if len(sizes) <= most_axes else ():
            for functions in product(*(range(1, min(highest + 1, sizes[axis])) for axis in axes)):
                yield _changed((0,) * len(sizes), axes, functions)


def nearby_terms(terms: Sequence[Term], sizes: Sequence[int]) -> Iterator[Term]:
    """Those that differ from one of the given terms, in their order, on one axis or by a step on two.

    On one axis they reach to twice its index and a little more, since a dependence may skip some functions.
    A step on two axes leads from an odd function times an even one to the reverse, as sin(a + b) needs.
    """
    reached: dict[tuple[int, Term], int] = {}
    for rank, term in enumerate(terms):
        for axis, size in enumerate(sizes):
            before, after = term[:axis], term[axis + 1 :]
            start, stop = reached.get((axis, before + after), 0), min(2 * term[axis] + 3, size)
            reached[axis, before + after] = max(start, stop)
            yield from ((*before, function, *after) for function in range(start, stop))
        if rank < DIAGONAL_TERMS and len(sizes) <= MAX_DIAGONAL_AXES:
            for axes in combinations(range(len(sizes)), 2):
                steps = (
                    [each for each in (term[axis] - 1, term[axis] + 1) if 0 <= each < sizes[axis]]
                    for axis in axes
                )
                yield from (_changed(term, axes, functions) for functions in product(*steps))


def _changed(term: Term, axes: Sequence[int], functions: Sequence[int]) -> Term:
    changed = list(term)
    for axis, function in zip(axes, functions, strict=True):
        changed[axis] = function
    return tuple(changed)

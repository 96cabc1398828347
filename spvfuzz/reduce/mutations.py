"""Shrinks a mutant by making it again with fewer mutations, which keeps it valid and its answer known."""

from collections.abc import Sequence

from spvfuzz.mutate.catalog import Mutation
from spvfuzz.reduce.problem import Problem

Mutations = tuple[Mutation, ...]


def drop(problem: Problem[Mutations]) -> None:
    """Leave mutations out."""
    made = problem.best

    def apply(dropped: Sequence[int]) -> Mutations:
        return tuple(mutation for at, mutation in enumerate(made) if at not in dropped)

    problem.search(range(len(made)), apply)

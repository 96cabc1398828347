"""Kernels that between them use every row of the operation table."""

from functools import cache

from spvfuzz.generate.choices import Seeded
from spvfuzz.generate.computing import use_row
from spvfuzz.generate.context import Context
from spvfuzz.generate.features import FEATURES, Profile, choose
from spvfuzz.generate.kernels import draft
from spvfuzz.generate.productions import allowed_by, block
from spvfuzz.kernel.operations import OPERATIONS
from spvfuzz.kernel.tree import Grid, Kernel

# Rows without signatures have productions of their own, which need these beside their own feature.
_SETTING = {"float", "vectors", "int64", "arrays", "pointers"}
_FAMILIES = (
    {"subgroups", "work-group-functions"},
    {"atomics", "atomic-orders", "fences", "barriers"},
    {"work-item-functions", "linear-ids"},
    {"half-storage", "vload-vstore"},
)


@cache
def typed_rows(dialect):
    """One body for each row that has signatures."""
    choices = Seeded(dialect)
    target, features = choose(choices, dialect, Profile(frozenset({"unguarded"}), address_bits=(64,)), FEATURES)
    context = Context(choices, target, features, Grid((8,), (8,)), allowed_by(features))
    bodies = []
    for entry in context.menu.anything.options:
        context.begin_body()
        bodies.append(block(context, lambda context, entry=entry: use_row(context, entry, 0)))
    return Kernel(target, context.grid, tuple(context.definitions), tuple(bodies), context.inputs)


@cache
def every_row(dialect):
    others = {row.feature for row in OPERATIONS.values() if not row.signatures}.difference(*_FAMILIES)
    drafts = (
        draft(Seeded(0), dialect, 160, family | _SETTING, Profile(linked=False)) for family in (*_FAMILIES, others)
    )
    return [typed_rows(dialect), *(found.kernel for found in drafts)]

"""Guesses, without reducing, which known fault is behind a failure whose signature is provisional.

A fault's *trigger* is what was left of its case after reduction. A failure that involves a whole trigger is probably
that fault again. One that involves none is certainly worth reducing.
"""

from collections.abc import Collection, Mapping, Sequence

from spvfuzz.generate.cases import Generated
from spvfuzz.judge import operations
from spvfuzz.judge.finding import Finding
from spvfuzz.kernel.layout import Layout
from spvfuzz.kernel.to_spirv.module import print_spirv
from spvfuzz.kernel.tree import Kernel
from spvfuzz.reduce.tree.guided import wrong_part
from spvfuzz.spirv.module import Module

Triggers = Sequence[tuple[str, Sequence[str]]]  # each with its finding's id


def slice_of(finding: Finding, generated: Generated | None) -> Kernel | None:
    """The code that computes the first wrong output."""
    part = wrong_part(generated.kernel, finding) if generated else None
    return part[1] if part else None


def involved(finding: Finding, slice: Kernel | None, module: Module | None) -> tuple[str, ...]:
    """The operations that a wrong output is computed from, or else all that the case has."""
    if not finding.provisional:
        return ()
    if slice:
        module = print_spirv(Layout(slice)).module
    return tuple(sorted(operations.vocabulary(module))) if module else ()


def explanation(triggers: Triggers, involved: Collection[str]) -> str | None:
    """The finding with the longest trigger among these operations."""
    present = set(involved)
    fitting: Mapping[int, str] = {len(trigger): id for id, trigger in reversed(triggers) if present.issuperset(trigger)}
    return fitting[max(fitting)] if fitting else None

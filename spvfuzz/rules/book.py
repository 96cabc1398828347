"""All the rules together: what a module breaks, and whether a validator's complaint about it can be true."""

import logging
import re
from dataclasses import dataclass

# Importing these enters their rules, and those of the modules that they import.
from spvfuzz.rules import clients, control, decorations  # noqa: F401
from spvfuzz.rules.environment import environment
from spvfuzz.rules.facts import Facts
from spvfuzz.rules.rule import RULES, Rule
from spvfuzz.spirv.module import Inst, Module
from spvfuzz.spirv.names import spellings
from spvfuzz.spirv.text import render_inst

__all__ = ["RULES", "Inspection", "Violation", "inspect", "offences"]

_log = logging.getLogger(__name__)
# The extensions that the rules take into account. Any other may lift any rule.
_UNDERSTOOD = re.compile(
    r"SPV_KHR_(storage_buffer_storage_class|no_integer_wrap_decoration|(8|16)bit_storage|variable_pointers"
    r"|float_controls|vulkan_memory_model|non_semantic_info|bit_instructions|linkonce_odr|expect_assume|integer_dot_product"
    r"|physical_storage_buffer|shader_ballot|subgroup_vote|subgroup_rotate|uniform_group_instructions)"
    r"|SPV_EXT_shader_atomic_float_(add|min_max)|SPV_GOOGLE_(decorate_string|hlsl_functionality1|user_type)"
)


@dataclass(frozen=True)
class Violation:
    rule: Rule
    subject: str
    inst: Inst

    @property
    def title(self) -> str:
        return f"{self.rule.name} ({self.subject})" if self.subject else self.rule.name

    def record(self) -> dict[str, str]:
        return {"rule": self.title, "section": self.rule.section, "summary": self.rule.summary}

    def explain(self, module: Module) -> str:
        inst = module.defs.get(self.inst.result, self.inst)
        line = render_inst(inst, module, spellings(module))[:200]
        return f"`{line}` breaks {self.title}: {self.rule.summary} ({self.rule.section})"


@dataclass(frozen=True)
class Inspection:
    violations: tuple[Violation, ...] = ()  # the first of each rule and subject
    kept: tuple[Rule, ...] = ()  # the rules that hold here, were checked, and are not broken

    @property
    def broken(self) -> set[Rule]:
        return {each.rule for each in self.violations}

    @property
    def binding(self) -> list[Violation]:
        return [each for each in self.violations if not each.rule.tolerated]

    def refuting(self, complaint: str) -> Rule | None:
        """The rule that a validator says is broken, if it is not."""
        return next((each for each in self.kept if each.says and each.says.search(complaint)), None)


def offences(rule: Rule, facts: Facts) -> list[tuple[Inst, str]] | None:
    """Each with its subject. None if the rule does not hold here, or cannot be checked."""
    if not rule.applies(facts):
        return None
    try:
        return [(found, "") if isinstance(found, Inst) else found for found in rule.check(facts)]
    except (LookupError, TypeError, ValueError):  # the module breaks something that this check builds on
        _log.debug("%s could not be checked", rule.name, exc_info=True)
        return None


def inspect(module: Module, env: str) -> Inspection:
    """Empty where the rules have no say: for an environment or an extension that they do not know."""
    facts = Facts(module, environment(env))
    if not facts.env.api or not all(map(_UNDERSTOOD.fullmatch, facts.extensions)):
        return Inspection()
    violations: list[Violation] = []
    kept = []
    for each in _ORDERED:
        if (pairs := offences(each, facts)) is None:
            continue
        first = {subject: inst for inst, subject in reversed(pairs)}
        violations += (Violation(each, subject, inst) for subject, inst in first.items())
        kept += [each] * (not pairs)
        if pairs and each.basic:
            break
    return Inspection(tuple(violations), tuple(kept))


_FOUNDATIONS = ("id-defined", "id-unique", "one-memory-model", "section-order", "block-structure")
_ORDERED = sorted(RULES.values(), key=lambda each: (each.name not in _FOUNDATIONS, not each.basic))

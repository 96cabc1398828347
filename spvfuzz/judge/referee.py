"""Judges a validator's answer: a false accept, a false reject, a gap that every release has, or right."""

import re
from dataclasses import dataclass
from functools import lru_cache

from spvfuzz.judge.finding import Kind
from spvfuzz.judge.signatures import first_error, generalise, symptom
from spvfuzz.judge.standing import Standing, complaint_of, releases
from spvfuzz.rules import samples
from spvfuzz.rules.book import Violation, inspect
from spvfuzz.rules.breaking import examples
from spvfuzz.rules.environment import Version
from spvfuzz.rules.rule import Rule
from spvfuzz.spirv import binary
from spvfuzz.toolchain.catalog import version_key
from spvfuzz.tools import jobs
from spvfuzz.tools.base import Limits, Reply, Status
from spvfuzz.tools.tool import Tool

_PROBES = 24
_PROFILE = re.compile(r"OpenCL [N/]+ \w+ Profile")  # one fault, whichever of them it is seen in
_NOT_IN_ITS_GRAMMAR = re.compile(r"Invalid (opcode|extended instruction \w+|[\w -]+ operand): |unrecognized extension")


@dataclass(frozen=True)
class Ruling:
    status: str  # as in a route's result: "ok", "gap", "unsupported", "unchecked", or the kind of a finding
    note: str = ""
    symptom: str = ""
    evidence: str = ""
    gaps: tuple[Violation, ...] = ()


@lru_cache(maxsize=512)
def _probes(rule: Rule, subject: str, shader: bool, version: Version, env: str) -> tuple[list[bytes], list[bytes]]:
    """Breaches with this subject, and near misses."""
    found = list(examples(rule, samples.empty(shader, version), env))
    breaches = [binary.encode(each.module) for each in found if each.violation and each.violation.subject == subject]
    return breaches[:_PROBES], [binary.encode(each.module) for each in found if not each.violation][:_PROBES]


@lru_cache(maxsize=2048)
def _claim(tool: Tool, rule: Rule, subject: str, shader: bool, version: Version, env: str, limits: Limits) -> str:
    """A validator claims to check a rule if it refuses a breach, in words that it has for no near miss. These words."""
    breaches, near_misses = _probes(rule, subject, shader, version, env)

    def words(data: bytes) -> str:
        return first_error(complaint_of(tool, data, env, limits) or "")

    mistaken = None
    for data in breaches:
        if (said := words(data)) and not inspect(binary.decode(data), env).refuting(said):
            mistaken = mistaken or {"", *(generalise(words(each)) for each in near_misses)}
            # One that errs on the same rule, as on a size that wraps to zero, still names that rule.
            if generalise(said) not in mistaken or (rule.says and rule.says.search(said)):
                return said
    return ""


def _checked_by(standing: Standing, tool: Tool, violation: Violation) -> str:
    """Who checks the rule, and how that shows; "" if no release does."""
    module = jobs.module_of(standing.data)

    def claim(other: Tool) -> str:
        key = violation.rule, violation.subject, module.is_shader, module.version
        return _claim(other, *key, standing.env, standing.limits)

    for other in dict.fromkeys((standing.stock, *releases(standing.toolbox))):
        said = standing.asked(other)
        alone = other is standing.stock and len(standing.inspection.violations) == 1
        if said and not standing.refutation(said) and (alone or claim(other)):
            return f"{other.label} refuses it: {first_error(said)}"
    for other in (standing.stock, tool):
        if said := claim(other):
            return f"{other.label} checks that rule in other modules: {said}"
    return ""


def _accepted(standing: Standing, tool: Tool) -> Ruling:
    violations = standing.inspection.violations
    head = f"{tool.label} --target-env {standing.env} exits 0, but"
    for violation in violations:
        if proof := _checked_by(standing, tool, violation):
            evidence = f"{head} {violation.explain(jobs.module_of(standing.data))}\n{proof}"
            return Ruling(Kind.FALSE_ACCEPT, "it accepts the module", f"accepts {violation.title}", evidence)
    complaint = standing.objection
    if complaint and not standing.refutation(complaint):
        # With no rule to confirm it, a later release is believed over an earlier one, and no other.
        if () < version_key(tool.version) < version_key(standing.stock.version):
            evidence = f"{head} the later {standing.stock.label} refuses it:\n{complaint[:4000]}"
            missed = f"accepts what later releases refuse: {generalise(first_error(complaint))}"
            return Ruling(Kind.FALSE_ACCEPT, "it accepts the module", missed, evidence)
        return Ruling("unchecked", f"it accepts what {standing.stock.label} refuses, by a rule that spvfuzz lacks")
    if violations:
        return Ruling("gap", "no release checks " + ", ".join(each.title for each in violations), gaps=violations)
    return Ruling("ok")


def _refused(standing: Standing, tool: Tool, reply: Reply) -> Ruling:
    said, refutation = first_error(reply.log) or reply.ending, standing.refutation(reply.log)
    if standing.objection or standing.inspection.binding or (standing.inspection.violations and not refutation):
        return Ruling("ok", f"it refuses the module, rightly: {said}")
    if _NOT_IN_ITS_GRAMMAR.search(reply.log):
        return Ruling("unsupported", said)
    if not refutation:
        if standing.objection is None:
            return Ruling("unchecked", f"nothing here can tell whether it is right to say: {said}")
        if version_key(tool.version) > version_key(standing.stock.version):
            return Ruling("unchecked", f"it is later than {standing.stock.label}, and may know more: {said}")
    witness = next((each for each in (standing.stock, *releases(standing.toolbox)) if standing.asked(each) == ""), None)
    reasons = filter(
        None, (refutation or "it breaks no rule that spvfuzz knows", f"{witness.label} accepts it" if witness else "")
    )
    evidence = f"{tool.label} --target-env {standing.env}: {reply.ending}\n{reply.log.strip()[:4000]}"
    return Ruling(
        Kind.FALSE_REJECT, said, _PROFILE.sub("OpenCL", symptom(reply)), f"{evidence}\nBut {'; '.join(reasons)}."
    )


def rule_on(standing: Standing, tool: Tool, reply: Reply, flagged: bool) -> Ruling:
    """For a run that accepted or refused. `flagged` says that it had options, which may loosen or tighten any rule."""
    accepted = reply.status is Status.OK
    ruling = _accepted(standing, tool) if accepted else _refused(standing, tool, reply)
    if flagged and ruling.symptom and (standing.asked(tool) == "") != accepted:
        return Ruling("unchecked", "its flags change its answer")
    return ruling

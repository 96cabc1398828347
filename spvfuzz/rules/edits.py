"""Small blind changes to a module's own instructions. Each takes the opcodes to aim at; with none, any will do."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from spvfuzz.rules.facts import Facts, is_type
from spvfuzz.rules.rule import Edit
from spvfuzz.spirv.module import Id, Inst, Module

Change = Callable[[Facts, list[Inst], int, Random], object]  # alters the list at or from that index


def _aimed(change: Change) -> Callable[..., Edit]:
    def aim(*opcodes: str) -> Edit:
        def edit(facts: Facts, rng: Random) -> Module | None:
            insts = list(facts.module.insts)
            places = [at for at, inst in enumerate(insts) if inst.op in opcodes or not opcodes]
            if not places:
                return None
            change(facts, insts, rng.choice(places), rng)
            return facts.module.with_insts(insts)

        return edit

    return aim


@_aimed
def drop(facts: Facts, insts: list[Inst], at: int, rng: Random) -> None:
    del insts[at]


@_aimed
def repeat(facts: Facts, insts: list[Inst], at: int, rng: Random) -> None:
    insts.insert(at, insts[at])


@_aimed
def clone(facts: Facts, insts: list[Inst], at: int, rng: Random) -> None:
    insts.insert(at + 1, insts[at]._replace(result=Id(facts.module.bound)))


@_aimed
def move(facts: Facts, insts: list[Inst], at: int, rng: Random) -> None:
    insts.insert(max(0, at + rng.choice((-1, 1)) * rng.choice((1, 1, 2, 3, 8, 30))), insts.pop(at))


@_aimed
def retype(facts: Facts, insts: list[Inst], at: int, rng: Random) -> None:
    types = [inst.result for inst in insts[:at] if is_type(inst) and inst.result]
    if insts[at].type and types:
        insts[at] = insts[at]._replace(type=rng.choice(types))


def _rewired(suits: Callable[[Inst, Inst], bool], nearby: bool) -> Change:
    def change(facts: Facts, insts: list[Inst], at: int, rng: Random) -> None:
        args = list(insts[at].args)
        if slots := [slot for slot, arg in enumerate(args) if type(arg) is Id]:
            slot = rng.choice(slots)
            pool = [*facts.module.preamble[:at], *insts[max(0, at - 8) : at]] if nearby else insts
            if others := [inst.result for inst in pool if inst.result and suits(facts[args[slot]], inst)]:
                args[slot] = rng.choice(others)
                insts[at] = insts[at]._replace(args=tuple(args))

    return change


# An operand becomes a value of another type; one of its own type or opcode from anywhere; something that is no value.
mistype = _aimed(_rewired(lambda old, new: bool(old.type and new.type) and old.type != new.type, True))
misdirect = _aimed(_rewired(lambda old, new: old.type == new.type and (bool(old.type) or old.op == new.op), False))
devalue = _aimed(_rewired(lambda old, new: bool(old.type) and not new.type, True))


def restamp(facts: Facts, rng: Random) -> Module:
    """Another version in the header."""
    return replace(facts.module, version=(1, rng.randrange(7)))

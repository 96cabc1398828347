"""A stand-in for spirv-opt that changes how a module orders memory: weakener.py FAULT [FLAGS] IN -o OUT."""

import sys
from array import array

CONSTANT, FUNCTION, FENCE, LOAD, STORE = 43, 54, 225, 227, 228
ATOMICS = range(227, 243)
ORDER_BITS, ACQUIRE, RELEASE, SEQ_CST = 0x1E, 0x2, 0x4, 0x10
DEVICE, WORKGROUP, QUEUE_FAMILY = 1, 2, 5

# For an opcode with its scope and semantics: the new pair, or None to drop the instruction.
FAULTS = {
    "faithful": lambda op, scope, order: (scope, order),
    "drop-fence": lambda op, scope, order: None if op == FENCE else (scope, order),
    "relax-acquire": lambda op, scope, order: (scope, 0 if op == LOAD and order & ACQUIRE else order),
    "relax-release": lambda op, scope, order: (scope, 0 if op == STORE and order & RELEASE else order),
    "narrow-scope": lambda op, scope, order: (WORKGROUP if scope in (DEVICE, QUEUE_FAMILY) else scope, order),
    "strengthen-stores": lambda op, scope, order: (0, order & ~ORDER_BITS | SEQ_CST) if op == STORE else (scope, order),
}


def main(fault, *arguments):
    if "-o" not in arguments:
        return
    *_, source, _, target = arguments
    with open(source, "rb") as file:  # noqa: PTH123 (pathlib would double the time that this takes)
        words = array("I", file.read())
    header, insts, at = list(words[:5]), [], 5
    while at < len(words):
        insts.append(list(words[at : at + (words[at] >> 16)]))
        at += words[at] >> 16
    constants = {inst[2]: inst for inst in insts if inst[0] & 0xFFFF == CONSTANT}
    added, kept = [], []
    for inst in insts:
        op = inst[0] & 0xFFFF
        if op == FENCE or op in ATOMICS:
            first = {FENCE: 1, STORE: 2}.get(op, 4)
            old = [constants[id] for id in inst[first : first + 2]]
            new = FAULTS[fault](op, old[0][3], old[1][3])
            if new is None:
                continue
            for step, value in enumerate(new):
                added.append([*old[step][:2], header[3], value])
                inst[first + step], header[3] = header[3], header[3] + 1
        kept.append(inst)
    code = next(at for at, inst in enumerate(kept) if inst[0] & 0xFFFF == FUNCTION)
    with open(target, "wb") as file:  # noqa: PTH123
        array("I", [word for inst in [header, *kept[:code], *added, *kept[code:]] for word in inst]).tofile(file)


main(*sys.argv[1:])

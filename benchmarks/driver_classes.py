"""Counts what a sweep of `drivers.py` found, and sorts its differences into the classes of docs/driver-faults.md.

A difference is an output of a body with a wrong element. It counts towards a class if that class's operation is among
those it is computed from, which is evidence of the cause and not proof.
"""

import argparse
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from drivers import JUDGED, Run

from spvfuzz.kernel import tree
from spvfuzz.kernel.types import Num, Space, c_name
from spvfuzz.kernel.walk import children, walk

# For each driver, a class and a pattern for `Difference.text`.
CLASSES = {
    "pocl": {
        "zero signs": r" (sinpi|cospi|tanpi|fract|atanpi(?=\(double))\(",
        "tanh of infinity": r" tanh\(float",
        "vector angles": r" (half_)?(sin|cos|tan|sincos)\(float\d",
        "nextafter": r" nextafter\(.* expects-least ",
        "constant NaN": r" (fmod|remainder)\(.* expects-nan ",
        "load after a barrier": r" exchange ",
        "barrier in a varying loop": r" varying-barrier ",
        "abs and abs_diff": r" abs(_diff)?\(\w+,(int|long)",
    },
    "intel": {
        "mad_sat": r" mad_sat\(u?(int|long)",
        "shuffle": r" shuffle2?\(",
        "saturating NaN": r" saturate.float\w+\(uint",
        "negation before a barrier": r" barrier.* fneg\(",
    },
    "oclgrind": {
        "multiples of pi": r" (sinpi|cospi|tanpi)\(",
        "sign": r" sign\(",
        "fract": r" fract\(",
        "isnormal": r" isnormal\(\w+,float",
        "saturating NaN": r" saturate.float\w+\((char|short|int|long)",
        "rounding modes": r" (round.from_float|saturate.float_sat)_rt[pn]\(",
        "long saturation": r" (mad_sat|sub_sat|add_sat)\(long",
        "long to float": r" (convert|cast|round).to_float\w*\(float\d*,long",
        "cbrt": r" cbrt\(double",
        "vector booleans": r"^(?! -cl-opt-disable).* ((select|mask_value|rem(.unsigned)?)\([a-z]+\d|gives-255 )",
        "vector booleans, with a constant": r" (both|either)\([a-z]+\d",
        "narrow switch": r"^(?! -cl-opt-disable).* switch ",
    },
}
_MEMORY = "*"  # stands for all that is reached through pointers


@dataclass(frozen=True)
class Difference:
    driver: str
    seed: int
    body: int
    slot: str
    flags: tuple[str, ...]
    wrong: dict[int, tuple[str, str]]
    operations: frozenset[str]
    alone: frozenset[int]  # the wrong elements that no other driver gets right

    @property
    def text(self) -> str:
        marks = ["expects-nan"] * all("nan" in expected for expected, _ in self.wrong.values())
        marks += ["expects-least"] * all(pair[0].lstrip("-") in ("1e-45", "5e-324") for pair in self.wrong.values())
        marks += ["gives-255"] * all(pair in (("1", "255"), ("0", "254")) for pair in self.wrong.values())
        return " " + " ".join([*self.flags, *sorted(self.operations), *marks]) + " "

    @property
    def label(self) -> str | None:
        return next((name for name, rule in CLASSES.get(self.driver, {}).items() if re.search(rule, self.text)), None)


def _name(place: tree.Expr) -> str:
    return getattr(tree.root(place), "name", _MEMORY)


def _writes(node: tree.Node, tests: tuple[tree.Node, ...] = ()) -> Iterator[tuple[str, tuple[tree.Node, ...]]]:
    """Each name that is written, with the code that decides what it gets."""
    if isinstance(node, tree.Declare | tree.Assign | tree.Do):
        if not isinstance(node, tree.Do):
            yield _name(node.var if isinstance(node, tree.Declare) else node.place), (node, *tests)
        for part in walk(node):
            if isinstance(part, tree.Address):
                yield _name(part.place), (node, tree.Var(part.type, _MEMORY), *tests)
                yield _MEMORY, (part.place,)
        if isinstance(node.value, tree.Call | tree.Op) and any(not isinstance(a.type, Num) for a in node.value.args):
            yield _MEMORY, (node, *tests)
        return
    parts = children(node)
    tests += tuple(part for part in parts if isinstance(part, tree.Expr))
    for part in parts:
        if not isinstance(part, tree.Expr):
            yield from _writes(part, tests)


def _spelled(op: tree.Op) -> str:
    types = [c_name(each.type) for each in (op, *op.args[:1]) if isinstance(each.type, Num)]
    return f"{op.name}{op.mode}({','.join(types)})"


def _between_work_items(node: tree.Node) -> bool:
    if isinstance(node, tree.Slot):
        return node.shared and node.role == "out"
    return isinstance(node, tree.Var) and node.space is Space.LOCAL


def _control(body: tree.Block) -> set[str]:
    found = set()
    for node in walk(body):
        match node:
            case tree.Op(name="barrier"):
                found.add("barrier")
            case tree.If(then=tree.Block(stmts=(tree.Do(value=tree.Op(name="barrier")),))):
                found.add("varying-barrier")
            case tree.Switch():
                found.add("switch")
    return found


def backward_slice(kernel: tree.Kernel, body: tree.Block, slot: str) -> frozenset[str]:
    """The operations that an output is computed from, each as `name(result type,first operand's type)`.

    There are also marks for memory that work-items share, and for barriers and switches anywhere in the body.
    """
    sources: dict[str, list[tree.Node]] = defaultdict(list, {each.name: [each] for each in kernel.definitions})
    for name, nodes in _writes(body):
        sources[name] += nodes
    names, found = [slot], set()
    for name in names:
        for node in (node for source in sources[name] for node in walk(source)):
            if isinstance(node, tree.Op):
                found.add(_spelled(node))
            elif isinstance(node, tree.Var | tree.Slot | tree.Call | tree.Deref):
                more = node.function if isinstance(node, tree.Call) else _name(node)
                names += [more] * (more not in names)
                found |= {"exchange"} if _between_work_items(node) else set()
    return frozenset(found | _control(body))


def differences(seed: int, kernel: tree.Kernel, runs: list[Run]) -> Iterator[Difference]:
    owners = {n.name: at for at, body in enumerate(kernel.bodies) for n in walk(body) if isinstance(n, tree.Slot)}
    for run in runs:
        for slot, wrong in run["wrong"].items():
            body, alone = owners[slot], set(wrong)
            for other in runs:
                if other["status"] in JUDGED and body in other["bodies"]:
                    alone &= other["wrong"].get(slot, {}).keys()
            operations = backward_slice(kernel, kernel.bodies[body], slot)
            yield Difference(run["driver"], seed, body, slot, run["flags"], wrong, operations, frozenset(alone))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="show each difference that is in no class")
    args = parser.parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    found: list[Difference] = []
    for path in args.folder.glob("*.pickle"):
        kernel, runs = pickle.loads(path.read_bytes())
        found += differences(int(path.stem), kernel, runs)
        for run in runs:
            bodies, flags = len(run["bodies"]), "".join(f" with {flag}" for flag in run["flags"])
            lost = f"{'packs' if bodies > 1 else 'bodies'} lost{flags}: {run['status']}: {run['symptom']}"
            counts[run["driver"]].update({f"bodies judged{flags}": bodies} if run["status"] in JUDGED else [lost])
    for driver, count in counts.items():
        own = [each for each in found if each.driver == driver]
        count["bodies with a difference"] = len({(each.seed, each.body) for each in own})
        count["differences"] = len(own)
        count["differences with an element that no driver gets right"] = sum(bool(each.alone) for each in own)
        for each in own:
            rest = "no class, and no driver agrees" if each.alone else "no class, but another driver agrees"
            count[f"differences: {each.label or rest}"] += 1
            if args.list and not each.label:
                print(driver, each.seed, each.body, each.slot, next(iter(each.wrong.items())), each.text)
        print(driver, *(f"{number:7} {name}" for name, number in sorted(count.items())), sep="\n")


if __name__ == "__main__":
    main()

"""Conditions on the final state, as litmus tests and Dartagnan's headers write them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from spvfuzz.errors import InputError
from spvfuzz.model import syntax
from spvfuzz.model.terms import Logic, Scalar

RULES = r"""
quantified: quantifier any_of ";"?
!quantifier: "exists"i | ("~" | "not"i) "exists"i | "forall"i
?any_of: all_of (("\\/" | "||" | "or"i) all_of)*
?all_of: negation (("/\\" | "&&" | "and"i) negation)*
?negation: ("~" | "!" | "not"i) negation -> none_of | "(" any_of ")" | operand relation operand -> comparison
    | "true" -> always | "false" -> never
!relation: "=" | "==" | "!=" | "<" | "<=" | ">" | ">="
?operand: NUMBER -> positive | "-" NUMBER -> negative | probe
probe: [(NUMBER | NAME) ":"] NAME ("[" NUMBER "]")* | "[" NAME "]" -> bracketed
NUMBER: /0[xX][0-9a-fA-F]+|\d+/
NAME: /%\w+|[A-Za-z_]\w*/
%ignore /\s+/
"""
_GRAMMAR = "start: quantified | any_of" + RULES

Quantifier = Literal["exists", "~exists", "forall"]


@dataclass(frozen=True)
class Formula:
    op: str  # "all_of", "any_of", "none_of", or a comparison of two names or numbers
    args: tuple[Any, ...] = ()

    def operands(self) -> Iterator[str | int]:
        for arg in self.args:
            yield from arg.operands() if isinstance(arg, Formula) else [arg]

    def names(self) -> list[str]:
        return list(dict.fromkeys(operand for operand in self.operands() if isinstance(operand, str)))

    def __str__(self) -> str:
        if self.op == "none_of":
            return f"~({self.args[0]})"
        if self.op not in ("all_of", "any_of"):
            return self.op.join(map(str, self.args))
        parts = [f"({arg})" if arg.op.endswith("_of") else str(arg) for arg in self.args]
        return (" /\\ " if self.op == "all_of" else " \\/ ").join(parts) or f"0={int(self.op == 'any_of')}"


@dataclass(frozen=True)
class Condition:
    quantifier: Quantifier
    formula: Formula

    def __str__(self) -> str:
        return f"{self.quantifier} ({self.formula})"


def probe_name(tree: Any) -> str:
    if tree.data == "bracketed":
        return str(tree.children[0])
    thread, name, *indexes = tree.children
    prefix = "" if thread is None else f"{thread.removeprefix('P')}:"
    return prefix + name + "".join(f"[{syntax.number(index)}]" for index in indexes)


def formula(tree: Any) -> Formula:
    if tree.data in ("always", "never"):
        return Formula("all_of" if tree.data == "always" else "any_of")
    if tree.data != "comparison":
        return Formula(str(tree.data), tuple(map(formula, tree.children)))
    left, relation, right = tree.children
    return Formula(relation.children[0].replace("==", "="), (_operand(left), _operand(right)))


def _operand(tree: Any) -> str | int:
    sign = {"positive": 1, "negative": -1}.get(tree.data)
    return sign * syntax.number(tree.children[0]) if sign else probe_name(tree)


def condition(tree: Any) -> Condition:
    words = tree.children[0].children
    quantifier: Any = "~exists" if len(words) > 1 else words[0].lower()
    return Condition(quantifier, formula(tree.children[1]))


def _read(text: str, key: str, quantified: bool) -> Any:
    try:
        tree: Any = syntax.parse(_GRAMMAR, text).children[0]
    except InputError as error:
        raise InputError(f"{key}: {str(error).removeprefix('line 1: ')}") from None
    if (tree.data == "quantified") != quantified:
        raise InputError(f"{key} {'needs' if quantified else 'takes no'} forall, exists or not exists")
    return tree


def read_outputs(lines: tuple[str, ...]) -> Condition | None:
    found = [condition(_read(line, "@Output", True)) for line in lines]
    if len(found) < 2:
        return found[0] if found else None
    kinds = {each.quantifier for each in found}
    if "exists" in kinds:
        raise InputError("an @Output with `exists` must be the only one")
    if kinds == {"~exists"}:
        return Condition("~exists", Formula("any_of", tuple(each.formula for each in found)))
    parts = [each.formula if each.quantifier == "forall" else Formula("none_of", (each.formula,)) for each in found]
    return Condition("forall", Formula("all_of", tuple(parts)))


def read_filters(lines: tuple[str, ...]) -> Formula | None:
    return Formula("all_of", tuple(formula(_read(line, "@Filter", False)) for line in lines)) if lines else None


def truth(formula: Formula, final: Callable[[str], tuple[Scalar, int]], logic: Logic) -> Scalar:
    """`final` gives a name's value and width. Order is signed."""
    if formula.op.endswith("_of"):
        parts = [truth(arg, final, logic) for arg in formula.args]
        if formula.op == "all_of":
            return logic.all(*parts)
        none = logic.all(*map(logic.negate, parts))
        return none if formula.op == "none_of" else logic.negate(none)
    known = {arg: final(arg) for arg in formula.args if isinstance(arg, str)}
    width = max((width for _, width in known.values()), default=64)
    a, b = (known[arg][0] if isinstance(arg, str) else arg % (1 << width) for arg in formula.args)
    if formula.op in (">", "<="):
        a, b = b, a
    holds = logic.equal(a, b) if formula.op in ("=", "!=") else logic.less(a, b, 1 << width - 1)
    return logic.negate(holds) if formula.op in ("!=", "<=", ">=") else holds

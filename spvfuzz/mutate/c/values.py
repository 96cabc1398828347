"""Preserving mutators that give an expression its value in a roundabout way."""

from spvfuzz.kernel.types import UINT, Num, c_name
from spvfuzz.mutate.c import opaque
from spvfuzz.mutate.c.page import Page, enclosing, field

_NEUTRAL = (("+", 0), ("-", 0), ("|", 0), ("^", 0), (">>", 0), ("*", 1), ("/", 1), ("&", -1))


def _identities(page: Page, value: str, type: Num) -> list[str]:
    """Each evaluates the value once."""
    name, found = c_name(type), [opaque.choose(page, value, type)]
    if type.count in (2, 4):
        order = "s" + "3210"[-type.count :]
        found.append(f"({value}).{order}.{order}")
    if not type.is_int:
        return [*found, f"({name})(-(-{value}))"]
    operator, neutral = page.dice.pick(_NEUTRAL)
    mask, wide = opaque.sample(page, type), Num(type.kind, 64, type.count)
    return [
        *found,
        f"({name})({value} {operator} {opaque.hidden(page, type, neutral)})",
        f"({name})({value} ^ {mask} ^ {opaque.choose(page, mask, type)})",
        f"({name})(~(~{value}))",
        opaque.convert(opaque.convert(value, type, wide), wide, type),
    ]


def opaque_identity(page: Page) -> str | None:
    """Pass a value through operations that give it back, most with a condition that a compiler cannot know."""
    for node, type in page.values():
        if node.type != "number_literal":
            return page.apply(page.instead(node, f"({page.dice.pick(_identities(page, f'({page.of(node)})', type))})"))
    return None


def through_memory(page: Page) -> str | None:
    """Store a value to a new array, perhaps a volatile one, and read it back."""
    for node, type in page.values():
        function = enclosing(node, "function_definition")
        if function and node.type != "number_literal":
            name, count = page.fresh("room"), page.dice.between(1, 4)
            index = page.dice.below(count)
            declaration = f"{'volatile ' * page.dice.chance(0.3)}{c_name(type)} {name}[{count}];"
            # After a cast to a vector type, one pair of brackets would make this a list of components.
            value = f"(({name}[{index}] = {page.of(node)}, {name}[{opaque.hidden(page, UINT, index)}]))"
            first = field(function, "body").named_children[0]
            return page.apply(page.before(first, declaration), page.instead(node, value))
    return None


def hidden_constant(page: Page) -> str | None:
    """Read a literal from constant memory, or choose it by a condition. C has no specialization constants."""
    for node, type in page.values("number_literal"):
        function = enclosing(node, "function_definition")
        if function and page.dice.chance(0.5):
            name = page.fresh("fixed")
            definition = page.before(function, f"constant {c_name(type)} {name} = {page.of(node)};")
            return page.apply(definition, page.instead(node, name))
        return page.apply(page.instead(node, opaque.choose(page, page.of(node), type)))
    return None

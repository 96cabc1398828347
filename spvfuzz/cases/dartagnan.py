"""Dartagnan's `; @Input`, `@Output`, `@Filter` and `@Config` lines, as far as a launch can say the same."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spvfuzz.cases import sizes, values
from spvfuzz.cases.case import Arg, Case, Expected, Launch
from spvfuzz.cases.limits import MAX_NESTING, check_data
from spvfuzz.cases.parameters import Parameter, component, parameters, required_local_size, specialize_local_size
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.spirv.module import Id, Module
from spvfuzz.spirv.types import Type

_LINE = re.compile(r"^[ \t]*;[ \t]*@(input|output|filter|config)[ \t]*:(.*)$", re.IGNORECASE | re.MULTILINE)
_TOKEN = re.compile(r"%\w+|[-+]?[\w.]+|\S")
_EQUALITY = re.compile(r"%(\w+)((?:\[\d{1,9}\])*)==(-?\d{1,20})")
_UNSTATED_LENGTH = 10  # of a buffer with no @Input, as in Dartagnan

Tree = Any  # a number as text, or a list of trees


@dataclass(frozen=True)
class Header:
    inputs: dict[str, Tree]  # by the id's name, without its %
    outputs: tuple[str, ...]
    filters: tuple[str, ...]
    config: tuple[int, ...]  # threads a subgroup, subgroups a work-group, work-groups


def read(text: str) -> Header | None:
    found: dict[str, list[str]] = {"input": [], "output": [], "filter": [], "config": []}
    inputs: dict[str, Tree] = {}
    config: tuple[int, ...] = (1, 1, 1)
    for match in _LINE.finditer(text):
        key, value = match[1].lower(), match[2].strip()
        found[key].append(value)
        try:
            if key == "input":
                inputs.update(_inputs(value))
            elif key == "config":
                config = sizes.parse(value)
                if len(config) != 3 or 0 in config:
                    raise InputError("@Config needs three positive numbers")
                sizes.check(config, None)
        except InputError as error:
            raise InputError(f"line {text.count(chr(10), 0, match.start()) + 1}: {error}") from None
    return Header(inputs, tuple(found["output"]), tuple(found["filter"]), config) if any(found.values()) else None


def _inputs(text: str) -> Iterator[tuple[str, Tree]]:
    tokens = iter(_TOKEN.findall(text))
    for name in tokens:
        if name == ",":
            continue
        if not name.startswith("%") or next(tokens, "") != "=":
            raise InputError("@Input needs `%name = value`")
        yield name[1:], _tree(next(tokens, ""), tokens, 0)


def _tree(token: str, tokens: Iterator[str], depth: int) -> Tree:
    if token != "{":
        values.parse_float(token)
        return token
    if depth >= MAX_NESTING:
        raise InputError(f"@Input is nested deeper than the limit of {MAX_NESTING}")
    parts: list[Tree] = []
    for part in tokens:
        if part == "}":
            return parts
        if part != ",":
            parts.append(_tree(part, tokens, depth + 1))
    raise InputError("@Input lacks a closing brace")


def apply(header: Header, case: Case, module: Module) -> Case:
    """The case with the header's launch. What that cannot express is left out, with a note."""
    kernel = next(iter(module.entry_points), "")
    try:
        launch, notes = _launch(header, module, kernel)
    except UnsupportedError as error:
        return replace(case, notes=(f"the Dartagnan header is left out: {error}",))
    return replace(case, launches=(launch,), notes=tuple(notes))


def _launch(header: Header, module: Module, kernel: str) -> tuple[Launch, list[str]]:
    params = parameters(module, kernel)
    ids = {name: id for id, name in module.names.items()}
    trees = {ids[name]: tree for name, tree in header.inputs.items() if name in ids}  # Dartagnan skips the rest too
    threads, subgroups, groups = header.config
    group = (threads * subgroups, 1, 1)
    spec = specialize_local_size(module, kernel, group)
    args = {index: _argument(param, trees.pop(param.id, None)) for index, param in params.items()}
    notes = []
    for id, tree in trees.items():
        spec_id = module.decorations.get(id, {}).get("SpecId")
        if spec_id and isinstance(tree, str):
            spec[spec_id[0]] = tree
        else:
            notes.append(f"@Input %{module.names[id]} is left out: a launch cannot set it")
    required = required_local_size(module, kernel, spec) or group
    if required != group:
        notes.append("@Config is overruled by the module's own work-group size")
    dimensions = 3 if required[1:] != (1, 1) else 1
    launch = Launch(kernel, (required[0] * groups, *required[1:])[:dimensions], required[:dimensions], args, spec=spec)
    if notes or header.filters:
        return launch, notes
    return replace(launch, expected=_expected(header, ids, params, args)), notes


def leaves(type: Type, tree: Tree, offset: int) -> Iterator[tuple[int, Type, str]]:
    """Each number with its place and type."""
    if isinstance(tree, str):
        if type.element or type.members:
            raise InputError("@Input gives a number for a composite")
        yield offset, type, tree
        return
    room = len(type.members) if type.kind == "struct" else (type.count or len(tree)) if type.element else 0
    if len(tree) > room:
        raise InputError("@Input gives more elements than the type has")
    for index, part in enumerate(tree):
        part_type, part_offset = type.part(index)
        yield from leaves(part_type, part, offset + part_offset)


def _layout(param: Parameter) -> Type:
    """The type of the whole argument: a kernel's pointer stands for a runtime array."""
    element = param.type or Type(Id(0), "int", 1, 1, 8)
    if param.kind == "value" or param.is_binding:
        return element
    return Type(Id(0), "array", element=element, count=0, stride=element.size)


def _argument(param: Parameter, tree: Tree | None) -> Arg:
    type = _layout(param)
    if isinstance(tree, str) and type.kind == "array":
        tree = [tree]
    numbers = [] if tree is None else list(leaves(type, tree, 0))
    size = max(size_of(type, tree), *(offset + leaf.size for offset, leaf, _ in numbers), 1)
    check_data(size)
    data = bytearray(size)
    for offset, leaf, number in numbers:
        data[offset : offset + leaf.size] = values.parse_numbers([number], component(leaf)).tobytes()
    return Arg(param.kind, "uchar" if size % values.size(param.type_name) else param.type_name, bytes(data))


def size_of(type: Type, tree: Tree | None) -> int:
    if type.kind == "array" and not type.count:
        return (len(tree) if tree else _UNSTATED_LENGTH) * type.stride
    if not type.members:
        return type.size
    last = tree[-1] if tree and len(tree) == len(type.members) else None
    return max(type.size, type.offsets[-1] + size_of(type.members[-1], last))


def _equalities(condition: str) -> list[re.Match[str]]:
    """The terms `%x[i] == n` that must hold in every execution."""
    quantifier, *rest = re.split(r"(?=[\s(])", condition, maxsplit=1)
    if quantifier.lower() != "forall" or re.search(r"(?<![%\w])(or|not)\b|!(?!=)|\||~", condition, re.IGNORECASE):
        return []
    terms = re.split(r"(?<![%\w])and\b|&&", "".join(rest), flags=re.IGNORECASE)
    return [match for term in terms if (match := _EQUALITY.fullmatch(re.sub(r"[\s()]", "", term)))]


def _expected(
    header: Header, ids: dict[str, Id], params: dict[int, Parameter], args: dict[int, Arg]
) -> dict[int, Expected]:
    indices = {param.id: index for index, param in params.items() if param.kind == "buffer"}
    known: dict[int, dict[int, int]] = {}  # for each argument, bytes by their offset
    for term in (term for condition in header.outputs for term in _equalities(condition)):
        index = indices.get(ids.get(term[1], Id(0)))
        if index is None:
            continue
        type, offset = _layout(params[index]), 0
        for step in map(int, re.findall(r"\d+", term[2])):
            if not type.element and step >= len(type.members):
                raise InputError(f"@Output indexes %{term[1]} beyond its type")
            type, within = type.part(step)
            offset += within
        if type.kind == "int" and offset + type.size <= len(args[index].data):
            number = values.parse_numbers([str(int(term[3]))], component(type))
            known.setdefault(index, {}).update(enumerate(number.tobytes(), offset))
    expected = {}
    for index, places in known.items():
        data, stated = np.zeros((2, len(args[index].data)), np.uint8)
        data[list(places)], stated[list(places)] = list(places.values()), 1
        open_elements = np.flatnonzero(~stated.reshape(-1, values.dtype(args[index].type).itemsize).all(axis=1))
        expected[index] = Expected(args[index].type, data.tobytes(), unspecified=frozenset(open_elements.tolist()))
    return expected

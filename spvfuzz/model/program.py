"""A concurrent program as the checker takes it: a module, its threads and memory, and what is asked about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from spvfuzz.cases.case import Launch
from spvfuzz.errors import UnsupportedError
from spvfuzz.model.arithmetic import Arithmetic, Scalars
from spvfuzz.model.conditions import Condition, Formula
from spvfuzz.model.events import Event, Location
from spvfuzz.model.terms import Logic, Scalar, Symbol
from spvfuzz.spirv.module import Id, Module
from spvfuzz.spirv.types import Type

MAX_THREADS = 64

# Only global and local memory has events. A sink takes results, each written by one thread and never read.
Space = Literal["global", "local", "constant", "private", "sink"]


@dataclass
class Object:
    name: str
    space: Space
    size: int
    data: Mapping[int, int] | bytes = b""  # by offset; a byte that is missing may be anything
    tags: frozenset[str] = frozenset()  # of its initial writes
    type: Type | None = None  # for naming a place within it
    builtin: str = ""
    argument: int | None = None  # of a buffer: its index in the launch


@dataclass(frozen=True)
class Thread:
    function: Id
    args: Sequence[Scalars]
    place: tuple[int, int, int]  # device, work-group, subgroup
    builtins: Mapping[str, Sequence[int]] = field(default_factory=dict)


class Probe(NamedTuple):
    location: Location
    size: int


class Program:
    """An address is an object's number, shifted, plus an offset. Number 0 is null."""

    def __init__(self, module: Module, launch: Launch, entry: Id, dialect: str) -> None:
        self.module, self.dialect = module, dialect
        self.arithmetic = Arithmetic(module, launch, entry)
        self.types = self.arithmetic.types
        self.logic = Logic()
        self.shift = 20 if module.address_bits == 32 else 40
        self.objects = [Object("null", "global", 0)]
        self.values: dict[Id, Scalars] = {}  # of constants and global variables
        self.threads: list[Thread] = []
        self.knows_subgroups = True
        self.labels: dict[int, tuple[str, tuple[int, ...]]] = {}  # a litmus barrier's name and party, by `id(inst)`
        self.condition: Condition | None = None
        self.filter: Formula | None = None
        self.probes: dict[str, Probe] = {}
        self.observed: list[str] | None = None  # the probes that make an outcome; None for all memory that is written
        self.sizes: dict[Location, int] = {}
        self._starts: dict[Location, Location] = {}  # of the access that each byte belongs to
        self._unknown: dict[tuple[Location, int], Symbol] = {}
        self._initial_writes: dict[Location, Event] = {}

    @property
    def is_vulkan(self) -> bool:
        return self.module.is_shader

    def allocate(self, target: Object) -> int:
        if target.size >> self.shift - 1:
            raise UnsupportedError(f"{target.name} is too large")
        self.objects.append(target)
        return len(self.objects) - 1 << self.shift

    def split(self, address: int) -> tuple[int, int]:
        number = address + (1 << self.shift - 1) >> self.shift
        return number, address - (number << self.shift)

    def value(self, id: Id) -> Scalars:
        if id not in self.values:
            inst = self.module.defs[id]
            if inst.op in ("OpConstantComposite", "OpSpecConstantComposite"):
                return tuple(scalar for part in inst.args for scalar in self.value(part))
            if inst.op in ("OpUndef", "OpPoison"):  # each use may see another value
                return self.unknown(self.types[inst.type])
            if inst.op == "OpConstantNull":
                self.values[id] = (0,) * len(self.arithmetic.layout(self.types[inst.type]))
            elif "Constant" not in inst.op or self.types[inst.type].scalar.kind not in ("bool", "int", "float"):
                raise UnsupportedError(f"this use of an {inst.op}")
            else:
                self.values[id] = self.arithmetic.constant(id)
        return self.values[id]

    def unknown(self, type: Type) -> Scalars:
        return tuple(Symbol("input", leaf.width) for _, leaf in self.arithmetic.layout(type))

    def claim(self, location: Location, size: int) -> None:
        """The models know nothing of accesses that overlap in part."""
        if self.sizes.get(location) != size:
            inside = [location._replace(offset=location.offset + step) for step in range(size)]
            if any(byte in self._starts for byte in inside):
                raise UnsupportedError(f"accesses of different sizes to {self.objects[location.object].name}")
            self._starts.update(dict.fromkeys(inside, location))
            self.sizes[location] = size

    def initial(self, location: Location, size: int) -> Scalar:
        data = self.objects[location.object].data
        span = range(location.offset, location.offset + size)
        present = range(len(data)) if isinstance(data, bytes) else data
        if all(offset in present for offset in span):
            return int.from_bytes(bytes(data[offset] for offset in span), "little")
        return self._unknown.setdefault((location, size), Symbol("input", 8 * size))

    def initial_write(self, location: Location) -> Event:
        if location not in self._initial_writes:
            tags = self.objects[location.object].tags | {"W", "M", "IW"}
            self._initial_writes[location] = Event(-1, tags, location, self.initial(location, self.sizes[location]))
        return self._initial_writes[location]

    def name(self, location: Location) -> str:
        target = self.objects[location.object]
        type, offset, text = target.type, location.offset, target.name
        while type and (type.members or type.stride) and type.kind != "pointer":
            index = offset // type.stride if type.element else sum(start <= offset for start in type.offsets[1:])
            type, start = type.part(index)
            text, offset = f"{text}[{index}]", offset - start
        text += f"+{offset}" if offset else ""
        return f"{text}@wg{location.group}" if location.group else text

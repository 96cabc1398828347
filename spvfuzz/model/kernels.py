"""A kernel as a concurrent program: launched as a case says, or as Dartagnan's header does."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from spvfuzz.cases import dartagnan, values
from spvfuzz.cases.case import Launch, descriptor
from spvfuzz.cases.parameters import component, required_local_size
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.model import conditions
from spvfuzz.model.arithmetic import Scalars
from spvfuzz.model.events import Location
from spvfuzz.model.program import MAX_THREADS, Object, Probe, Program, Space, Thread
from spvfuzz.reference.encoding import stored_size
from spvfuzz.reference.workitems import GROUP_BUILTINS, LAUNCH_BUILTINS, SUBGROUP_BUILTINS, WorkItems, group_count
from spvfuzz.spirv.module import NO_ID, Id, Inst, Module
from spvfuzz.spirv.names import spellings
from spvfuzz.spirv.types import Type

_SPACES: dict[str, Space] = {
    **dict.fromkeys(("CrossWorkgroup", "StorageBuffer", "Uniform", "Generic", "Output"), "global"),
    **dict.fromkeys(("UniformConstant", "PushConstant"), "constant"),
    **dict.fromkeys(("Function", "Private", "Input"), "private"),
    "Workgroup": "local",
}
_TAGS = {"global": frozenset({"GLOBAL"}), "local": frozenset({"LOCAL"})}
# What clspv's runtime puts in the push constants: a built-in, or zeros.
_PUSHED = {
    "PushConstantGlobalSize": "GlobalSize",
    "PushConstantEnqueuedLocalSize": "EnqueuedWorkgroupSize",
    "PushConstantNumWorkgroups": "NumWorkgroups",
    **dict.fromkeys(("PushConstantGlobalOffset", "PushConstantRegionOffset", "PushConstantRegionGroupOffset"), ""),
}


def _bytes(offset: int, size: int, number: int) -> dict[int, int]:
    return dict(enumerate(number.to_bytes(size, "little"), offset))


def _array_of(element: Type) -> Type:
    return Type(NO_ID, "array", element=element, count=0, stride=element.size)


class _Loader:
    """Lays out a module's memory and threads. Subclasses say what the inputs are."""

    def __init__(self, module: Module, launch: Launch, subgroup_size: int | None) -> None:
        if launch.kernel not in module.entry_points:
            raise InputError("there is no kernel" + f" named {launch.kernel[:60]!r}" * bool(launch.kernel))
        if math.prod(launch.global_size) > MAX_THREADS:
            raise UnsupportedError(f"a launch of more than {MAX_THREADS} work-items")
        self.module, self.launch, self.entry = module, launch, module.entry_points[launch.kernel].args[1]
        has_model = any(inst.args[1].startswith("Vulkan") for inst in module.all("OpMemoryModel"))
        dialect = "vulkan" if has_model else "glsl" if module.is_shader else "opencl"
        self.program = Program(module, launch, self.entry, dialect)
        self.program.knows_subgroups = subgroup_size is not None
        local = launch.local_size or launch.global_size
        groups = np.arange(group_count(launch.global_size, local))
        self.items = WorkItems(launch.global_size, local, launch.offset or (), groups, subgroup_size or 1)
        self.names = spellings(module)
        self.addresses: dict[Id, int] = {}

    def fill(self, target: Object, inst: Inst, index: int | None) -> None:
        """Give an object the size and contents of the input with this id or index, if there is one."""
        raise NotImplementedError

    def load(self) -> Program:
        program, items = self.program, self.items
        variables = [inst for inst in self.module.all("OpVariable") if inst.args[0] in _SPACES]
        bindings: dict[int | None, int] = {}
        for inst in variables:
            decorations = self.module.decorations.get(inst.result, {})
            stated = decorations.get("Binding")
            binding = descriptor(decorations.get("DescriptorSet", (0,))[0], stated[0]) if stated else None
            type = program.types[program.types[inst.type].pointee]
            address = bindings.get(binding) or self._allocate(inst, type, binding)
            bindings.update({} if binding is None else {binding: address})
            self.addresses[inst.result], program.values[inst.result] = address, (address,)
        for inst in variables:
            self._initialise(program.objects[self.addresses[inst.result] >> program.shift], inst)
        args = [self._argument(*each) for each in enumerate(self.module.functions[self.entry].params)]
        tables = LAUNCH_BUILTINS | GROUP_BUILTINS | (SUBGROUP_BUILTINS if program.knows_subgroups else {})
        used = {target.builtin for target in program.objects} & tables.keys()
        columns = {name: tables[name](items).tolist() for name in used} | {"DeviceIndex": [[0]]}
        for lane in range(items.lanes):
            builtins = {name: rows[lane % len(rows)] for name, rows in columns.items()}
            program.threads.append(
                Thread(self.entry, args, (0, int(items.group[lane]), int(items.subgroup[lane])), builtins)
            )
        return program

    def _allocate(self, inst: Inst, type: Type, index: int | None) -> int:
        space = _SPACES[self.program.types[inst.type].storage]
        target = Object(f"%{self.names[inst.result]}", space, type.size, {}, _TAGS.get(space, frozenset()), type)
        self.fill(target, inst, index)
        return self.program.allocate(target)

    def _initialise(self, target: Object, inst: Inst) -> None:
        program = self.program
        target.builtin = self.module.decorations.get(inst.result, {}).get("BuiltIn", ("",))[0]
        data: dict[int, int] = {}
        if len(inst.args) > 1 and target.type:
            for (offset, leaf), value in zip(
                program.arithmetic.layout(target.type), program.value(inst.args[1]), strict=True
            ):
                data |= _bytes(offset, leaf.size, value) if isinstance(value, int) else {}
        elif inst.args[0] == "PushConstant":
            for note in self.module.insts:
                if note.op == "OpExtInst" and note.args[1] in _PUSHED:
                    builtin = (LAUNCH_BUILTINS | GROUP_BUILTINS).get(_PUSHED[note.args[1]])
                    start = program.arithmetic.constant(note.args[2])[0]
                    for at, number in enumerate(builtin(self.items)[0].tolist() if builtin else [0] * 3):
                        data |= _bytes(start + 4 * at, 4, number)
        if data:
            target.data = (dict(enumerate(target.data)) if isinstance(target.data, bytes) else dict(target.data)) | data

    def _argument(self, index: int, param: Inst) -> Scalars:
        program = self.program
        type = program.types[param.type]
        if type.kind != "pointer":
            holder = Object("", "constant", type.size, {}, type=type)
            self.fill(holder, param, index)
            number = program.allocate(holder) >> program.shift
            layout = program.arithmetic.layout(type)
            return tuple(program.initial(Location(number, 0, offset), leaf.size) for offset, leaf in layout)
        if index in self.launch.args and self.launch.args[index].kind == "null":
            return (0,)
        pointee = program.types[type.pointee]
        is_array = type.storage != "Function" and pointee.size
        self.addresses[param.result] = self._allocate(param, _array_of(pointee) if is_array else pointee, index)
        return (self.addresses[param.result],)


class _Launched(_Loader):
    sinks: Collection[int] = ()

    def fill(self, target: Object, inst: Inst, index: int | None) -> None:
        args = self.launch.args
        if inst.op == "OpVariable" and inst.args[0] == "PushConstant":
            index = next((index for index, arg in args.items() if arg.kind == "value"), None)
        if index is None:
            if target.space == "global" and not self.module.is_shader:
                target.data = bytes(target.size)
        elif index in args:
            arg = args[index]
            target.size, target.data = len(arg.data), b"" if arg.kind == "local" else arg.data
            if arg.kind == "buffer":
                target.name, target.argument = f"arg{index}", index
                target.type = _array_of(Type(NO_ID, "int", values.dtype(arg.type).itemsize))
                target.space = "sink" if index in self.sinks else target.space
        elif inst.op != "OpVariable":
            raise InputError(f"the launch gives no value for argument {index}")


def launched(module: Module, launch: Launch, sinks: Collection[int] = ()) -> Program:
    """An outcome is all that is written to global memory. `sinks` are the arguments that only take results."""
    if launch.kernel in module.entry_points:
        local = required_local_size(module, launch.kernel, launch.spec) or launch.local_size
        if local is None and math.prod(launch.global_size) > 1:
            raise UnsupportedError("a launch that leaves the size of a work-group to the driver")
        launch = Launch(launch.kernel, launch.global_size, local, launch.args, offset=launch.offset, spec=launch.spec)
    loader = _Launched(module, launch, None)
    loader.sinks = sinks
    return loader.load()


class _Headed(_Loader):
    inputs: Mapping[Id, dartagnan.Tree] = {}

    def fill(self, target: Object, inst: Inst, index: int | None) -> None:
        assert target.type is not None
        tree = self.inputs.get(inst.result)
        tree = [tree] if isinstance(tree, str) and target.type.kind == "array" else tree
        data: dict[int, int] = {}
        for offset, leaf, number in dartagnan.leaves(target.type, tree, 0) if tree is not None else ():
            data |= _bytes(offset, stored_size(leaf), _number(number, leaf))
        target.size, target.data = max(dartagnan.size_of(target.type, tree), max(data, default=0) + 1), data


def _number(text: str, type: Type) -> int:
    number = int.from_bytes(values.parse_numbers([text], component(type)).tobytes(), "little")
    return int(bool(number)) if type.kind == "bool" else number % (1 << type.width)


def with_header(module: Module, header: dartagnan.Header, kernel: str | None = None) -> Program:
    threads, subgroups, groups = header.config
    size = threads * subgroups
    loader = _Headed(
        module, Launch(kernel or next(iter(module.entry_points), ""), (size * groups,), (size,), {}), threads
    )
    program = loader.program
    ids = {name: id for id, name in loader.names.items() if id in module.defs}
    loader.inputs = {ids[name]: tree for name, tree in header.inputs.items() if name in ids}
    for id, decorations in module.decorations.items():
        if decorations.get("BuiltIn") == ("WorkgroupSize",) and "Constant" in module.defs[id].op:
            _specialise(program, id, [size, 1, 1])
    for id, tree in loader.inputs.items():
        if module.defs[id].op.startswith("OpSpecConstant"):
            leaves = dartagnan.leaves(program.types[module.defs[id].type], tree, 0)
            _specialise(program, id, [_number(number, leaf) for _, leaf, number in leaves])
    loader.load()
    program.condition, program.filter = conditions.read_outputs(header.outputs), conditions.read_filters(header.filters)
    for formula in (program.condition and program.condition.formula, program.filter):
        for name in formula.names() if formula else ():
            address = loader.addresses.get(ids.get(name.partition("[")[0].removeprefix("%"), NO_ID))
            if address is None:
                raise InputError(f"the header names {name[:60]}, which is no variable or pointer parameter")
            program.probes[name] = _probe(program, address >> program.shift, name)
    program.observed = program.condition.formula.names() if program.condition else None
    return program


def _specialise(program: Program, id: Id, numbers: Sequence[int]) -> None:
    program.values[id] = tuple(numbers)
    if not program.types[program.module.defs[id].type].is_aggregate:
        program.arithmetic.specialise(id, numbers)


def _probe(program: Program, number: int, name: str) -> Probe:
    target = program.objects[number]
    type, offset = target.type, 0
    assert type is not None
    if target.space == "private":
        raise UnsupportedError(f"a condition on {name}, of which each thread has its own")
    for index in map(int, re.findall(r"\[(\d+)\]", name)):
        if not type.element and index >= len(type.members):
            raise InputError(f"the header indexes {name[:60]} beyond its type")
        type, start = type.part(index)
        offset += start
    if type.element or type.members:
        raise InputError(f"{name[:60]} in the header is a composite: it needs another index")
    return Probe(Location(number, 0, offset), stored_size(type))

"""Gives the launched kernel new inputs and outputs, in OpenCL's way or Vulkan's."""

from collections.abc import Sequence

import numpy as np

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg
from spvfuzz.edit.editor import Argument, Editor, Patch
from spvfuzz.spirv.module import NO_ID, Id, Inst


class Interface:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        stated = (inst.args[2] for inst in editor.module.all("OpDecorate") if inst.args[1] == "Binding")
        self._last_binding = max([*stated, *editor.case.launches[0].args, -1])
        self._blocks: dict[Id, Id] = {}

    def type_name(self, type: Id) -> str | None:
        """The OpenCL C name of a type that a buffer can hold."""
        kind, count = self.editor.definition(type), 1
        if kind.op == "OpTypeVector":
            kind, count = self.editor.definition(kind.args[0]), kind.args[1]
        letter = {"OpTypeInt": "u", "OpTypeFloat": "f"}.get(kind.op)
        if not letter or kind.args[0] not in (8, 16, 32, 64) or count not in (1, 2, 3, 4, 8, 16):
            return None
        return values.type_name(np.dtype(f"{letter}{kind.args[0] // 8}"), count)

    def _buffer(self, type: Id, arg: Arg) -> tuple[Argument, list[Inst], Id]:
        """A buffer of one value, the code that reaches that value, and the pointer to it."""
        editor = self.editor
        if not editor.module.is_shader:
            param = Inst(
                "OpFunctionParameter", editor.shared("OpTypePointer", NO_ID, "CrossWorkgroup", type), editor.fresh()
            )
            return Argument(param, arg), [], param.result
        modern = editor.module.version >= (1, 3) or any("StorageBuffer" in inst.args for inst in editor.module.preamble)
        storage = "StorageBuffer" if modern else "Uniform"
        if type not in self._blocks:
            block = self._blocks[type] = editor.declare("OpTypeStruct", NO_ID, type)
            editor.decorate("OpDecorate", block, "Block" if modern else "BufferBlock")
            editor.decorate("OpMemberDecorate", block, 0, "Offset", 0)
        variable = editor.declare(
            "OpVariable", editor.shared("OpTypePointer", NO_ID, storage, self._blocks[type]), storage
        )
        self._last_binding += 1
        editor.decorate("OpDecorate", variable, "DescriptorSet", 0)
        editor.decorate("OpDecorate", variable, "Binding", self._last_binding)
        first = editor.constant(editor.shared("OpTypeInt", NO_ID, 32, 0), [0])
        chain = Inst(
            "OpAccessChain", editor.shared("OpTypePointer", NO_ID, storage, type), editor.fresh(), (variable, first)
        )
        return Argument(editor.defs[variable], arg, self._last_binding), [chain], chain.result

    def input(self, inst: Inst, numbers: Sequence[int]) -> Patch | None:
        """The patch that takes an instruction's result from an argument that holds these bits."""
        editor, name = self.editor, self.type_name(inst.type)
        if name is None or editor.kernel is None:
            return None
        at, dtype = editor.position[inst.result], values.dtype(name)
        data = values.pack(name, np.array(numbers, f"u{dtype.itemsize}").view(dtype))
        if not editor.module.is_shader:
            param = Inst("OpFunctionParameter", inst.type, editor.fresh())
            return Patch({at: ()}, {inst.result: param.result}, arguments=(Argument(param, Arg("value", name, data)),))
        argument, code, pointer = self._buffer(inst.type, Arg("buffer", name, data))
        load = Inst("OpLoad", inst.type, editor.fresh(), (pointer,))
        return Patch({at: ()}, {inst.result: load.result}, {self._past_phis(at): [*code, load]}, (argument,))

    def output(self, inst: Inst) -> Patch | None:
        """The patch that stores an instruction's result as soon as it is there."""
        stored, at = self.store(inst), self._past_phis(self.editor.position[inst.result])
        return Patch(after={at: stored[0]}, arguments=(stored[1],)) if stored else None

    def store(self, inst: Inst) -> tuple[list[Inst], Argument] | None:
        """The code that stores a result in a buffer of its own, and that buffer. A boolean is stored as 0 or 1."""
        editor, code = self.editor, []
        kind = editor.definition(inst.type)
        if editor.definition(kind.args[0] if kind.op == "OpTypeVector" else inst.type).op == "OpTypeBool":
            number = editor.shared("OpTypeInt", NO_ID, 32, 0)
            number = editor.shared("OpTypeVector", NO_ID, number, kind.args[1]) if kind.args else number
            choice = (inst.result, editor.constant(number, [1]), editor.constant(number, [0]))
            code.append(inst := Inst("OpSelect", number, editor.fresh(), choice))
        if (name := self.type_name(inst.type)) is None:
            return None
        argument, reach, pointer = self._buffer(inst.type, Arg("buffer", name, bytes(values.size(name))))
        return [*code, *reach, Inst("OpStore", args=(pointer, inst.result))], argument

    def _past_phis(self, at: int) -> int:
        while self.editor.insts[at + 1].op == "OpPhi":
            at += 1
        return at

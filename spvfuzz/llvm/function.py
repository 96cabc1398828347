"""The body of one function: its blocks, and each instruction that is not also a constant expression."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm import arithmetic, atomics, builtins, groups, intrinsics, memory, signature, spirv_calls
from spvfuzz.llvm.calls import Call, Lowering, demangle
from spvfuzz.llvm.emit import Value
from spvfuzz.llvm.lines import Lines
from spvfuzz.llvm.operands import NO_COMPONENT, Operands
from spvfuzz.llvm.signature import Signature
from spvfuzz.llvm.syntax import Tokens, plain_name
from spvfuzz.llvm.types import Type
from spvfuzz.spirv.module import NO_ID, Id, Inst

_CALL_MARKS = frozenset({"tail", "musttail", "notail"})


@lru_cache(maxsize=4096)
def _declared(symbol: str) -> tuple[str, str, Lowering]:
    """The name, mangled parameters and lowering of a function that has no body here."""
    if symbol.startswith("llvm.") and (intrinsic := intrinsics.find(symbol)):
        return intrinsic[0], "", intrinsic[1]
    name, parameters = demangle(symbol)
    if name.startswith(spirv_calls.PREFIX):
        return name, parameters, spirv_calls.lower
    lowering = (
        (builtins.find(name) or atomics.find(name) or groups.find(name)) if parameters else builtins.UNMANGLED.get(name)
    )
    if lowering is None:
        raise UnsupportedError(f"the function {name[:80]}")
    return name, parameters, lowering


class Body:
    """Writes one function's instructions. `callee` gives the id of another function that has a body."""

    def __init__(self, operands: Operands, lines: Lines, head: Signature, callee: Callable[[str], Id]) -> None:
        self.operands = operands
        self.out = operands.out
        self.line = ""  # the one being read
        self._lines = lines
        self._head = head
        self._callee = callee
        self._labels: dict[str, Id] = {}
        self._blocks: set[str] = set()
        self._phis: list[tuple[int, Type, Tokens, str]] = []
        # Allocas outside the entry block. One variable serves each, unless an earlier instance could still be reached.
        self._late: set[Id] = set()
        self._name = ""  # of the value being defined
        self._position: tuple[Id, int, int] | None = None

    def write(self, body: list[str]) -> None:
        """Append the blocks to the builder's code, which must be empty."""
        out, operands = self.out, self.operands
        statements = list(self._statements(body))
        first = statements[0][1]
        unnamed = sum(parameter.name[1:].isdigit() for parameter in self._head.parameters)
        self._start_block(self._take_label(first) or f"%{unnamed}")
        self._drop_signs()
        for self.line, tokens in statements:
            if label := self._take_label(tokens):
                self._start_block(label)
            if tokens[-1]:
                self._instruction(tokens)
        code = out.builder.code
        for at, type, tokens, line in self._phis:
            self.line = line
            code[at] = code[at]._replace(args=self._incoming(type, tokens))
        if missing := operands.awaited | (self._labels.keys() - self._blocks):
            raise ValueError(f"{min(missing)[:40]} is never defined")
        if self._late and memory.escapes(self._late, code):
            raise UnsupportedError("an alloca outside the entry block whose address is kept")
        code[1:1] = out.variables.values()

    @staticmethod
    def _statements(body: list[str]) -> Iterator[tuple[str, Tokens]]:
        lines = iter(body)
        for line in lines:
            tokens = Tokens(line)
            if tokens[1] == "[":  # the cases of a switch
                parts = [tokens]
                while "]" not in parts[-1]:
                    parts.append(Tokens(next(lines, "]")))
                tokens[1:] = [token for part in reversed(parts) for token in part[1:]]
            yield line, tokens

    @staticmethod
    def _take_label(tokens: Tokens) -> str | None:
        if len(tokens) < 3 or tokens[-2] != ":":
            return None
        label = f"%{tokens.pop()}"
        tokens.pop()
        return label

    def _label(self, name: str) -> Id:
        if name not in self._labels:
            self._labels[name] = self.out.builder.fresh()
        return self._labels[name]

    def _target(self, tokens: Tokens) -> Id:
        tokens.accept(",")
        tokens.expect("label")
        return self._label(tokens.pop())

    def _start_block(self, name: str) -> None:
        self._blocks.add(name)
        self._position = None
        self.out.builder.label(self._label(name))

    def _drop_signs(self) -> None:
        """A kernel's integer parameters state their signs, which would keep them off the reference's fast paths."""
        for name, type, _ in self._head.parameters:
            if self._head.is_kernel and type.scalar.kind == "int":
                self.operands.locals[name] = self.out.op("OpBitcast", type, self.operands.locals[name])

    def _instruction(self, tokens: Tokens) -> None:
        out, operands = self.out, self.operands
        name = ""
        if tokens[-2] == "=":
            name = tokens.pop()
            tokens.pop()
        self._name = name
        opcode = tokens.pop()
        if opcode in _CALL_MARKS:
            opcode = tokens.pop()
        node = tokens.after("!dbg")
        if node and opcode != "phi" and (position := self._lines[node]) and position != self._position:
            self._position = position
            out.builder.effect("OpLine", *position)
        flags = tokens.words(arithmetic.FLAGS)
        if method := _INSTRUCTIONS.get(opcode):
            result = method(self, opcode, flags, tokens)
        elif expression := operands.expressions.get(opcode):
            result = expression(opcode, flags, tokens)
        else:
            raise UnsupportedError(f"the LLVM instruction {opcode[:40]}")
        if name in operands.awaited:
            operands.awaited.remove(name)
            early = operands.locals[name]
            out.builder.code.append(Inst("OpCopyObject", early.type.id, early.id, (result.id,)))
        if name:
            operands.locals[name] = result

    def _phi(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        """Its operands are read last, when all of them are known."""
        type = self.operands.parse_type(tokens)
        self._phis.append((len(self.out.builder.code), type, tokens, self.line))
        if self._name not in self.operands.awaited:
            return self.out.op("OpPhi", type)
        self.operands.awaited.remove(self._name)
        early = self.operands.locals[self._name]
        self.out.builder.code.append(Inst("OpPhi", type.id, early.id))
        return early

    def _incoming(self, type: Type, tokens: Tokens) -> tuple[Id, ...]:
        values: dict[Id, Id] = {}  # LLVM lists a predecessor once for each of its edges
        while tokens.accept("["):
            value = self.operands.value(type, tokens)
            tokens.expect(",")
            values[self._label(tokens.pop())] = value.id
            tokens.expect("]")
            tokens.accept(",")
        return tuple(id for label, value in values.items() for id in (value, label))

    def _branch(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        if tokens[-1] == "label":
            return self.out.effect("OpBranch", self._target(tokens))
        return self.out.effect(
            "OpBranchConditional", self.operands.typed(tokens), self._target(tokens), self._target(tokens)
        )

    def _switch(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        selector = self.out.as_integer(self.operands.typed(tokens))
        targets: list[int] = [self._target(tokens)]
        tokens.expect("[")
        while not tokens.accept("]"):
            targets += self.out.number(self.operands.typed(tokens)), self._target(tokens)
        return self.out.effect("OpSwitch", selector, *targets)

    def _return(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        if self._head.result.kind == "void":
            return self.out.effect("OpReturn")
        value = self.operands.typed(tokens)
        if self._head.noundef:
            self._require_defined(value)
        return self.out.effect("OpReturnValue", value)

    def _require_defined(self, value: Value) -> None:
        if value.id not in self.out.numbers and value.id not in self.out.variables:
            self.out.effect("OpNoUndef", value)

    def _alloca(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        out = self.out
        contents = memory.stored_as(out, self.operands.parse_type(tokens)).id
        if tokens.another_operand() and tokens[-1] not in ("align", "addrspace"):
            length = self.operands.typed(tokens)
            out.number(length)
            contents = out.builder.type("OpTypeArray", contents, length.id)
        variable = out.variable(contents)
        if len(self._blocks) > 1:
            self._late.add(variable.id)
            out.effect("OpLifetimeStart", variable, 0)
        if self._name and not self._name[1:].isdigit():
            out.builder.note("OpName", variable.id, plain_name(self._name))
        align = tokens.after("align")
        return out.decorate(variable, "Alignment", int(align)) if align else variable

    def _load(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        if tokens.accept("atomic"):
            return self._atomic(opcode, flags, tokens)
        type = self.operands.parse_type(tokens)
        tokens.expect(",")
        return memory.load(self.out, type, self.operands.typed(tokens), int(tokens.after("align") or 0))

    def _store(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        if tokens.accept("atomic"):
            return self._atomic(opcode, flags, tokens)
        value = self.operands.typed(tokens)
        tokens.expect(",")
        return memory.store(self.out, self.operands.typed(tokens), value, int(tokens.after("align") or 0))

    def _atomic(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        return atomics.instruction(self.operands, opcode, tokens)

    def _unary(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        value = self.operands.typed(tokens)
        result = self.out.op("OpFreeze" if opcode == "freeze" else "OpFNegate", value.type, value)
        return arithmetic.fast_math(self.out, result, flags)

    def _element(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        out = self.out
        vector, *inserted, index = self.operands.listed(tokens)
        type = vector.type if inserted else vector.type.element
        at = out.numbers.get(index.id)
        if at is None:
            dynamic = "OpVectorInsertDynamic" if inserted else "OpVectorExtractDynamic"
            return out.op(dynamic, type, vector, *inserted, out.as_integer(index))
        if at >= vector.type.count:
            return out.special("OpPoison", type)
        return out.op("OpCompositeInsert" if inserted else "OpCompositeExtract", type, *inserted, vector, at)

    def _shuffle(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        out, operands = self.out, self.operands
        vectors = []
        for _ in range(2):
            vectors.append(operands.typed(tokens))
            tokens.expect(",")
        type = out.types.like(operands.parse_type(tokens), vectors[0].type.element)
        type_id = type.id  # refuses a huge length
        if tokens.accept("<"):
            picks = [out.numbers.get(pick.id, NO_COMPONENT) for pick in operands.listed(tokens)]
        elif tokens.accept("splat"):
            picks = [int(tokens.bracketed()[-1])] * type.count
        else:
            picks = [{"zeroinitializer": 0, "undef": NO_COMPONENT, "poison": NO_COMPONENT}[tokens.pop()]] * type.count
        if vectors[1].id in out.undefined:  # how clang pads a 3-vector, and the reference takes only this as padding
            picks = [pick if pick < vectors[0].type.count else NO_COMPONENT for pick in picks]
        return Value(out.raw("OpVectorShuffle", type_id, *vectors, *picks), type)

    def _member(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        whole = self.operands.typed(tokens)
        inserted = [self.operands.typed(tokens)] if opcode == "insertvalue" and tokens.accept(",") else []
        type, path = whole.type, []
        while tokens.another_operand():
            path.append(int(tokens.pop()))
            type = type.part(path[-1])
        if inserted:
            return self.out.op("OpCompositeInsert", whole.type, *inserted, whole, *path)
        return self.out.op("OpCompositeExtract", type, whole, *path)

    def _call(self, opcode: str, flags: list[str], tokens: Tokens) -> Value:
        out, operands = self.out, self.operands
        signature.skip_to_type(tokens)
        type = operands.parse_type(tokens)
        if type.kind == "function":
            type = type.element
        callee = tokens.pop()
        if callee[0] != "@":
            raise UnsupportedError("an indirect call or inline assembly")
        if callee.startswith(intrinsics.IGNORED, 1):
            return out.nothing
        callee = operands.source.unalias(callee)
        defined = callee in operands.source.functions
        declared = None if defined else _declared(plain_name(callee))
        args = []
        tokens.expect("(")
        while not tokens.accept(")"):
            arg_type = operands.parse_type(tokens)
            marks = signature.attributes(operands, tokens)
            args.append(operands.value(arg_type, tokens))
            # Not for built-ins: `select` may discard what OpenCL C calls implementation-defined and we call undefined.
            if defined and marks.noundef:
                self._require_defined(args[-1])
            tokens.accept(",")
        if declared is None:
            return out.op("OpFunctionCall", type, self._callee(callee), *args)
        name, parameters, lowering = declared
        result = lowering(out, Call(name, type, args, parameters, flags))
        if result.type is not type:
            raise UnsupportedError(f"{name[:80]} with a result of type {type.name}")
        if result.id != NO_ID and result.id == out.builder.code[-1].result and result not in args:
            arithmetic.fast_math(out, result, flags)
        return result


_INSTRUCTIONS: dict[str, Callable[[Body, str, list[str], Tokens], Value]] = {
    "phi": Body._phi,
    "br": Body._branch,
    "switch": Body._switch,
    "ret": Body._return,
    "unreachable": lambda body, *_: body.out.effect("OpUnreachable"),
    "alloca": Body._alloca,
    "load": Body._load,
    "store": Body._store,
    **dict.fromkeys(("fence", "atomicrmw", "cmpxchg"), Body._atomic),
    **dict.fromkeys(("fneg", "freeze"), Body._unary),
    **dict.fromkeys(("extractelement", "insertelement"), Body._element),
    **dict.fromkeys(("extractvalue", "insertvalue"), Body._member),
    "shufflevector": Body._shuffle,
    "call": Body._call,
}

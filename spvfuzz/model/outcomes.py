"""What a launch of a kernel may leave in its buffers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from spvfuzz.cases.case import Launch
from spvfuzz.errors import UnsupportedError
from spvfuzz.model import cat, kernels
from spvfuzz.model.check import Answer, Execution, check
from spvfuzz.model.formula import Model
from spvfuzz.model.program import Program
from spvfuzz.spirv.module import Module

Buffers = tuple[bytes, ...]
_UNDECIDED = {
    "circular": "some of its executions come out of thin air",
    "stuck": "a thread may wait for ever at a barrier",
    "strayed": "it accesses memory outside an object",
}


@dataclass(frozen=True)
class Question:
    module: Module
    launch: Launch
    buffers: tuple[int, ...]  # the arguments that make an outcome, in order
    sinks: Collection[int] = ()
    names: tuple[str, ...] = ()  # of the first of `buffers`, for witnesses
    seconds: float = 5

    def ask(self, model: Model | None = None, lenient: bool = False) -> "Allowed":
        """Raises UnsupportedError if no answer can be relied on."""
        program = self._program()
        model = model or cat.shipped(program.is_vulkan, lenient)
        answer = check(program, model, seconds=self.seconds, list_all=True)
        if not answer.racy:
            for reason in (text for name, text in _UNDECIDED.items() if name in answer.oddities):
                raise UnsupportedError(reason)
            if not answer.exhaustive:
                raise UnsupportedError(answer.reason)
        return Allowed(self, answer)

    def without_axioms(self) -> "Allowed":
        """What a short search finds when nothing is forbidden: for showing how an outcome could have come about."""
        program = self._program()
        model = replace(cat.shipped(program.is_vulkan), axioms=(), flags=())
        return Allowed(self, check(program, model, seconds=1, list_all=True))

    def _program(self) -> Program:
        program = kernels.launched(self.module, self.launch, self.sinks)
        names: dict[int | None, str] = dict(zip(self.buffers, self.names, strict=False))
        for target in program.objects:
            target.name = names.get(target.argument, target.name)
        return program


@dataclass(frozen=True)
class Allowed:
    question: Question
    answer: Answer

    @cached_property
    def executions(self) -> Mapping[Buffers, Execution]:
        """One for each outcome. Raises UnsupportedError if a value is not known."""
        program, args = self.answer.program, self.question.launch.args
        found = {}
        for outcome, execution in self.answer.outcomes.items():
            buffers: dict[int | None, bytearray] = {at: bytearray(args[at].data) for at in self.question.buffers}
            for location, value in outcome:
                data, size = buffers.get(program.objects[location.object].argument), program.sizes[location]
                if data is not None:
                    if value is None or not 0 <= location.offset <= len(data) - size:
                        raise UnsupportedError("it stores a value that is not exactly known")
                    data[location.offset : location.offset + size] = value.to_bytes(size, "little")
            found[tuple(map(bytes, buffers.values()))] = execution
        return found

    @cached_property
    def weak(self) -> frozenset[Buffers]:
        """The outcomes that no interleaving of the threads gives."""
        return frozenset(self.executions.keys() - self.question.ask(cat.interleaving()).executions.keys())

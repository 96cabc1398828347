"""Passes for what surrounds the program: flags, build options, launches and inputs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from spvfuzz.cases import values
from spvfuzz.cases.case import Arg, Case, Launch
from spvfuzz.cases.parameters import parameters
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.reduce.problem import Problem
from spvfuzz.reduce.weights import amount
from spvfuzz.spirv.module import NO_ID, Inst, Module

_FEW_ELEMENTS = 64  # larger buffers are zeroed whole, not element by element
_FEW_AMOUNTS = 2  # that are tried in a flag, from 1 up


def is_wrong_result(problem: Problem) -> bool:
    return isinstance(problem.evidence, Finding) and problem.evidence.kind is Kind.WRONG_RESULT


def each_launch(case: Case, change: Callable[[Launch], Launch]) -> Case:
    return replace(case, launches=tuple(map(change, case.launches)))


def unexpecting(case: Case) -> Case:
    return each_launch(case, lambda launch: replace(launch, expected={}))


def without_arguments(case: Case, kernel: str, gone: Collection[int]) -> Case:
    """The case after these parameters of a kernel were deleted: later ones move up."""

    def change(launch: Launch) -> Launch:
        if launch.kernel != kernel:
            return launch
        place = {old: old - sum(other < old for other in gone) for old in launch.args if old not in gone}
        return renumbered(launch, place)

    return each_launch(case, change)


def renumbered(launch: Launch, place: dict[int, int]) -> Launch:
    """The launch with only these arguments, at their new indices."""
    return replace(
        launch,
        args={place[old]: arg for old, arg in launch.args.items() if old in place},
        expected={place[old]: held for old, held in launch.expected.items() if old in place},
    )


def resized(case: Case, global_size: tuple[int, ...], local_size: tuple[int, ...] | None) -> Case:
    """The case with another grid. A module that states its work-group size is changed to match."""
    program = case.program
    if isinstance(program, Module) and local_size != case.launches[0].local_size:
        stated = ("LocalSize", *(*(local_size or ()), 1, 1, 1)[:3])
        program = program.with_insts(
            Inst("OpExecutionMode", NO_ID, NO_ID, (inst.args[0], *stated))
            if inst.op.startswith("OpExecutionMode") and inst.args[1] in ("LocalSize", "LocalSizeId")
            else inst
            for inst in program.insts
            if not (inst.op == "OpDecorate" and inst.args[2:] == ("WorkgroupSize",) and program.is_shader)
        )
    grid = each_launch(case, lambda old: replace(old, global_size=global_size, local_size=local_size, offset=None))
    return replace(grid, program=program, twin=None)


def _up_to_culprit(problem: Problem[Case]) -> None:
    case, finding = problem.best, problem.evidence
    if isinstance(finding, Finding) and finding.culprit:
        given = case.flags.get(finding.tool, ())
        ends = [at + 1 for at, flag in enumerate(given) if flag.partition("=")[0] == finding.culprit]
        lists = [given[end - 1 : end] for end in ends[:1]] + [given[:end] for end in ends]
        problem.choose(lists, lambda kept: replace(case, flags={**case.flags, finding.tool: kept}))


def _lower_threshold(problem: Problem[Case]) -> None:
    """A case has to stay large to get over a threshold of the pass at fault."""
    case, finding = problem.best, problem.evidence
    if isinstance(finding, Finding) and (given := case.flags.get(finding.tool)):
        lower = (
            range(1, min(amount(given[-1]), _FEW_AMOUNTS + 1)) if given[-1].startswith(f"{finding.culprit}=") else ()
        )
        lists = [(*given[:-1], f"{finding.culprit}={number}") for number in lower]
        problem.choose(lists, lambda kept: replace(case, flags={**case.flags, finding.tool: kept}))


def flags(problem: Problem[Case]) -> None:
    """Delete flags of the route's tools, such as the passes of an optimiser."""
    _up_to_culprit(problem)
    case = problem.best
    places = [(tool, at) for tool, given in case.flags.items() for at in range(len(given))]

    def apply(chosen: Sequence[tuple[str, int]]) -> Case:
        gone = set(chosen)
        left = {
            tool: tuple(flag for at, flag in enumerate(given) if (tool, at) not in gone)
            for tool, given in case.flags.items()
        }
        return replace(case, flags=left)

    # A compiler without its level would take a default, which hides what the case needs and makes it no simpler.
    problem.search([(tool, at) for tool, at in places if case.flags[tool][at][:2] != "-O"], apply)
    _lower_threshold(problem)


def route(problem: Problem[Case]) -> None:
    """Delete stages of the route before the one at fault."""
    case = problem.best
    stages = (case.route or "").split(",")

    def apply(gone: Sequence[int]) -> Case:
        return replace(case, route=",".join(stage for at, stage in enumerate(stages) if at not in gone))

    problem.search(range(len(stages) - 1), apply)


def options(problem: Problem[Case]) -> None:
    """Delete build options."""
    case = problem.best
    problem.search(
        case.build_options,
        lambda gone: replace(case, build_options=tuple(option for option in case.build_options if option not in gone)),
    )


def version(problem: Problem[Case]) -> None:
    """Give a wrong result 64-bit addresses and a lower SPIR-V version, so that more drivers can show it."""
    case, module = problem.best, problem.best.program
    if is_wrong_result(problem) and isinstance(module, Module):
        # The types of built-ins go by the width of addresses, which the validator does not check.
        if module.address_bits == 32 and not any("BuiltIn" in each for each in module.decorations.values()):
            wide = Inst("OpMemoryModel", args=("Physical64", "OpenCL"))
            insts = tuple(wide if inst.op == wide.op else inst for inst in module.insts)
            if problem.attempt(replace(case, program=replace(module, insts=insts))):
                case, module = problem.best, replace(module, insts=insts)
        lower = [older for older in ((1, 0), (1, 3), (1, 4)) if older < module.version]
        problem.choose(lower, lambda older: replace(case, program=replace(module, version=older), target_env=None))


def launches(problem: Problem[Case]) -> None:
    """Keep one launch, without expected values that edits would make stale."""
    problem.attempt(unexpecting(problem.best))
    case = problem.best
    problem.choose(case.launches, lambda launch: replace(case, launches=(launch,)))


def grid(problem: Problem[Case]) -> None:
    """Run one work-item, two, one work-group, or two."""
    case = problem.best
    if len(case.launches) != 1:
        return
    group = case.launches[0].local_size
    grids: list[tuple[tuple[int, ...], tuple[int, ...] | None]] = [((1,), (1,)), ((2,), (2,))]
    if group:
        grids += [(group, group), ((2 * group[0], *group[1:]), group)]
    problem.choose(grids, lambda sizes: resized(case, *sizes))


def _change_arguments(problem: Problem[Case], edits: list[tuple[int, int, int]], change: Callable[..., bytes]) -> None:
    """An edit is a launch, an argument, and a number for `change`."""
    case = problem.best

    def apply(chosen: Sequence[tuple[int, int, int]]) -> Case:
        args = [dict(launch.args) for launch in case.launches]
        for launch, index, number in chosen:
            args[launch][index] = replace(args[launch][index], data=change(args[launch][index], number))
        changed = (replace(launch, args=new, expected={}) for launch, new in zip(case.launches, args, strict=True))
        return replace(case, launches=tuple(changed))

    problem.search(edits, apply)


def _arguments(problem: Problem[Case]) -> list[tuple[int, int, Arg]]:
    return [(at, *item) for at, launch in enumerate(problem.best.launches) for item in launch.args.items()]


def retyped(launch: Launch, module: Module) -> Launch:
    """Each buffer gets the kind of number that the kernel now reaches through it. One element stays one."""
    args = dict(launch.args)
    for index, parameter in parameters(module, launch.kernel).items():
        arg, type = args.get(index), parameter.type
        if arg and arg.kind == "buffer" and type and not type.is_aggregate:
            old, new = (values.dtype(name) for name in (arg.type, parameter.type_name))
            size = values.size(parameter.type_name)
            data = arg.data[:size] if len(arg.data) == values.size(arg.type) else arg.data
            if (old.kind == "f", old.itemsize) != (new.kind == "f", new.itemsize) and not len(data) % size:
                args[index] = replace(arg, type=parameter.type_name, data=data)
    return replace(launch, args=args, expected={})


def buffers(problem: Problem[Case]) -> None:
    """Cut buffers short."""
    count = 1
    while edits := [
        (launch, index, count * values.size(arg.type))
        for launch, index, arg in _arguments(problem)
        if arg.kind == "buffer" and len(arg.data) > count * values.size(arg.type)
    ]:
        _change_arguments(problem, edits, lambda arg, length: arg.data[:length])
        count *= 4


def data(problem: Problem[Case]) -> None:
    """Zero arguments, then their elements."""
    whole = [(launch, index, 0) for launch, index, arg in _arguments(problem) if any(arg.data)]
    _change_arguments(problem, whole, lambda arg, _: bytes(len(arg.data)))

    def zero(arg: Arg, start: int) -> bytes:
        end = min(start + values.dtype(arg.type).itemsize, len(arg.data))
        return arg.data[:start] + bytes(end - start) + arg.data[end:]

    elements = [
        (launch, index, start)
        for launch, index, arg in _arguments(problem)
        if len(arg.data) <= _FEW_ELEMENTS * (step := values.dtype(arg.type).itemsize)
        for start in range(0, len(arg.data), step)
        if any(arg.data[start : start + step])
    ]
    _change_arguments(problem, elements, zero)

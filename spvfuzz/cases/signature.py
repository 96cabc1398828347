"""Fits a case's launches to its kernels' signatures, and makes launches up for a file that has none."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spvfuzz.cases import arguments, inputs, sizes, values
from spvfuzz.cases.case import Arg, Case, Given, Launch
from spvfuzz.cases.limits import check_data
from spvfuzz.cases.parameters import Parameter, parameters, required_local_size, specialize_local_size
from spvfuzz.errors import InputError, UnsupportedError
from spvfuzz.spirv.module import Module

_PERIOD = 64  # made-up buffers repeat after this many elements, which keeps a saved header short
_LOCAL_BYTES = 8192  # for each local argument; devices have at least 32 KiB


class _Attempt(NamedTuple):
    items: int
    buffers: inputs.Style
    scalars: inputs.Style | None  # None: an integer is the number of work-items, as a length would be
    spare: int = 4  # buffer elements for each work-item


# From the launch that shows most to the one most likely to be defined.
_ATTEMPTS = (
    _Attempt(16, "boundary", None),
    _Attempt(16, "moderate", None),
    _Attempt(16, "small", None),
    _Attempt(16, "small", "small"),
    _Attempt(4, "moderate", None),
    _Attempt(1, "boundary", "small"),
    _Attempt(1, "moderate", "small"),
    _Attempt(1, "small", "small"),
    _Attempt(16, "small", "ones", spare=4096),
    _Attempt(64, "small", None),  # a kernel with a local array may need a work-group that fills it
    _Attempt(256, "small", None),
    _Attempt(1, "ones", "ones", spare=65536),
    _Attempt(1, "zeros", "ones", spare=65536),
    _Attempt(1, "zeros", "zeros"),
)


def plans(case: Case, module: Module) -> list[Iterator[Launch]]:
    """For each launch of the case, or each kernel of a bare file, the candidates to try until one is defined.

    `module` is the case's program, or what the LLVM reader made of it. A launch that lacks nothing is its own only
    candidate. Raises InputError where a launch does not fit its kernel, and UnsupportedError where no launch can.
    """
    given = case.given
    if case.launches:
        return [_stated(module, launch, given) for launch in case.launches]
    found, refusal = [], UnsupportedError("there is no kernel to launch")
    for kernel in [_kernel(module, given.kernel)] if given.kernel else _kernels(module):
        try:
            found.append(_made_up(module, kernel, given))
        except UnsupportedError as error:
            refusal = error
    if len(found) > 1 and given.args:
        raise InputError(f"--arg needs --kernel to choose among {', '.join(_kernels(module))}")
    if not found:
        raise refusal
    return found


def _kernels(module: Module) -> list[str]:
    return [name for name, entry in module.entry_points.items() if entry.args[0] in ("Kernel", "GLCompute")]


def _kernel(module: Module, name: str) -> str:
    kernels = _kernels(module)
    if name in kernels or (not name and len(kernels) == 1):
        return name or kernels[0]
    problem = f"there is no kernel {name!r}" if name else "kernel_name is missing"
    raise InputError(f"{problem}; the file has {', '.join(kernels[:10]) or 'none'}")


def _stated(module: Module, launch: Launch, given: Given) -> Iterator[Launch]:
    kernel = _kernel(module, launch.kernel)
    params = parameters(module, kernel)
    launch = _with_local_size(module, replace(launch, kernel=kernel))
    args = _bind(params, {**launch.args, **given.args}, kernel, module.is_shader)
    if params.keys() <= args.keys():
        return iter([replace(launch, args=args)])
    # Expected values were worked out for other inputs than the ones made up here, unless the kernel ignores those.
    launch = replace(launch, args=args, expected={})
    return _distinct((_complete(launch, params, attempt, seed) for seed, attempt in enumerate(_ATTEMPTS)))


def _made_up(module: Module, kernel: str, given: Given) -> Iterator[Launch]:
    params = parameters(module, kernel)
    args = _bind(params, given.args, kernel, module.is_shader)
    spec = {**(specialize_local_size(module, kernel, given.local_size) if given.local_size else {}), **given.spec}
    group = given.local_size or required_local_size(module, kernel, spec)
    launches = []
    for attempt in _ATTEMPTS:
        whole = given.global_size or (
            _trim((group[0] * _groups(group, attempt), *group[1:])) if group else (attempt.items,)
        )
        local = group or (math.gcd(whole[0], max(16, attempt.items)),)
        launch = Launch(kernel, whole, local, args, spec=spec)
        launches.append(_with_local_size(module, launch))
    attempts = enumerate(zip(launches, _ATTEMPTS, strict=True))
    return _distinct(_complete(launch, params, attempt, seed) for seed, (launch, attempt) in attempts)


def _groups(group: tuple[int, ...], attempt: _Attempt) -> int:
    return -(-attempt.items // math.prod(group))


def _trim(shape: tuple[int, ...]) -> tuple[int, ...]:
    return _trim(shape[:-1]) if len(shape) > 1 and shape[-1] == 1 else shape


def _distinct(launches: Iterator[Launch]) -> Iterator[Launch]:
    earlier = set()
    for launch in launches:
        key = launch.global_size, launch.local_size, hash(tuple(launch.args.values()))
        if key not in earlier:
            earlier.add(key)
            yield launch


def _with_local_size(module: Module, launch: Launch) -> Launch:
    """The launch with the work-group size that its module insists on, which a stated one must not contradict."""
    local = launch.local_size
    spec = {**(specialize_local_size(module, launch.kernel, local) if local else {}), **launch.spec}
    required = required_local_size(module, launch.kernel, spec)
    if local and required and sizes.fit(local, 3) != required:
        raise InputError(f"the local size is {_shape(local)}, but {launch.kernel} requires {_shape(required)}")
    local = local or required
    if not local:
        return launch
    dimensions = max(len(launch.global_size), len(_trim(local)))
    whole, local = sizes.fit(launch.global_size, dimensions), sizes.fit(local, dimensions)
    if module.is_shader and not sizes.divides(local, whole):
        raise InputError(f"the global size {_shape(whole)} is no multiple of the local size {_shape(local)}")
    offset = launch.offset and sizes.fit(launch.offset, dimensions, 0)
    return replace(launch, global_size=whole, local_size=local, offset=offset, spec=spec)


def _shape(numbers: tuple[int, ...]) -> str:
    return ",".join(map(str, _trim(numbers)))


def _bind(
    params: Mapping[int, Parameter], stated: Mapping[int, Arg | str | bytes], kernel: str, is_shader: bool
) -> dict[int, Arg]:
    args = {}
    for index, value in sorted(stated.items()):
        try:
            if index in params:
                args[index] = _fit(params[index], value if isinstance(value, Arg) else _typed(params[index], value))
            elif is_shader and isinstance(value, Arg):  # an optimiser may have removed the binding
                args[index] = value
            else:
                raise InputError("there is no such binding" if is_shader else f"it takes {len(params)}")
        except InputError as error:
            raise InputError(f"argument {index} of {kernel}: {error}") from None
    return args


def _typed(param: Parameter, value: str | bytes) -> Arg:
    """What the command line gave, read at the parameter's type."""
    type_name = param.type_name
    if param.kind == "local":
        size = len(value) if isinstance(value, bytes) else values.parse_integer(value)
        if size <= 0:
            raise InputError("local memory needs a size in bytes")
        check_data(size)
        return Arg("local", "uchar", bytes(size))
    if isinstance(value, bytes):
        type_name = "uchar" if len(value) % values.size(type_name) else type_name
        return Arg(param.kind, type_name, arguments.whole(type_name, None, value))
    if value.lower() == "null":
        return Arg("null", type_name, bytes(values.size(type_name)))
    return Arg(param.kind, type_name, arguments.parse_data(type_name, None, value, Path(), 0))


def _fit(param: Parameter, arg: Arg) -> Arg:
    if arg.kind == "null" and param.kind == "local":
        # piglit passes sizeof(cl_mem) and no value, whatever the length, and its tests get their local memory that way.
        return Arg("local", arg.type, arg.data if len(arg.data) >= 8 else bytes(8))
    if ("buffer" if arg.kind == "null" else arg.kind) != param.kind:
        kinds = {"buffer": "a buffer", "null": "a buffer", "value": "a value", "local": "local memory"}
        raise InputError(f"it is {kinds[param.kind]}, but {kinds[arg.kind]} is given")
    if param.kind == "value" and param.type and len(arg.data) != param.type.size:
        raise InputError(f"it takes {param.type.size} bytes, but {len(arg.data)} are given")
    return arg


def _complete(launch: Launch, params: Mapping[int, Parameter], attempt: _Attempt, seed: int) -> Launch:
    items = math.prod(launch.global_size)
    # A large launch gets little to spare, so that it stays within the limit on data.
    length = max(320, min(items * attempt.spare, max(items, 1 << 16)))
    length = -(-length // _PERIOD) * _PERIOD
    args = dict(launch.args)
    for index, param in params.items():
        if index not in args:
            args[index] = _make_up(param, attempt, length, items, np.random.default_rng([seed, index]))
            check_data(sum(len(arg.data) for arg in args.values()))
    return replace(launch, args=dict(sorted(args.items())))


def _make_up(param: Parameter, attempt: _Attempt, length: int, items: int, rng: np.random.Generator) -> Arg:
    type, type_name = param.type, param.type_name
    if param.kind == "local":
        return Arg("local", "uchar", bytes(_LOCAL_BYTES))
    if type is None or not inputs.extent(type, 1):
        return Arg(param.kind, "uchar", bytes(16 * length if param.kind == "buffer" else 1))
    if param.kind == "value" and type.kind == "int" and attempt.scalars is None:
        return Arg("value", type_name, np.array(items).astype(values.dtype(type_name)).tobytes())
    if type.size > 1024 and not param.is_binding:
        length = max(1, min(length, items))
    check_data(inputs.extent(type, length) * (length if param.kind == "buffer" and not param.is_binding else 1))
    if param.kind == "value":
        data = inputs.fill(type, 1, attempt.scalars or "moderate", rng).tobytes()
    elif param.is_binding:
        data = inputs.fill(type, 1, attempt.buffers, rng, length).tobytes()
    else:
        data = inputs.fill(type, min(length, _PERIOD), attempt.buffers, rng).tobytes() * -(-length // _PERIOD)
    return Arg(param.kind, "uchar" if len(data) % values.size(type_name) else type_name, data)

"""Rows for work-item functions, barriers, atomics and collectives."""

from collections.abc import Iterator
from functools import partial

from spvfuzz.kernel.operations.row import Operation, call, opcodes_of
from spvfuzz.spirv import opencl_c

_row = partial(Operation, signatures=None)
_effect = partial(_row, effect=True)

_IN_VULKAN = ("get_global_id", "get_local_id", "get_group_id", "get_num_groups", "get_local_linear_id")
_SINCE_OPENCL_2 = ("get_enqueued_local_size", "get_global_linear_id", "get_local_linear_id")


def _queries() -> Iterator[Operation]:
    """They give a uint, so that no result depends on the width of `size_t`."""
    for name, query in opencl_c.WORK_ITEM_QUERIES.items():
        if "sub_group" not in name:
            yield _row(
                name,
                "linear-ids" if name in _SINCE_OPENCL_2 else "work-item-functions",
                opcode=query.variable,
                c="(uint)" + call(name, query.beyond is not None),
                dialects="ckv" if name in _IN_VULKAN else "ck",
                form="query",
            )


def _atomics() -> Iterator[Operation]:
    """The mode is a memory order. With none, C uses the functions of OpenCL 1.1."""
    atomic = partial(_effect, form="atomic")
    for name in ("add", "sub", "min", "max", "and", "or", "xor", "xchg", "inc", "dec"):
        c = call(f"atomic_{name}", 1 if name in ("inc", "dec") else 2)
        yield atomic(f"atomic_{name}", "atomics", opcode=opcodes_of(opencl_c.ATOMICS[name]), c=c)
    yield atomic("atomic_cmpxchg", "atomics", opcode="OpAtomicCompareExchange", c="atomic_cmpxchg({0}, {2}, {1})")
    for name in ("add", "sub", "min", "max", "and", "or", "xor", "exchange", "load", "store"):
        function = f"atomic_{name}" if name in ("exchange", "load", "store") else f"atomic_fetch_{name}"
        value = "" if name == "load" else " {1},"
        c = f"{function}_explicit(({{A}}){{0}},{value} memory_order_{{mode}}, memory_scope_{{scope}})"
        yield atomic(function, "atomic-orders", opcode=opcodes_of(opencl_c.ATOMICS[name]), c=c)


def _collectives() -> Iterator[Operation]:
    """The mode is `reduce`, `scan_inclusive` or `scan_exclusive` where the operation combines values."""
    for prefix, feature in (("work_group_", "work-group-functions"), ("sub_group_", "subgroups")):
        group = partial(_effect, feature=feature, dialects="ck", form="collective")
        for name, builtin in opencl_c.GROUP_OPERATIONS.items():
            yield group(prefix + name, opcode=opcodes_of(builtin), c=f"{prefix}{{mode}}_{name}({{0}})")
        for name, opcode in opencl_c.GROUP_VOTES.items():
            yield group(prefix + name, opcode=opcode, c=f"{prefix}{name}({{0}}) != 0")
        yield group(prefix + "broadcast", opcode="OpGroupBroadcast", c=call(prefix + "broadcast", 2))
    for name, opcodes in (
        ("min", "s=SMin u=UMin f=FMin"),
        ("max", "s=SMax u=UMax f=FMax"),
        ("and", "s=BitwiseAnd u=BitwiseAnd b=LogicalAnd"),
        ("or", "s=BitwiseOr u=BitwiseOr b=LogicalOr"),
        ("all", "b=All"),
        ("any", "b=Any"),
        ("all_equal", "s=AllEqual u=AllEqual"),
        ("broadcast", "s=Broadcast u=Broadcast"),
        ("broadcast_first", "s=BroadcastFirst u=BroadcastFirst"),
        ("shuffle", "s=Shuffle u=Shuffle"),
    ):
        opcode = opcodes.replace("=", "=OpGroupNonUniform")
        yield _effect(f"subgroup_{name}", "subgroups", opcode=opcode, dialects="v", form="collective")


ROWS = [
    *_queries(),
    *_atomics(),
    *_collectives(),
    # The mode names the memory that is ordered: LOCAL or GLOBAL.
    _effect("barrier", "barriers", opcode="OpControlBarrier", c="barrier(CLK_{mode}_MEM_FENCE)", form="barrier"),
    _effect("fence", "fences", opcode="OpMemoryBarrier", c="mem_fence(CLK_{mode}_MEM_FENCE)", form="barrier"),
]

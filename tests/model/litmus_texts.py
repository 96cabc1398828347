"""Small litmus tests, written out from their parts."""

from spvfuzz.model import cat
from spvfuzz.model.check import check
from spvfuzz.model.litmus import programs, reader


def store(name, value, order="relaxed", scope="device"):
    return f"atomic_store_explicit({name}, {value}, memory_order_{order}, memory_scope_{scope});"


def load(register, name, order="relaxed", scope="device"):
    return f"int {register} = atomic_load_explicit({name}, memory_order_{order}, memory_scope_{scope});"


def fence(order, space="GLOBAL"):
    return f"atomic_work_item_fence(CLK_{space}_MEM_FENCE, memory_order_{order}, memory_scope_device);"


def text(*threads, condition, groups=None, parameters="global atomic_int* x, global atomic_int* y"):
    groups = groups or range(len(threads))
    code = [f"P{at}@wg {groups[at]}, dev 0 ({parameters}) {{\n{body}\n}}" for at, body in enumerate(threads)]
    return "\n".join(["OPENCL test", "{ [x] = 0; [y] = 0; }", *code, condition, ""])


def store_buffering(order="relaxed"):
    threads = (store(a, 1, order) + load("r0", b, order) for a, b in ("xy", "yx"))
    return text(*threads, condition=r"exists (0:r0=0 /\ 1:r0=0)")


def message_passing(release="release", acquire="acquire", scope="device", groups=None):
    return text(
        "*x = 1;" + store("y", 1, release, scope),
        load("r0", "y", acquire, scope) + "int r1 = -1; if (r0) r1 = *x;",
        condition=r"exists (1:r0=1 /\ 1:r1=0)",
        groups=groups,
        parameters="global int* x, global atomic_int* y",
    )


def ask(source, model=None, **options):
    return check(programs.program(reader.read(source)), model or cat.shipped(False), **options)


def outcomes(answer):
    return {tuple(answer.named(outcome).values()) for outcome in answer.outcomes}

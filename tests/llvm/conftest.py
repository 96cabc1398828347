"""Runs pieces of LLVM IR through the reader and the reference."""

import numpy as np
import pytest

from spvfuzz.cases.case import Arg, Launch
from spvfuzz.llvm.reader import read
from spvfuzz.reference.options import Options, Origin
from spvfuzz.reference.outcome import elements
from spvfuzz.reference.run import evaluate
from spvfuzz.reference.value import PADDING


class Kernels:
    """A kernel's body sees `%id`, the i64s `%a64`, `%b64` and `%c64` of its work-item, and `%out`, its i64 result."""

    @staticmethod
    def text(body, before=""):
        loads = "\n".join(
            f"%{name}at = getelementptr [3 x i64], ptr addrspace(1) %in, i64 %id, i64 {at}\n"
            f"%{name}64 = load i64, ptr addrspace(1) %{name}at"
            for at, name in enumerate("abc")
        )
        return f"""target triple = "spir64"
            {before}
            define spir_kernel void @k(ptr addrspace(1) %results, ptr addrspace(1) %in) {{
            entry:
              %id = call spir_func i64 @_Z13get_global_idj(i32 0)
              %out = getelementptr i64, ptr addrspace(1) %results, i64 %id
              {loads}
              {body}
              ret void
            }}"""

    def outcome(self, body, rows=((0,),), before="", origin=Origin.LLVM):
        inputs = np.array([[number % 2**64 for number in (*row, 0, 0)[:3]] for row in rows], np.uint64)
        args = {0: Arg("buffer", "ulong", bytes(8 * len(rows))), 1: Arg("buffer", "ulong", inputs.tobytes())}
        launch = Launch("k", (len(rows),), (len(rows),), args)
        return evaluate(read(self.text(body, before)), launch, Options(origin=origin, is_output=True))

    def results(self, body, rows=((0,),), before="", origin=Origin.LLVM):
        """What each work-item stored; None where that is undefined."""
        outcome = self.outcome(body, rows, before, origin)
        assert outcome.status == "ok", outcome.explain()
        row = elements(outcome.buffers[0], np.dtype("u8"))
        undefined = np.zeros(len(rows), bool) if row.cause is None else row.cause[0] >= PADDING
        return [None if flag else number for number, flag in zip(row.data[0].tolist(), undefined, strict=True)]

    def narrow(self, body, width, result_width, rows):
        """The body computes `%r` from `%a`, `%b` and `%c`, which are integers of this width."""
        lines = [f"%{name} = {'bitcast' if width == 64 else 'trunc'} i64 %{name}64 to i{width}" for name in "abc"]
        lines += [body, f"%wide = {'bitcast' if result_width == 64 else 'zext'} i{result_width} %r to i64"]
        return self.results("\n".join([*lines, "store i64 %wide, ptr addrspace(1) %out"]), rows)


@pytest.fixture
def kernels():
    return Kernels()

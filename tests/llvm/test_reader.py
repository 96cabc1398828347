"""Memory, control flow, calls and the handling of text that cannot be read."""

import random

import pytest

from spvfuzz.cases.case import Launch
from spvfuzz.errors import UnsupportedError
from spvfuzz.llvm.reader import read
from spvfuzz.reference.options import Origin
from spvfuzz.reference.run import evaluate

GIVE = "\nstore i64 %r, ptr addrspace(1) %out"


def test_packed_and_padded_structs(kernels):
    before = """%packed = type <{ i8, i16, [2 x i8] }>
                %padded = type { i8, <3 x i16>, %packed }
                @g = addrspace(2) constant %padded { i8 1, <3 x i16> zeroinitializer, %packed <{ i8 2, i16 772, [2 x i8] c"\\05\\\\" }> }"""  # noqa: E501
    body = """%at = getelementptr i8, ptr addrspace(2) @g, i64 %a64
              %byte = load i8, ptr addrspace(2) %at
              %r = zext i8 %byte to i64"""
    assert kernels.results(body + GIVE, [(at,) for at in (0, 1, *range(16, 21))], before) == [1, None, 2, 4, 3, 5, 92]


def test_constant_expressions_and_globals_that_point_at_each_other(kernels):
    before = """@a = addrspace(1) global { i64, ptr addrspace(4) } { i64 7, ptr addrspace(4) addrspacecast (ptr addrspace(1) @b to ptr addrspace(4)) }
                @b = addrspace(1) global [2 x ptr addrspace(1)] [ptr addrspace(1) null, ptr addrspace(1) @a]"""  # noqa: E501
    body = """%b = load ptr addrspace(4), ptr addrspace(1) getelementptr inbounds nuw (i8, ptr addrspace(1) @a, i64 8)
              %second = getelementptr ptr addrspace(1), ptr addrspace(4) %b, i32 1
              %first = load ptr addrspace(1), ptr addrspace(4) %second
              %r = load i64, ptr addrspace(1) %first"""
    assert kernels.results(body + GIVE, before=before) == [7]


def test_typed_pointers_and_a_struct_that_mentions_itself(kernels):
    body = """%n = alloca %node
              %next = getelementptr %node, %node* %n, i32 0, i32 1
              %value = getelementptr %node, %node* %n, i32 0, i32 2
              store %node* %n, %node** %next
              store i64 %a64, i64* %value
              %again = load %node*, %node** %next
              %words = bitcast %node* %again to [3 x i64]*
              %last = getelementptr [3 x i64], [3 x i64]* %words, i32 0, i32 2
              %r = load i64, i64* %last"""
    assert kernels.results(body + GIVE, [(41,)], "%node = type { [2 x %node]*, %node*, i64 }") == [41]


def test_an_address_may_pass_through_an_integer(kernels):
    body = """%pair = alloca [2 x i64], align 16
              store [2 x i64] [i64 5, i64 6], ptr %pair
              %start = ptrtoint ptr %pair to i64
              %moved = or disjoint i64 %a64, %start
              %at = inttoptr i64 %moved to ptr
              %r = load i64, ptr %at"""
    assert kernels.results(body + GIVE, [(0,), (8,)]) == [5, 6]


def test_an_odd_integer_touches_only_its_own_bytes(kernels):
    body = """store i64 -1, ptr addrspace(1) %out
              store i24 258, ptr addrspace(1) %out, align 1"""
    assert kernels.results(body) == [0xFFFFFFFFFF000102]


def test_memory_intrinsics(kernels):
    body = """%s = alloca i64
              call void @llvm.lifetime.start.p0(i64 8, ptr %s)
              store i64 578437695752307201, ptr %s
              %up = getelementptr i8, ptr %s, i64 2
              call void @llvm.memmove.p0.p0.i64(ptr %up, ptr align 8 %s, i64 %a64, i1 false)
              call void @llvm.memset.p0.i32(ptr %s, i8 -18, i32 1, i1 false)
              call void @llvm.memcpy.p1.p0.i64(ptr addrspace(1) %out, ptr %s, i64 8, i1 false)
              call void @llvm.lifetime.end.p0(ptr %s)"""
    assert kernels.results(body, [(0,), (4,)]) == [0x08070605040302EE, 0x08070403020102EE]


def test_byval_copies_and_sret_does_not(kernels):
    before = """define void @f(ptr sret(i64) align 8 %0, ptr noundef byval(i64) align 8 %1) {
                  %3 = load i64, ptr %1
                  store i64 100, ptr %1
                  store i64 %3, ptr %0
                  ret void
                }"""
    body = """%x = alloca i64
              %y = alloca i64
              store i64 %a64, ptr %x
              call void @f(ptr sret(i64) align 8 %y, ptr byval(i64) align 8 %x)
              %p = load i64, ptr %x
              %q = load i64, ptr %y
              %r = add i64 %p, %q"""
    assert kernels.results(body + GIVE, [(4,)], before) == [8]


def test_blocks_out_of_order_and_repeated_switch_edges(kernels):
    body = """br label %"the head"
            done:
              %r = phi i64 [ %double, %"the head" ], [ %double, %"the head" ], [ %count, %other ]
              store i64 %r, ptr addrspace(1) %out
              ret void
            other:                       ; preds = %"the head"
              %next = add i64 %count, 1
              %more = icmp ult i64 %next, 5
              br i1 %more, label %"the head", label %done, !llvm.loop !3
            "the head":
              %count = phi i64 [ %a64, %entry ], [ %next, %other ]
              %double = shl i64 %count, 1
              %low = trunc i64 %count to i3
              switch i3 %low, label %other [
                i3 -1, label %done ; seven
                i3 2, label %done
              ]
            never:"""
    assert kernels.results(body, [(0,), (3,), (7,)]) == [4, 4, 14]


def test_an_alloca_in_a_loop(kernels):
    body = """br label %loop
            loop:
              %n = phi i64 [ 0, %entry ], [ %r, %loop ]
              %earlier = phi ptr [ null, %entry ], [ KEPT, %loop ]
              %pair = alloca [2 x i64]
              %second = getelementptr i64, ptr %pair, i32 1
              store i64 %n, ptr %second
              %again = load i64, ptr %second
              %r = add i64 %again, 2
              %more = icmp ult i64 %r, 5
              br i1 %more, label %loop, label %done
            done:"""
    assert kernels.results(body.replace("KEPT", "null") + GIVE) == [6]
    with pytest.raises(UnsupportedError, match="alloca outside the entry block"):
        read(kernels.text(body.replace("KEPT", "%second")))


def test_a_function_with_a_body_is_never_a_built_in(kernels):
    body = "%r = call i64 @_Z3maxll(i64 %a64, i64 9)" + GIVE
    assert kernels.results(body, [(2,)]) == [9]
    assert kernels.results(body, [(2,)], "define i64 @_Z3maxll(i64 %x, i64 %y) {\nret i64 %x\n}") == [2]


def test_llvm_atomics(kernels):
    body = """store atomic i64 5, ptr addrspace(1) %out monotonic, align 8
              %old = atomicrmw volatile umax ptr addrspace(1) %out, i64 %a64 syncscope("device") acq_rel, align 8
              fence syncscope("workgroup") seq_cst
              %pair = cmpxchg weak ptr addrspace(1) %out, i64 5, i64 20 seq_cst monotonic, align 8
              %swapped = extractvalue { i64, i1 } %pair, 1
              %now = load atomic i64, ptr addrspace(1) %out acquire, align 8
              %r = select i1 %swapped, i64 %now, i64 %old"""
    assert kernels.results(body + GIVE, [(3,), (-1,)]) == [20, 5]


@pytest.mark.parametrize("origin", [Origin.C, Origin.LLVM])
def test_a_dimension_past_the_third(kernels, origin):
    body = "%d = trunc i64 %a64 to i32\n%r = call i64 @_Z15get_global_sizej(i32 %d)"
    assert kernels.results(body + GIVE, [(0,), (1,), (7,)], origin=origin) == [3, 1, 1]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%r = sdiv i64 1, %a64", "division by zero"),
        ("call void @llvm.assume(i1 false)", "assumption"),
        ("br i1 poison, label %x, label %x\nx:", "reaches a branch"),
        ("unreachable\nx:", "unreachable"),
        ("call void @f(i32 noundef undef)", "an undefined value reaches"),
        ("%x = alloca i32\n%r = load i64, ptr %x, align 4", "out-of-bounds"),
    ],
)
def test_undefined_behaviour(kernels, body, reason):
    outcome = kernels.outcome(body, before="define void @f(i32 %x) {\nret void\n}")
    assert outcome.status == "undefined"
    assert reason in outcome.reason


def test_whether_a_value_is_constant_is_left_open(kernels):
    body = "%known = call i1 @llvm.is.constant.i64(i64 %a64)\nbr i1 %known, label %x, label %x\nx:"
    assert kernels.outcome(body).status == "inconclusive"


def test_a_fault_names_its_source_line(kernels):
    before = """!1 = !DIFile(filename: "a, b.cl", directory: "/")
                !2 = distinct !DISubprogram(name: "k", file: !1, line: 3)
                !3 = !DILocation(line: 17, column: 5, scope: !2)"""
    body = """#dbg_value(i64 %a64, !7, !DIExpression(), !3)
              call void @llvm.dbg.value(metadata i64 %a64, metadata !7, metadata !DIExpression()), !dbg !3
              %r = udiv i64 1, %a64, !dbg !3"""
    assert "line 17" in kernels.outcome(body, before=before).place
    assert ("a, b.cl",) in [inst.args for inst in read(kernels.text(body, before)).all("OpString")]


@pytest.mark.parametrize(
    ("body", "before", "is_off"),
    [
        ("%r = fmul float 1.0, 2.0", "", True),
        ("%r = fmul contract float 1.0, 2.0", "", False),
        ("%r = call float @llvm.fmuladd.f32(float 1.0, float 2.0, float 3.0)", "", False),
        ("", "!opencl.enable.FP_CONTRACT = !{}", False),
    ],
)
def test_contraction_is_off_unless_the_ir_permits_it(kernels, body, before, is_off):
    modes = [inst.args[1] for inst in read(kernels.text(body, before)).all("OpExecutionMode")]
    assert ("ContractionOff" in modes) == is_off


UNKNOWN = "define void @odd() {\n%x = call float @_Z11read_imagef14ocl_image2d_ro(ptr null)\nret void\n}\n"


def test_only_kernels_that_reach_something_unknown_are_refused(kernels):
    body = "store i64 3, ptr addrspace(1) %out"
    assert kernels.results(body, before=UNKNOWN) == [3]
    other = UNKNOWN + "define spir_kernel void @other() {\ncall void @odd()\nret void\n}"
    assert kernels.results(body, before=other) == [3]
    outcome = evaluate(read(kernels.text(body, other)), Launch("other", (1,), (1,), {}))
    assert outcome.status == "unsupported"
    assert "read_imagef" in outcome.reason


@pytest.mark.parametrize(
    ("body", "before", "reason"),
    [
        ("call void @odd()", UNKNOWN, "read_imagef"),
        ("%r = call i32 @max(i32 1, i32 2)", "", "the function max"),
        ("%r = call i32 @llvm.vscale.i32()", "", "llvm.vscale"),
        ("call void @llvm.memset.pattern.p0.i32.i64(ptr null, i32 1, i64 0, i1 false)", "", "memset.pattern"),
        ("%r = fadd fp128 undef, undef", "", "fp128"),
        ("%r = load i32, ptr addrspace(1) @x", "@x = external addrspace(1) global i32, align 4", "external variable"),
        ("%r = add i32 %missing, 1", "", "cannot read"),
        ("br label %nowhere\nx:", "", "cannot read"),
        ("%r = add i32 %a64, 1", "", "cannot read"),
        ("%r = alloca %t", "%t = type { %t }", "nested too deeply"),
        (f"%r = alloca {'[1 x ' * 5000}i8{']' * 5000}", "", "nested too deeply"),
        ("%r = add <999999999 x i8> splat (i8 1), undef", "", "vector of 999999999"),
        ("%r = add i999999999999 1, 1", "", "i999999999999"),
        ("", "@llvm.global_ctors = appending global [0 x i8] []", "constructors"),
        ("", 'target triple = "x86_64-pc-linux-gnu"', "neither SPIR"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(kernels, body, before, reason):
    with pytest.raises(UnsupportedError, match=reason):
        read(kernels.text(body, before))


def test_crlf_and_a_bom_change_nothing(kernels):
    text = kernels.text("switch i64 %a64, label %x [\ni64 1, label %x\n]\nx:")
    assert read("\ufeff" + text.replace("\n", "\r\n")) == read(text)


def test_damaged_text_is_read_or_refused(kernels):
    body = """%s = alloca { i8, <3 x i32> }, align 16
              %v = call <2 x i32> @llvm.fshl.v2i32(<2 x i32> <i32 1, i32 2>, <2 x i32> undef, <2 x i32> splat (i32 3))
              %w = shufflevector <2 x i32> %v, <2 x i32> poison, <4 x i32> zeroinitializer
              %c = call <4 x float> @_Z18convert_float4_rtzDv4_i(<4 x i32> noundef %w)
              %n = call i32 @_Z25atomic_fetch_add_explicitPU3AS1VU7_Atomicii12memory_order(ptr addrspace(1) @g, i32 1, i32 0)
              switch i32 %n, label %x [ i32 1, label %x ]
            x:
              %p = phi float [ 1.0, %entry ]"""  # noqa: E501
    words = kernels.text(body, "@g = addrspace(1) global i32 1").replace("\n", " \n ").replace(",", " ,").split(" ")
    words = [word for word in words if word]
    rng = random.Random(1)
    refused = 0
    for _ in range(1000):
        damaged = list(words)
        at = rng.randrange(len(words))
        damaged[at : at + rng.randrange(3)] = rng.sample(words, rng.randrange(2))
        try:
            read(" ".join(damaged))
        except UnsupportedError:
            refused += 1
    assert 300 < refused < 1000

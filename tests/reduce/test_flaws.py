"""What a reduction may not do to a case, although the judge would let it by."""

from dataclasses import replace

import pytest
from support import buffer, kernel, launch

from spvfuzz.cases.case import Case, Language
from spvfuzz.judge.finding import Finding, Kind
from spvfuzz.reduce.flaws import no_new_flaws
from spvfuzz.spirv import text


def admits(judge, start, program):
    """Where the fault shows in every candidate."""
    finding = Finding(Kind.CRASH, "any", "1", "SIGSEGV", "", start)
    test = no_new_flaws(judge, finding)(lambda case, _: replace(finding, case=case))
    return bool(test(replace(start, program=program)))


def test_a_built_in_keeps_its_type_in_a_universal_environment(judge):
    start = Case(Language.SPIRV, kernel("%r = OpIAdd %t %a %b"), target_env="spv1.6", route="llvm-spirv")
    narrow = text.parse(text.render(start.program).replace("OpTypeVector %size 3", "OpTypeVector %size 2"))
    assert narrow != start.program and not admits(judge, start, narrow)
    assert admits(judge, start, kernel("%r = OpCopyObject %t %a"))


def test_a_struct_keeps_a_member_unless_clang_is_what_reads_it(judge):
    source = "typedef struct {{ {} }} S; kernel void k() {{ S s; }}"
    start = Case(Language.OPENCL_C, source.format("int a, b;"), route="pocl")
    assert admits(judge, start, source.format("int a;")) and not admits(judge, start, source.format(""))
    assert admits(judge, replace(start, route="clang@19,llc"), source.format(""))


def test_work_items_of_a_driver_do_not_come_to_store_to_one_place(judge):
    source = "kernel void k(global int *a) {{ a[{}] = 1; }}"
    start = Case(
        Language.OPENCL_C, source.format("get_global_id(0)"), (launch(2, buffer("int", [0, 0])),), route="pocl"
    )
    assert admits(judge, start, source.format("1 - get_global_id(0)")) and not admits(judge, start, source.format(0))
    assert admits(judge, replace(start, launches=(launch(1, buffer("int", [0])),)), source.format(0))


def test_a_kernel_s_pointers_stay_compatible_even_for_clang(judge):
    source = "kernel void k(global {} *a) {{ global int *p = a; *p = 1; }}"
    start = Case(Language.OPENCL_C, source.format("int"), route="clang@19,llc")
    assert admits(judge, start, source.format("signed")) and not admits(judge, start, source.format("float"))


@pytest.mark.parametrize("declaration", ["uint b = a;", "const b = *a;"])
def test_a_driver_s_kernel_gains_nothing_that_only_older_compilers_take(judge, declaration):
    source = "kernel void k(global int *a) {{ {} *a = b; }}"
    start = Case(Language.OPENCL_C, source.format("uint b = *a;"), route="pocl")
    assert admits(judge, start, source.format("int b = *a;")) and not admits(judge, start, source.format(declaration))


def test_source_without_a_kernel_does_not_come_to_recurse(judge):
    source = "int g(int); int f(int a) {{ if (a) {{ if (a) {{ g(a); }} }} return a; }} int g(int a) {{ return {}(a); }}"
    start = Case(Language.OPENCL_C, source.format("abs"), route="clang@19,llc")
    assert admits(judge, start, source.format("clz"))
    assert not any(admits(judge, start, source.format(name)) for name in "fg")


def test_pointers_that_are_subtracted_stay_in_an_array(judge):
    start = Case(Language.SPIRV, kernel("%r = OpPtrDiff %t %pa %as"), target_env="spv1.6", route="llvm-spirv")
    assert admits(judge, start, kernel("%r = OpPtrDiff %t %as %as"))
    assert not admits(judge, start, kernel("%r = OpPtrDiff %t %var %var"))

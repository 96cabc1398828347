"""Each pass for C, from a fixed start to an exact result. A candidate passes if it holds the words that must stay."""

import pytest
from support import buffer, launch

from spvfuzz.cases.case import Case, Language
from spvfuzz.edit.source import Source

ROWS = [
    ("comments", "// launch\nint a; /* noise */", "launch", "// launch\nint a;"),
    ("conditionals", "#if A\nint a;\n#else\nint keep;\n#endif\n", "keep", "int keep;"),
    ("directives", "#pragma once\n#pragma keep\nint a;", "keep", "#pragma keep\nint a;"),
    ("macros", "#define CALL(f, x) f##_2(x)\nint a = CALL(keep, 3);", "keep", "int a = keep_2(3);"),
    ("macros", "#define SUM(x, y) x + 1 y\nint a = SUM(keep,);", "keep", "int a = keep + 1;"),
    (
        "macro-parameters",
        "#define M(x, y, z) x\nint a = M(keep, 2,), b = M(1,,);",
        "keep",
        "#define M(x) x\nint a = M(keep), b = M(1);",
    ),
    (
        "macro-parameters",
        "#define M(x, y) x\nstruct q {\nint f() { for (i = 0; i < 2; i++) M(keep->s[i],); }",
        "keep",
        "#define M(x) x\nstruct q {\nint f() { for (i = 0; i < 2; i++) M(keep->s[i]); }",
    ),
    ("macro-parameters", "#define M(x, y, z) z\nint a = M(1, 2, keep);", "keep", "#define M(z) z\nint a = M(keep);"),
    ("macro-parameters", "#define M(x, ...) 1\nint a = M(keep);", "keep", "#define M(x, ...) 1\nint a = M(keep);"),
    (
        "unused",
        "typedef uint4 t; struct s { t x; }; int f(struct s *p) { return 1; } kernel void keep() { int v; }",
        "keep",
        "kernel void keep() {}",
    ),
    (
        "statements",
        "constant int c = 1; int f() { return c; } kernel void k(global int *p) { local int x; x = f(); p[0] = keep; }",
        "keep",
        "kernel void k(global int *p) { p[0] = keep; }",
    ),
    ("statements", "void f() { int x; { int x; x = 1; } x = keep; }", "keep", "void f() { int x; x = keep; }"),
    ("bodies", "int f() { g(); return 2; } void h() { keep(); }", "keep", "int f() { return 0; } void h() { keep(); }"),
    ("lift", "void f() { for (;;) if (a) b(); else keep(); }", "keep", "void f() { keep(); }"),
    ("clauses", "void f() { if (keep()) a(); }", "keep", "void f() { (keep()); }"),
    ("zeros", "void f() { a[i + 1] = keep(b * 2); }", "keep", "void f() { a[0] = keep(0); }"),
    ("operands", "int a = (uint4)(b + keep);", "keep", "int a = keep;"),
    ("parentheses", "int a = ((b) + (c * d));", "", "int a = b + (c * d);"),
    ("numbers", "long a = 77UL + 12345L;", "77", "long a = 77 + 0;"),
    ("initialisers", "int a[2] = {1, 2}, b[3] = {keep, 4, 5};", "keep", "int a[2], b[3] = {keep};"),
    ("variables", "void f() { int x = keep + 1; g(x); }", "keep", "void f() { g((keep + 1)); }"),
    ("work-item", "void f() { uint i = get_global_id(0); a[i] = 1; }", "", "void f() { a[0] = 1; }"),
    (
        "parameters",
        "int f(int a, int b, int c) { return b; } int v = f(1, 2, 3);",
        "",
        "int f(int b) { return b; } int v = f(2);",
    ),
    (
        "inline",
        "int f(int a) { keep(); return a + 1; } void g() { x = f(2); }",
        "keep",
        "void g() { int a = 2; keep(); x = (a + 1); }",
    ),
    (
        "fields",
        "struct in { int a, b; }; struct s { int c; struct in d[2]; } v = {1, {{2, keep}, {4, 5}}}; int w = g(v.c, v);",
        "keep",
        "struct in { int b; }; struct s { struct in d[2]; } v = {{{keep}, {5}}}; int w = g(0, v);",
    ),
    ("lengths", "int a[2][3] = {{1, 2, keep}, {4, 5, 6}};", "keep", "int a[1][3] = {{1, 2, keep}};"),
    ("arrays", "void f() { int a[1]; a[0] = 2; }", "", "void f() { int a; a = 2; }"),
    ("arrays", "void f(int *a) { g(a[1], *a); }", "", "void f(int a) { g(a, a); }"),
    ("types", "typedef ulong t; static const t a; __global half *keep;", "global half", "ulong a; global half *keep;"),
    ("results", "int f() { g(); return 1; }", "", "void f() { g(); ; }"),
    ("casts", "void f(global int *a) { ((global long *)a)[1] = 1; }", "", "void f(global long *a) { a[1] = 1; }"),
    ("assignments", "void f() { int a; g(); a = 2; h(a); }", "", "void f() { g(); int a = 2; h(a); }"),
    ("assignments", "struct s { int a; }; void f() { struct s v; }", "", "void f() { struct { int a; } v; }"),
    ("wrappers", "struct s { long a; }; void f(struct s v) { g(v.a); }", "", "void f(long v) { g(v); }"),
    ("locals", "void f(int a) { long *b = 0; g(a, b); }", "", "void f(int a, long *b) { g(a, b); }"),
    ("returns", "void f(long *a, int b) { *a = b + 1; }", "", "long f(int b) { return b + 1; }"),
    ("returns", "void f(int b, int2 *a) { a[0] = b; }", "", "int2 f(int b) { return b; }"),
    ("spellings", "int a[1][1] = {{1}}; int b = c[0] + c[0][1];", "", "int a[1][1] = {1}, b = *c + c[0][1];"),
    (
        "names",
        "struct big { int field; } one; int two = one.field + abs(1);",
        "",
        "struct a { int b; } c; int d = c.b + abs(1);",
    ),
]


def c(text, **fields):
    return Case(Language.OPENCL_C, text, **fields)


@pytest.mark.parametrize(("name", "start", "words", "expected"), ROWS, ids=[row[0] for row in ROWS])
def test_pass(one_pass, name, start, words, expected):
    result = one_pass("c", name, c(start), lambda case: all(word in case.program for word in words.split()))
    assert Source(result.program).tokens == Source(expected).tokens
    assert len(Source(result.program).comments) == len(Source(expected).comments)


def test_no_candidate_uses_a_name_whose_declaration_is_gone(one_pass):
    def test(case):
        assert ("x =" in case.program) <= ("int x" in case.program)
        return "x = keep" in case.program

    for name in ("statements", "unused", "lift", "bodies"):
        one_pass("c", name, c("void f() { for (int x;;) { x = keep; } }"), test)


def test_arguments_of_the_launch_follow_the_parameters(one_pass):
    first, second = buffer("int", [1]), buffer("int", [2])
    start = c("kernel void k(global int *a, global int *b) { *b = 1; }", launches=(launch(1, first, second),))
    assert one_pass("c", "parameters", start, lambda case: True).launches[0].args == {0: second}


def test_a_header_that_is_needed_is_written_out_without_what_is_not(one_pass, tmp_path):
    (tmp_path / "inner.h").write_text('#include "outer.h"\n#define KEEP 1\nint spare(void);\n')
    (tmp_path / "outer.h").write_text('#include "inner.h"\n')
    start = c('#include "outer.h"\nint a = KEEP;\n', build_options=(f"-I{tmp_path}",))
    result = one_pass("c", "includes", start, lambda case: "#" in case.program)
    assert result.program.split() == ["#define", "KEEP", "1", "int", "a", "=", "KEEP;"]


def test_formatting(one_pass):
    start = "#define A 1\n\nkernel void k(global int*p){int a[2]={- -1,2};for(;;p++){if(*p)p[0]=(int)a[1];}}"
    assert one_pass("c", "format", c(start), lambda case: True).program == (
        "#define A 1\n"
        "kernel void k(global int *p) {\n"
        "  int a[2] = {- -1, 2};\n"
        "  for (;; p++) {\n"
        "    if (*p) p[0] = (int)a[1];\n"
        "  }\n"
        "}\n"
    )


CPP_ROWS = [
    (
        "members",
        "namespace n { using t = int; class c { public: c(); int keep() { return 1; } int x; }; enum e { a, b }; }",
        "namespace n { class c { int keep() { return 1; } }; }",
    ),
    (
        "namespaces",
        'namespace a::b { int keep; } using namespace a; extern "C" { int x = a::b::keep; }',
        "int keep; int x = keep;",
    ),
    (
        "templates",
        "template <class T, int N = 3> struct box { T keep[N]; }; box<global float *> b;",
        "struct box { global float *keep[3]; }; box b;",
    ),
    (
        "templates",
        "template <class T> T keep(T x) { return x; } int a = keep(2);",
        "int keep(int x) { return x; } int a = keep(2);",
    ),
    (
        "classes",
        "class c : private a, public keep { private: c(int &v = 1) : m(v) {} int m = 2; };",
        "struct c : public keep { c(int v) {} int m; };",
    ),
    (
        "methods",
        "struct s { int keep(int a) const { return a; } }; void f(s *p) { p->keep(1); }",
        "int keep(int a) { return a; } struct s {}; void f(s *p) { keep(1); }",
    ),
    ("lambdas", "void f(int a) { run([=](int) { keep(a); }); }", "void f(int a) { { keep(a); } }"),
    ("lift", "void f() { for (auto x : v) if (x) keep(); }", "void f() { keep(); }"),
    ("types", "using t = long; constexpr t keep = 1; a<b>::c d;", "long keep = 1; int d;"),
    (
        "statements",
        "template <class T> struct s { T x; }; template <class T> T g(T) { s<T> v; } void f() { g(1); keep(); }",
        "void f() { keep(); }",
    ),
    (
        "names",
        "namespace space { template <class Type> Type keep(Type); }",
        "namespace a { template <class b> b keep(b); }",
    ),
]


@pytest.mark.parametrize(("name", "start", "expected"), CPP_ROWS, ids=[row[0] for row in CPP_ROWS])
def test_pass_for_cpp(one_pass, name, start, expected):
    assert not Source(start, cpp=True).root.has_error
    result = one_pass("c", name, Case(Language.OPENCL_CPP, start), lambda case: "keep" in case.program)
    assert Source(result.program).tokens == Source(expected).tokens


def test_no_candidate_of_the_token_pass_has_lost_a_declaration_that_it_needs(one_pass):
    asked = []
    one_pass("c", "tokens", c("void f(int x) { x; }"), lambda case: asked.append(case.program) or len(asked) == 1)
    assert len(asked) > 1 and "void f(int) { x; }" not in asked


def test_a_kernel_s_local_variables_go_with_it(one_pass, toolbox):
    start = c("""void f(local int *p) {}
        kernel void k(local int *q) { local int a[4], b[2][3]; __local volatile int n; local int *p = q;
        f(a); f(b[1]); f(p); n = 1; struct { local int *p; } s; s.p = q; }""")
    result = one_pass("c", "kernels", start, lambda case: toolbox.lower_source(case).reply.output)
    assert "kernel" not in result.program and "(* b)[3]" in result.program and "local int *p = q" in result.program


def test_a_kernel_becomes_a_function_with_no_launch(one_pass):
    start = c("__attribute__((reqd_work_group_size(1, 1, 1))) __kernel void k() {}", launches=(launch(1),))
    result = one_pass("c", "kernels", start, lambda case: True)
    assert (result.program.strip(), result.launches) == ("void k() {}", ())

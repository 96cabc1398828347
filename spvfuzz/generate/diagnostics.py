"""Cases for front ends: a type that SPIR-V may lack, a place that hides it, and whether the kernel uses it."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from string import Template
from textwrap import indent

from spvfuzz.cases.case import Case, Language
from spvfuzz.generate.choices import Choices, Seeded

LANGUAGES = {"opencl-c-types": Language.OPENCL_C, "opencl-cpp-types": Language.OPENCL_CPP, "sycl": Language.SYCL}


@dataclass(frozen=True)
class Suspect:
    spelling: str
    declarations: str = ""
    make: str = "($T)a"  # a value from the long `a`
    read: str = "(long)(v * v / (b | 1))"  # a long from the value `v` and the long `b`
    cpp: bool = False  # it needs C++


@dataclass(frozen=True)
class Place:
    declarations: str
    statements: str  # they leave a value of the type in `v`
    cpp: bool = True


def _boxed(spelling: str, declarations: str, cpp: bool = False) -> Suspect:
    pack = f"static inline {spelling} pack(long a) {{ {spelling} box; box.value = a; return box; }}"
    return Suspect(spelling, f"{declarations}\n{pack}", "pack(a)", "v.value + b", cpp)


def _vector(lanes: int) -> Suspect:
    return Suspect(
        "lanes", f"typedef int lanes __attribute__((ext_vector_type({lanes})));", "($T)(int)a", "(v + v)[1] + b"
    )


TYPES = {
    **{name: Suspect(name) for name in ("__int128", "unsigned __int128", "__float128", "long double", "__bf16")},
    **{f"_BitInt({bits})": Suspect(f"_BitInt({bits})") for bits in (24, 96, 128, 200)},
    "mode(TI)": Suspect("wide", "typedef int wide __attribute__((mode(TI)));"),
    "a long double literal": Suspect("__typeof__(1.0L)"),
    "a vector of 5": _vector(5),
    "a zero-length array": _boxed("struct Box", "struct Box { long value; int none[0]; };"),
    "a computed zero-length array": _boxed("struct Box", "struct Box { long value; int none[sizeof(int) - 4]; };"),
    "a zero-length array by template": _boxed(
        "Box<0>", "template <int N> struct Box { long value; int none[N]; };", True
    ),
    # With these the whole route has to succeed.
    **{name: Suspect(name) for name in ("long", "float", "_BitInt(32)")},
    "a vector of 4": _vector(4),
    "an array of one": _boxed("struct Box", "struct Box { long value; int one[1]; };"),
}
PLACES = {
    "plain sight": Place("", "$T v = $make;", cpp=False),
    "a typedef": Place("typedef $T hidden;", "hidden v = $make;", cpp=False),
    "two typedefs": Place("typedef $T inner;\ntypedef inner hidden;", "hidden v = $make;", cpp=False),
    "a macro": Place("#define HIDDEN $T", "HIDDEN v = $make;", cpp=False),
    "typeof": Place("", "__typeof__($make) v = $make;", cpp=False),
    "a field": Place(
        "struct Holder { int before; $T field; };", "struct Holder h;\nh.field = $make;\n$auto v = h.field;", cpp=False
    ),
    "a union": Place(
        "union Either { long word; $T field; };", "union Either e;\ne.field = $make;\n$auto v = e.field;", cpp=False
    ),
    "an array": Place("typedef $T pair[2];", "pair p;\np[b & 1] = $make;\n$auto v = p[b & 1];", cpp=False),
    "a pointer": Place("typedef $T hidden;", "hidden held = $make, *p = &held;\n$auto v = *p;", cpp=False),
    "a result": Place("static inline $T give(long a) { return $make; }", "$auto v = give(a);", cpp=False),
    "a prototype": Place(
        "static inline $T pass($T);\nstatic inline $T pass($T x) { return x; }", "$auto v = pass($make);", cpp=False
    ),
    "auto": Place("", "auto v = $make;"),
    "decltype": Place("", "decltype($make) v = $make;"),
    "a function template": Place("template <class X> X same(X x) { return x; }", "auto v = same<$T>($make);"),
    "a class template": Place("template <class X> struct Cell { X item; };", "Cell<$T> c{$make};\nauto v = c.item;"),
    "a default argument": Place(
        "template <class X = $T> struct Cell { X item; };", "Cell<> c{$make};\nauto v = c.item;"
    ),
    "a trait": Place("template <int> struct Pick { using type = $T; };", "Pick<0>::type v = $make;"),
    "an alias template": Place("template <class> using Alias = $T;", "Alias<int> v = $make;"),
    "a variable template": Place(
        "template <class X> ${constant}constexpr X zero{};", "$T v = zero<$T>;\nif (a) v = $make;"
    ),
    "a base class": Place(
        "struct Base { $T item; };\nstruct Derived : Base {};", "Derived d;\nd.item = $make;\nauto v = d.item;"
    ),
    "a reference": Place("", "$T held = $make;\nauto &v = held;"),
    "a lambda capture": Place("", "$T held = $make;\nauto get = [=] { return held; };\nauto v = get();"),
    "a lambda parameter": Place("", "auto v = [](auto x) { return x; }($make);"),
}
# The function that holds the type, and the value that the kernel stores.
USES = {
    "used in the kernel": ("", ""),
    "used in a function that the kernel calls": ("static", "work(a, b)"),
    "unused, in an inline function": ("static inline", "a + b"),
    "unused, in an operand of sizeof": ("static inline", "a + (long)sizeof(work(a, b))"),
    "used only by the host": ("", "a + b"),  # SYCL only
}
_OPENCL_KERNEL = "kernel void k(global long *out, global long *in) {\n  long a = in[0], b = in[1];\n$body\n}"
_SYCL_KERNEL = """template <class Name, class Body>
#if __has_cpp_attribute(clang::sycl_kernel_entry_point)
[[clang::sycl_kernel_entry_point(Name)]]
#else
__attribute__((sycl_kernel))
#endif
void launch(Body body) { body(); }

void submit(long *out, long a, long b) {
  launch<class K>([=] {
$body
  });
}"""


def compose(language: Language, type: str, place: str, use: str) -> str:
    """The program, from keys of TYPES, PLACES and USES."""
    suspect, hiding, (linkage, stored) = TYPES[type], PLACES[place], USES[use]
    words = {
        "T": suspect.spelling,
        "make": Template(suspect.make).substitute(T=suspect.spelling),
        "auto": "__auto_type" if language is Language.OPENCL_C else "auto",
        "constant": "constant " * (language is Language.OPENCL_CPP),
    }
    statements = Template(hiding.statements).substitute(words)
    parts = [suspect.declarations, Template(hiding.declarations).substitute(words)]
    if stored:
        body = indent(f"{statements}\nreturn {suspect.read};", "  ")
        parts.append(f"{linkage} long work(long a, long b) {{\n{body}\n}}".lstrip())
    code = f"out[0] = {stored};" if stored else f"{statements}\nout[0] = {suspect.read};"
    kernel, margin = (_SYCL_KERNEL, "    ") if language is Language.SYCL else (_OPENCL_KERNEL, "  ")
    return "\n\n".join(filter(None, [*parts, Template(kernel).substitute(body=indent(code, margin))])) + "\n"


@cache
def combinations(language: Language) -> list[tuple[str, str, str]]:
    """Each type, place and use that is well-formed in the language, but for the type itself."""
    return [
        (type, place, use)
        for type, place, use in product(TYPES, PLACES, list(USES)[: None if language is Language.SYCL else -1])
        if language is not Language.OPENCL_C or not (TYPES[type].cpp or PLACES[place].cpp)
        # A class has no copy constructor for the constant address space.
        if language is not Language.OPENCL_CPP
        or not ("Box" in TYPES[type].spelling and "constant" in PLACES[place].declarations)
    ]


def diagnostic_case(name: str, seed: int) -> Case:
    """`name` is a key of LANGUAGES."""
    language = LANGUAGES[name]
    choices: Choices = Seeded(f"{name} {seed}")
    type, place, use = choices.pick(combinations(language))
    standard = (
        (choices.pick(("-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0")),) if language is Language.OPENCL_C else ()
    )
    origin = f"generated: {name}, seed {seed}: {type} in {place}, {use}"
    return Case(language, compose(language, type, place, use), build_options=standard, origin=origin)

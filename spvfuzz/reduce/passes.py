"""Every pass, under the name that recipes know it by. A pass is a function that is given the problem."""

from collections.abc import Callable, Mapping

from spvfuzz.reduce import litmus, llvm, mutations, setting, text, weights
from spvfuzz.reduce.c import aggregates, cpp, declarations, joins, layout, preprocessor, statements
from spvfuzz.reduce.c import guided as c_guided
from spvfuzz.reduce.c.editor import editing
from spvfuzz.reduce.problem import Parts, Problem
from spvfuzz.reduce.spirv import calls, code, guided, preamble, shapes
from spvfuzz.reduce.spirv.editor import patching
from spvfuzz.reduce.tree import edits, structure
from spvfuzz.reduce.tree import guided as tree_guided

Pass = Callable[[Problem], object]

_SETTING: Mapping[str, Pass] = {
    "flags": setting.flags,
    "route": setting.route,
    "options": setting.options,
    "launches": setting.launches,
    "grid": setting.grid,
    "buffers": setting.buffers,
    "data": setting.data,
}
_TEXT: Mapping[str, Pass] = {
    **_SETTING,
    "lines": text.lines,
    "brackets": text.brackets,
    "tokens": text.tokens,
    "token-runs": text.token_runs,
}

# The first time that these run, the test mostly takes all that they do. Of any other question, it mostly says no.
_SELDOM_REFUSED = """assignments blocks branches capabilities casts classes comments conditionals controls dead debug
    decorations duplicates echoes entry-points first-wrong flags focus format grid ids inline kernels launches lengths
    locals members names options parameters returns sinks spellings styles taken version widths"""
SELDOM_REFUSED = frozenset(_SELDOM_REFUSED.split())
PARTS: Mapping[str, Parts] = {"tree": edits.parts, "spirv": weights.parts, "c": weights.parts}
PASSES: Mapping[str, Mapping[str, Pass]] = {
    "tree": {
        "focus": tree_guided.focus,
        "first-wrong": tree_guided.first_wrong,
        "cuts": tree_guided.cuts,
        "bodies": structure.bodies,
        "items": tree_guided.items,
        "dead": structure.dead,
        "styles": structure.styles,
        "outputs": structure.outputs,
        "statements": structure.statements,
        "lift": edits.editing(structure.lift, singly=True),
        "inline": edits.editing(structure.inline, singly=True),
        "zeros": edits.editing(structure.zeros),
        "operands": edits.editing(structure.operands, singly=True),
        "constants": edits.editing(structure.constants),
        "variables": structure.variables,
    },
    "spirv": {
        **_SETTING,
        "version": setting.version,
        "focus": guided.focus,
        "first-wrong": guided.first_wrong,
        "isolate": guided.isolate,
        "taken": patching(guided.taken),
        "values": guided.for_wrong_results(patching(guided.known_values)),
        "echoes": patching(guided.echoes),
        "cuts": guided.cuts,
        "unused": patching(code.unused),
        "bodies": patching(code.bodies),
        "effects": patching(code.effects),
        "stores": patching(code.stores),
        "branches": patching(code.branches),
        "detours": patching(code.detours, singly=True),
        "blocks": patching(code.blocks),
        "zeros": patching(code.zeros),
        "forward": patching(code.forward),
        "operands": patching(code.operands, singly=True),
        "pointers": patching(code.pointers, singly=True),
        "sinks": code.sinks,
        "controls": patching(code.controls),
        "inline": calls.inline,
        "parameters": calls.parameters,
        "used-parameters": calls.used_parameters,
        "entry-points": patching(calls.entry_points),
        "members": shapes.members,
        "lengths": shapes.lengths,
        "vectors": shapes.vectors,
        "widths": shapes.widths,
        "debug": patching(preamble.debug),
        "decorations": patching(preamble.decorations),
        "capabilities": patching(preamble.capabilities),
        "duplicates": patching(preamble.duplicates),
        "composites": patching(preamble.composites),
        "constants": patching(preamble.constants, singly=True),
        "ids": preamble.ids,
    },
    "c": {
        **_TEXT,
        "focus": c_guided.focus,
        "taken": c_guided.taken,
        "values": c_guided.values,
        "kernels": declarations.kernels,
        "comments": preprocessor.comments,
        "includes": preprocessor.includes,
        "conditionals": preprocessor.conditionals,
        "directives": editing(preprocessor.directives),
        "macros": editing(preprocessor.macros),
        "macro-parameters": editing(preprocessor.macro_parameters),
        "unused": declarations.unused,
        "variables": editing(declarations.variables, singly=True),
        "work-item": editing(declarations.work_item),
        "parameters": declarations.parameters,
        "inline": editing(declarations.inline, singly=True),
        "fields": editing(aggregates.fields),
        "lengths": editing(aggregates.lengths),
        "arrays": editing(aggregates.arrays, singly=True),
        "types": editing(declarations.types),
        "results": editing(declarations.results, singly=True),
        "bodies": statements.bodies,
        "statements": statements.statements,
        "lift": statements.lift,
        "clauses": editing(statements.clauses, singly=True),
        "initialisers": statements.initialisers,
        "zeros": statements.zeros,
        "operands": statements.operands,
        "parentheses": editing(statements.brackets),
        "numbers": statements.numbers,
        "members": cpp.members,
        "namespaces": editing(cpp.namespaces),
        "classes": editing(cpp.classes, singly=True),
        "methods": editing(cpp.methods, singly=True),
        "templates": editing(cpp.templates, singly=True),
        "lambdas": editing(cpp.lambdas, singly=True),
        "casts": editing(joins.casts),
        "assignments": editing(joins.assignments),
        "wrappers": editing(joins.unwrapped),
        "locals": editing(joins.hoisted, singly=True),
        "returns": editing(joins.returned, singly=True),
        "spellings": editing(joins.spellings),
        "names": layout.names,
        "format": layout.format,
    },
    "llvm": {**_TEXT, "llvm-reduce": llvm.llvm_reduce},
    "text": _TEXT,
    "mutant": {"mutations": mutations.drop},
    "litmus": {"route": setting.route, "flags": setting.flags, **litmus.PASSES},
}

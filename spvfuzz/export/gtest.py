"""The `gtest` format: a snippet to append to the tests of SPIRV-Tools."""

import json
import re
from collections.abc import Iterator

from spvfuzz.export.isolate import Isolated, isolate
from spvfuzz.export.material import Fixture, Inexpressible, Material, unused
from spvfuzz.judge import validity
from spvfuzz.judge.reproduction import Must, duty
from spvfuzz.judge.signatures import first_error
from spvfuzz.judge.standing import VALIDATOR, complaint_of, releases
from spvfuzz.rules.environment import environment
from spvfuzz.tools import jobs

# The classes behind spirv-opt's flags, of those passes that take no arguments.
_PASSES = {
    "ccp": "CCPPass",
    "cfg-cleanup": "CFGCleanupPass",
    "combine-access-chains": "CombineAccessChains",
    "compact-ids": "CompactIdsPass",
    "convert-local-access-chains": "LocalAccessChainConvertPass",
    "copy-propagate-arrays": "CopyPropagateArrays",
    "eliminate-dead-branches": "DeadBranchElimPass",
    "eliminate-dead-code-aggressive": "AggressiveDCEPass",
    "eliminate-dead-const": "EliminateDeadConstantPass",
    "eliminate-dead-functions": "EliminateDeadFunctionsPass",
    "eliminate-dead-inserts": "DeadInsertElimPass",
    "eliminate-dead-variables": "DeadVariableElimination",
    "eliminate-local-multi-store": "SSARewritePass",
    "eliminate-local-single-block": "LocalSingleBlockLoadStoreElimPass",
    "eliminate-local-single-store": "LocalSingleStoreElimPass",
    "flatten-decorations": "FlattenDecorationPass",
    "fold-spec-const-op-composite": "FoldSpecConstantOpAndCompositePass",
    "freeze-spec-const": "FreezeSpecConstantValuePass",
    "if-conversion": "IfConversion",
    "inline-entry-points-exhaustive": "InlineExhaustivePass",
    "local-redundancy-elimination": "LocalRedundancyEliminationPass",
    "loop-invariant-code-motion": "LICMPass",
    "loop-peeling": "LoopPeelingPass",
    "loop-unswitch": "LoopUnswitchPass",
    "merge-blocks": "BlockMergePass",
    "merge-return": "MergeReturnPass",
    "private-to-local": "PrivateToLocalPass",
    "redundancy-elimination": "RedundancyEliminationPass",
    "remove-duplicates": "RemoveDuplicatesPass",
    "simplify-instructions": "SimplificationPass",
    "ssa-rewrite": "SSARewritePass",
    "strength-reduction": "StrengthReductionPass",
    "strip-debug": "StripDebugInfoPass",
    "unify-const": "UnifyConstantPass",
    "vector-dce": "VectorDCE",
}
# Flags of the command that the library's pass list does not know.
_OPTIONS = re.compile(
    r"--(target-env|skip-|relax-(?!float)|preserve-|validate-|max-id|print-|time-|before-|\w+-.*layout)"
)
_LONGEST_LITERAL = 16_000  # characters; MSVC takes no more in one piece
_SHORTEST_PHRASE = 16
_LINE_END = "{{(?m:$)}}"  # effcee has no option to match whole lines, and its lines keep their newline


def _environment(name: str) -> str:
    env = environment(name)
    if not env.api:
        raise Inexpressible(f"the library has no name for the environment {name[:40]!r}")
    api = {"spv": "UNIVERSAL"}.get(env.api, env.api.upper()) + "_EMBEDDED" * env.embedded
    return "SPV_ENV_{}_{}_{}".format(api, *env.version) + "_SPIRV_1_4" * name.endswith("1spv1.4")


def _raw(text: str) -> str:
    mark = unused("spv", text) * (')"' in text)
    pieces = [text[at : at + _LONGEST_LITERAL] for at in range(0, len(text), _LONGEST_LITERAL)]
    return " ".join(f'R"{mark}({chr(10) * (not at)}{piece}){mark}"' for at, piece in enumerate(pieces))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _diagnostic(material: Material, alone: Isolated) -> str:
    """The longest phrase without ids or numbers that every installed release uses, of those that refuse the module."""
    judge, job = material.judge, alone.step.job
    said = [complaint_of(tool, job.input.data, job.target_env, judge.limits) for tool in releases(judge.toolbox)]
    messages = [first_error(each) for each in said if each]
    phrases = re.findall(r"[A-Za-z][A-Za-z ,-]*[A-Za-z]", re.sub(r"\[[^\]]*\]", "[]", messages[0])) if messages else []
    phrase = max((each for each in phrases if all(each in str(text) for text in said if text)), key=len, default="")
    return phrase if len(phrase) >= _SHORTEST_PHRASE else ""


def _validating(material: Material, alone: Isolated, name: str, version: str, env: str) -> Iterator[str]:
    if alone.step.job.flags:
        raise Inexpressible("it does not know the validator's flags as options of the library")
    yield f"using Validate{name} = spvtest::ValidateBase<bool>;\n"
    must = duty(material.finding)
    yield f"TEST_F(Validate{name}, { ({Must.REFUSE: 'Bad', Must.END: 'DoesNotCrash'}.get(must, 'Good')) }) {{"
    yield f"  const std::string spirv = {_raw(alone.text)};\n"
    yield f"  CompileSuccessfully(spirv, {version});"
    if must is Must.END:
        yield f"  EXPECT_NE(SPV_ERROR_INTERNAL, ValidateInstructions({env}));"
    elif must is Must.REFUSE:
        yield f"  EXPECT_NE(SPV_SUCCESS, ValidateInstructions({env}));"
        if phrase := _diagnostic(material, alone):
            yield f"  EXPECT_THAT(getDiagnosticString(),\n              ::testing::HasSubstr({_quoted(phrase)}));"
    else:
        yield f"  EXPECT_EQ(SPV_SUCCESS, ValidateInstructions({env}))\n      << getDiagnosticString();"


def _one_pass(alone: Isolated, name: str, type: str, env: str) -> Iterator[str]:
    yield f"using {name}Test = PassTest<::testing::Test>;\n"
    yield f"TEST_F({name}Test, {'KeepsTheResult' if alone.wrong else 'WritesAValidModule'}) {{"
    yield f"  const std::string text = {_raw('; CHECK: OpMemoryModel' + chr(10) + alone.text)};\n"
    yield f"  SetTargetEnv({env});"
    yield f"  const auto result = SinglePassRunAndMatch<{type}>(text, true);"
    yield "  EXPECT_NE(Pass::Status::Failure, std::get<1>(result));"
    yield from ["  const std::string& disassembly = std::get<0>(result);"] * bool(alone.wrong)


def _many_passes(alone: Isolated, name: str, version: str, env: str) -> Iterator[str]:
    flags = alone.step.job.flags
    if option := next(filter(_OPTIONS.match, flags), None):
        raise Inexpressible(f"{option[:40]} is an option of the command, not a pass")
    yield f"TEST(Optimizer, {name}) {{"
    yield f"  const std::string text = {_raw(alone.text)};\n"
    yield "  std::vector<uint32_t> input, output;"
    yield f"  ASSERT_TRUE(SpirvTools({version}).Assemble(text, &input));"
    yield f"  Optimizer optimizer({env});"
    yield f"  const std::vector<std::string> flags = {{{', '.join(map(_quoted, flags))}}};"
    yield "  ASSERT_TRUE(optimizer.RegisterPassesFromFlags(flags));"
    yield "  ASSERT_TRUE(optimizer.Run(input.data(), input.size(), &output));"
    yield f"  SpirvTools tools({_environment(alone.step.output_environment)});"
    yield "  EXPECT_TRUE(tools.Validate(output));"
    if alone.wrong:
        yield "  std::string disassembly;"
        yield "  ASSERT_TRUE(tools.Disassemble(output, &disassembly));"


def _optimising(alone: Isolated, name: str, version: str, env: str) -> Iterator[str]:
    flags = alone.step.job.flags
    type = _PASSES.get(flags[0].removeprefix("--")) if len(flags) == 1 else None
    # The fixture assembles for its one environment, and would take checks from the module's own text.
    newest = validity.universal(environment(alone.step.job.target_env).newest)
    if type and _environment(newest) == version and "CHECK" not in alone.text:
        yield from _one_pass(alone, name, type, env)
    else:
        yield from _many_passes(alone, name, version, env)
    if alone.wrong:
        lines = "".join(f"; {each.line('CHECK')}{_LINE_END * (each.directive != '-NOT')}\n" for each in alone.wrong)
        yield "\n  // This code is wrong, and must not be generated."
        yield f"  const std::string wrong = {_raw(lines)};"
        yield "  EXPECT_EQ(effcee::Result::Status::Fail,\n            effcee::Match(disassembly, wrong).status())"
        yield "      << disassembly;"


def write(material: Material) -> Fixture:
    tool = material.finding.tool
    if tool not in (VALIDATOR, "spirv-opt"):
        raise Inexpressible("it is for spirv-val and spirv-opt only")
    alone = isolate(material)
    job = alone.step.job
    name = "".join(word.capitalize() for word in material.name.split("-"))
    name = f"Case{name}" if name[0].isdigit() else name
    version, env = map(_environment, (validity.universal(jobs.module_of(job.input.data).version), job.target_env))
    body = (
        _validating(material, alone, name, version, env)
        if tool == VALIDATOR
        else _optimising(alone, name, version, env)
    )
    text = "\n".join([*(f"// {line}" for line in material.about), *body, "}", ""])
    folder = "val" if tool == VALIDATOR else "opt"
    return Fixture(text, ".cpp", f"add it to a file in test/{folder} of SPIRV-Tools, inside the namespaces")

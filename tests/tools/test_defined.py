"""Programs that join through a `[tools.NAME]` table."""

import json
import subprocess

import pytest
from support import KNOWN_BUGS, rewriting_optimiser, script

from spvfuzz.cases import files
from spvfuzz.errors import InputError, SetupError
from spvfuzz.judge.check import Judge
from spvfuzz.judge.routes import choose_routes
from spvfuzz.tools import defined
from spvfuzz.tools.toolbox import Toolbox

CASE = files.load(KNOWN_BUGS / "opt-negate-udiv.spvasm")


def table(folder, text):
    path = folder / "campaign.toml"
    path.write_text(f"mutants = 0\n[tools.mine]\n{text}\n")
    return path


def test_a_finding_reproduces_from_its_saved_case(cli, tmp_path):
    rewriting_optimiser(tmp_path, "s/OpBitwiseXor/OpBitwiseOr/")
    campaign = table(tmp_path, 'command = "./spirv-opt {input} -o {output}"\napi = "vulkan"')
    done = cli("fuzz", campaign, "--cases", 12, "--seed", 1, "-j", 1, "--no-reduce", "--json")
    finding = json.loads(done.stdout)["findings"][0]
    assert (finding["kind"], finding["tool"]) == ("wrong-result", "mine")
    campaign.unlink()
    again = json.loads(cli("run", finding["case"], "--json").stdout)
    assert [(each["kind"], each["tool"]) for each in again["findings"]] == [("wrong-result", "mine")]


def test_environment_flags_and_clean_refusals(tmp_path):
    script(tmp_path, "check", 'grep -q known_good "$1" && exit 0; echo "$WORD $2 $3"; exit 1')
    path = table(
        tmp_path,
        """command = ["./check", "{input}", "--env={target_env}"]
        writes = "nothing"
        environment = { WORD = "no way" }
        flags = ["never", "later"]
        unsupported = "no way.*later" """,
    )
    with Toolbox({"mine": path}) as toolbox:
        result = Judge(toolbox).check(CASE, choose_routes(toolbox, CASE, (), {}))
        mine = toolbox.get("mine")
    assert [(each.status, each.note) for each in result.routes] == [
        ("false-reject", "no way --env=opencl1.2 never"),
        ("unsupported", "no way --env=opencl1.2 later"),
    ]
    (line,) = mine.commands(mine.sample(), "/dev/null", "")
    assert subprocess.run(line, shell=True, capture_output=True, text=True).stdout.startswith("no way")


def test_a_case_from_elsewhere_runs_nothing(toolbox):
    with pytest.raises(SetupError, match="--tool mine=FILE"):
        toolbox.get("mine@0123456789")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('command = "cat {input}"', "lacks {output}"),
        ('command = "nonesuch {input} {output}"', "no program"),
        ('command = ""', "lacks"),
        ('command = "cp {input} \'{output}"', "quotation"),
        ('command = "cp {input} {output}"\nreads = "glsl"', "reads"),
        ('command = "cp {input} {output}"\nunsupported = "("', "unterminated"),
        ('comand = "cp"', "comand"),
    ],
)
def test_a_wrong_table(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        defined.from_file("mine", table(tmp_path, text))

"""Campaign files."""

import re

import pytest
from support import script

from spvfuzz.campaign.launch import Request, fuzz
from spvfuzz.campaign.request import completed
from spvfuzz.campaign.settings import load_settings
from spvfuzz.campaign.streams import plan
from spvfuzz.errors import InputError

STREAM = '[[streams]]\nlanguage = "spirv-kernel"\nroutes = ["spirv-opt"]\n'
IGNORE = '[[ignore]]\ntool = "spirv-opt"\nsignature = "too big"\nlink = "https://example.org/1"\n'
FULL = f'time = "1h"\n{STREAM}without = ["fp16"]\nweights = {{ fp64 = 0 }}\n{IGNORE}kind = "crash"\n'


def loaded(folder, text):
    (folder / "mine.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(str(folder / "mine.toml"))


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\n", " \t\r\n").encode("utf-8-sig"),
        lambda text: re.sub(r"(?m)^\W*\w+|spirv-\w+|fp\d+|crash", lambda word: word[0].upper(), text),
        lambda text: re.sub(r'"(spirv-\w+|fp16|crash)"', r'" \1 "', text).replace(" = ", "="),
        lambda text: re.sub(r'\[("[\w-]+")\]', r"\1", text).replace("[[", "[").replace("]]", "]"),
    ],
    ids=["windows", "letter case", "spacing", "no lists"],
)
def test_another_way_to_write_it_means_the_same(tmp_path, respell):
    assert loaded(tmp_path, respell(FULL)) == loaded(tmp_path, FULL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("timeot = 5\n" + STREAM, "`timeot`; did you mean timeout"),
        ('time = "soon"\n' + STREAM, "`time` takes a time"),
        ("time = 1\nTime = 2\n" + STREAM, "`time` is spelt in two ways"),
        ('extends = "overnite"', "`extends`.*did you mean overnight"),
        (STREAM + STREAM + "weights.fp46 = 2", r"\[\[streams\]\] 2: `weights`.*did you mean fp"),
        (STREAM + 'share = "half"', "`share`: Expected"),
        (STREAM + 'adapt = ["feature"]', "did you mean features"),
        (STREAM + IGNORE.replace("https://", ""), r"\[\[ignore\]\] 1: `link`"),
        (STREAM + IGNORE + 'kind = "crashes"', "did you mean crash"),
        (STREAM + IGNORE.replace("too big", " "), "`signature`"),
        (STREAM.encode("utf-16"), "UTF-8"),
        ("a = " + "[" * 100_000, "recursion"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_names_the_file_the_key_and_the_nearest_spelling(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        loaded(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STREAM.replace("spirv-opt", "spirv-otp"), "`routes`.*did you mean spirv-opt"),
        ('[Tools.Mine]\ncomand = "cp {input} {output}"', "tools.mine.*did you mean command"),
        ('flags.clagn = "-O2"\n' + STREAM, "`flags`.*did you mean clang"),
        ('builds.llc = "nowhere"\n' + STREAM, "`builds`.*no file nowhere"),
    ],
)
def test_so_does_a_mistake_in_a_tool(tmp_path, text, message):
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        fuzz(Request(loaded(tmp_path, text).file, tmp_path / "out"))


def test_options_override_the_file_whose_paths_start_beside_it(tmp_path):
    (tmp_path / "seeds").mkdir()
    (tmp_path / "opt").touch()
    settings = loaded(tmp_path, 'extends = "quick"\nseed = 4\nmemory = 512\ncorpus = "seeds"\nbuilds.spirv-opt = "opt"')
    assert settings.streams == load_settings("quick").streams
    request = completed(Request(), settings)
    assert (request.time, request.seed, request.memory) == ("2m", 4, "512.0")
    assert (request.corpus, request.tools) == ([tmp_path / "seeds"], [f"spirv-opt={tmp_path / 'opt'}"])
    request = completed(Request(cases=5, seed=0), settings)
    assert (request.time, request.cases, request.seed) == (None, 5, 0)


def test_weights_reach_the_generator(tmp_path, toolbox):
    (stream,) = plan(toolbox, loaded(tmp_path, FULL), [], None)
    assert stream.profile.weights == {"fp64": 0}


def test_a_known_fault_is_set_aside_with_its_link_for_as_long_as_the_file_says(tmp_path):
    fail = """[ "$(wc -c < input.spv)" -gt 500 ] && echo "Assertion \\`Too big' failed." && kill -ABRT $$"""
    script(tmp_path, "opt", f'{fail}\nfor last; do :; done; cp input.spv "$last"')
    plain = f'builds.spirv-opt = "opt"\nflags.spirv-opt = ""\nmutants = 0\ncases = 1\n{STREAM}'
    for more, ignored in ((IGNORE, True), (IGNORE + 'version = "1999"', False), (IGNORE, True), ("", False)):
        summary = fuzz(Request(loaded(tmp_path, plain + more).file, tmp_path / "out", jobs=1, reduce=False))
        assert [one.stored.known for one in summary.ignored] == ["https://example.org/1"] * ignored
        assert len(summary.findings) == (not ignored)

import pytest

from spvfuzz.campaign.settings import load_settings
from spvfuzz.campaign.streams import plan
from spvfuzz.errors import InputError
from spvfuzz.shipped import shipped
from spvfuzz.toolchain.find import find, is_present
from spvfuzz.tools.toolbox import Toolbox

STREAM = '[[streams]]\nlanguage = "opencl-c"\nroutes = ["pocl"]\n'


def keys(toolbox, *routes, env=None):
    return [stream.key for stream in plan(toolbox, load_settings("quick"), routes, env)]


@pytest.mark.parametrize("path", sorted(shipped("campaigns").glob("*.toml")), ids=lambda path: path.stem)
def test_presets_load(path):
    assert load_settings(path.stem.upper()).description


def test_a_file_as_an_editor_on_windows_saves_it(tmp_path):
    (tmp_path / "a.toml").write_text(STREAM)
    (tmp_path / "b.toml").write_bytes(STREAM.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_settings(str(tmp_path / "a.toml")).streams == load_settings(str(tmp_path / "b.toml")).streams


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STREAM + "shares = 2", "did you mean share"),
        (STREAM.replace("opencl-c", "opencl"), "did you mean opencl-c"),
        (STREAM + 'without = ["fp17"]', "fp17"),
        (STREAM + "bodies = 0", "bodies"),
        ("[[", "mine.toml"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(str(tmp_path / "mine.toml"))


def test_only_languages_that_fit_a_route_are_generated(toolbox):
    assert keys(toolbox, "spirv-opt") == ["spirv-kernel spirv-opt", "spirv-vulkan spirv-opt"]
    assert keys(toolbox, "spirv-opt", env="vulkan1.1") == ["spirv-vulkan spirv-opt"]
    assert keys(toolbox, "spirv-opt,llvm-spirv", "clang") == ["spirv-kernel spirv-opt,llvm-spirv", "opencl-c clang"]


def test_a_driver_gets_only_what_it_claims(toolbox):
    source, module = plan(toolbox, load_settings("quick"), ["pocl@7.1"], None)
    assert "fp16" in source.profile.without and "fp64" not in source.profile.without
    assert source.profile.c_versions == ((1, 2), (3, 0))
    assert (max(module.profile.spirv_versions), module.profile.address_bits) == ((1, 4), (64,))


def test_an_own_build_leaves_the_routes_through_it():
    with Toolbox({"spirv-opt@mine": find("spirv-opt").path}) as toolbox:
        assert [key.split()[1] for key in keys(toolbox)] == ["spirv-opt@mine"] * 2 + ["clang,llvm-spirv,spirv-opt@mine"]
    with Toolbox({"llc": find("llc").path}) as toolbox:
        assert keys(toolbox) == ["opencl-c clang,llc"]


@pytest.mark.skipif(not is_present("oclgrind"), reason="Oclgrind is not installed")
def test_a_driver_without_atomics_of_device_scope_gets_no_litmus_tests(toolbox):
    planned = {stream.key for stream in plan(toolbox, load_settings("memory-model"), (), None)}
    assert "litmus pocl" in planned and "litmus oclgrind" not in planned

import os
import signal
import subprocess
import sys

import pytest

from spvfuzz.errors import InputError, SetupError
from spvfuzz.toolchain import cache, find, store
from spvfuzz.toolchain.catalog import PACKAGES, has_prefix

TOOLS = PACKAGES["spirv-tools"]
INSTALL = [sys.executable, "-m", "spvfuzz.toolchain.conda", "install", "spirv-tools", "2024.3"]


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """No release is installed, but packages that were downloaded before are not fetched again."""
    store.ensure(TOOLS, "2024.3")
    for folder in ("packages", "index"):
        (tmp_path / folder).symlink_to(cache.root() / folder)
    monkeypatch.setenv("SPVFUZZ_CACHE", str(tmp_path))
    return tmp_path


@pytest.fixture
def offline(empty_cache, monkeypatch):
    monkeypatch.setenv("SPVFUZZ_OFFLINE", "1")
    monkeypatch.setenv("PATH", str(empty_cache))
    return empty_cache


def plant(folder, name, version):
    (folder / name).write_text(f"#!/bin/sh\necho 'Debian clang version {version}'\n")
    (folder / name).chmod(0o755)


def test_a_prefix_is_made_of_whole_components():
    assert has_prefix("2025.1", "2025") and has_prefix("19.1.7", "19.1.7")
    assert not has_prefix("2025.10", "2025.1") and not has_prefix("19.1.7", "1")


def test_an_installed_release_needs_neither_network_nor_rattler():
    find.find("spirv-opt")
    code = (
        "import sys; from spvfuzz.toolchain.find import find; print(find('spirv-opt').origin, 'rattler' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | {"SPVFUZZ_OFFLINE": "1"}, capture_output=True)
    assert done.stdout.split() == [b"store", b"False"]


def test_an_old_release_does_not_change_the_bare_name(empty_cache):
    assert find.find("spirv-opt", "2024").version == "2024.3"
    newest = find.find("spirv-opt").version
    assert newest > "2025"
    assert find.find("spirv-val").version == newest


def test_an_interrupted_install_is_not_used_and_two_at_once_finish_it(empty_cache):
    first = subprocess.Popen(INSTALL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert b"Fetching spirv-tools 2024.3" in first.stderr.readline()
    first.send_signal(signal.SIGKILL)
    first.communicate()
    half = cache.prefix(TOOLS, "2024.3") / "bin"
    half.mkdir(parents=True, exist_ok=True)
    (half / "spirv-opt").unlink(missing_ok=True)
    (half / "spirv-opt").write_text("half a file")
    (half.parent / cache.MARKER).unlink(missing_ok=True)
    assert cache.installed(TOOLS) == []

    racers = [subprocess.Popen(INSTALL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    outputs = [racer.communicate() for racer in racers]
    assert [out for out, _ in outputs] == [b'{"version": "2024.3"}\n'] * 2
    assert sum(b"Fetching" in err for _, err in outputs) == 1
    assert b"2024.3" in subprocess.check_output(
        [find.find("spirv-opt", "2024.3").path, "--version"], stderr=subprocess.STDOUT
    )


def test_a_release_that_does_not_exist_lists_those_that_do():
    with pytest.raises(SetupError, match=r"no spirv-tools 1999; it has .*2024\.3"):
        find.find("spirv-opt", "1999")


def test_a_version_cannot_be_a_path():
    with pytest.raises(InputError, match="not a version"):
        find.find("spirv-opt", "../x")


def test_offline_the_versioned_names_on_path_serve(offline):
    plant(offline, "clang-15", "15.0.6")
    plant(offline, "clang-16", "16.0.6")
    assert find.find("clang").path.name == "clang-16"
    assert find.find("clang", "15").version == "15.0.6"
    assert find.find("clang", "system").origin == "system"
    with pytest.raises(SetupError, match="clang@19 is not installed and not on the system"):
        find.find("clang", "19")


def test_offline_the_icd_list_serves(offline, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(offline))
    with pytest.raises(SetupError, match="pocl-opencl-icd"):
        find.find("pocl")
    (offline / "pocl.icd").write_bytes(b"libpocl.so.2.10.0\r\n")
    assert str(find.find("pocl").path) == "libpocl.so.2.10.0"


def test_intel_is_not_fetched_until_its_licence_is_accepted(empty_cache, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(empty_cache))
    with pytest.raises(SetupError, match=r"licence.*toolchain install intel"):
        find.find("intel")
    assert not (empty_cache / "tools").exists()

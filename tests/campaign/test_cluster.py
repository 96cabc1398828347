"""Campaigns on a real Dask scheduler and workers, on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest
from support import script

from spvfuzz.campaign.store import reading
from spvfuzz.toolchain.find import find

pytest.importorskip("distributed")

CAMPAIGN = """
mutants = 0.2
tools.mine.command = "mine {input} {output}"
streams = [
    { language = "spirv-kernel", routes = ["mine"], bodies = 1 },
    { language = "spirv-vulkan", routes = ["mine"], bodies = 1 },
]
"""
TOOL = """[ -f "$1" ] || exit 0
[ "$(wc -c < "$1")" -gt 1000 ] && cksum < "$1" >> "$SEEN"
for op in OpBitwiseXor OpFMul; do
    DISASSEMBLER "$1" | grep -q $op && echo "Assertion \\`no $op' failed." && kill -ABRT $$
done
exec cp "$1" "$2"
"""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError


class Bench:
    def __init__(self, folder, stack, tls):
        self.folder, self._stack, self.tls = folder, stack, tls
        (folder / "bin").mkdir()
        script(folder / "bin", "mine", TOOL.replace("DISASSEMBLER", f"'{find('spirv-dis').path}'"))
        (folder / "mine.toml").write_text(CAMPAIGN)

    def start(self, name, *words, tool=True, **pipes):
        (self.folder / name).touch()
        path = f"{self.folder / 'bin'}:" * tool + os.environ["PATH"]
        env = os.environ | {"SEEN": str(self.folder / name), "PATH": path, "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        pipes = pipes or {"stderr": subprocess.DEVNULL}
        process = self._stack.enter_context(
            subprocess.Popen([sys.executable, "-m", *words], cwd=self.folder, env=env, text=True, **pipes)
        )
        self._stack.callback(process.kill)
        return process

    def scheduler(self):
        words = "--port", "0", "--scheduler-file", "scheduler.json", "--protocol", "tls" if self.tls else "tcp"
        self.start("scheduler", "dask", "scheduler", *LOOPBACK, *words, *self.tls)
        file = self.folder / "scheduler.json"
        until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def worker(self, name, **more):
        words = "--no-nanny", "--nthreads", "2", "--protocol", "tls" if self.tls else "tcp"
        return self.start(name, "dask", "worker", self.address, *LOOPBACK, *words, *self.tls, **more)

    def fuzz(self, out, *words, **more):
        words = "spvfuzz", "fuzz", "mine.toml", "--seed=3", "--json", f"--out={out}", *words
        return self.start(f"{out}.seen", *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **more)

    def seen(self, *names):
        return {line for name in names for line in (self.folder / name).read_text().splitlines()}


def outcome(campaign):
    printed, said = campaign.communicate()
    assert printed and "Traceback" not in said, said
    summary = json.loads(printed)
    findings = [(one["id"], one["signature"], one["count"], one["size"]) for one in summary["findings"]]
    return summary["cases"], summary["mutants"], summary["errors"], findings


def test_a_cluster_that_loses_a_worker_checks_the_cases_of_a_local_run_with_its_findings(tmp_path):
    with ExitStack() as stack:
        bench = Bench(tmp_path, stack, [])
        bench.scheduler()
        doomed = bench.worker("first")
        campaign = bench.fuzz("remote", "--cases=60", f"--scheduler={bench.address}", tool=False)
        until(lambda: bench.seen("first"))
        family = psutil.Process(doomed.pid).children(recursive=True)
        listening = [one for one in psutil.Process(campaign.pid).net_connections() if one.status == psutil.CONN_LISTEN]
        doomed.send_signal(signal.SIGSTOP)  # so that it holds its tasks until the other has joined
        bench.worker("second")
        until(lambda: bench.seen("second"))
        doomed.kill()
        remote = outcome(campaign)
        local = outcome(bench.fuzz("local", "--cases=60", "-j1"))
        assert remote == local and local[1] > 0 and len(local[3]) == 2 and not listening
        assert bench.seen("first", "second") == bench.seen("local.seen")
        assert "a task was lost" in (tmp_path / "remote" / "campaign.log").read_text()
        assert all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in family)
        with reading(tmp_path / "remote") as store:
            assert [tool["path"] for tool in store.runs()[0]["tools"].values()] == [str(tmp_path / "bin" / "mine")]


def test_over_tls_a_worker_that_lacks_the_tool_says_so(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("there is no openssl")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    with ExitStack() as stack:
        bench = Bench(tmp_path, stack, ["--tls-ca-file=cert.pem", "--tls-cert=cert.pem", "--tls-key=key.pem"])
        bench.scheduler()
        bench.worker("bare", tool=False)
        for words, message in (([], "out of reach"), (bench.tls, "there is no program 'mine'")):
            campaign = bench.fuzz("out", "--cases=1", f"--scheduler={bench.address}", *words)
            said = campaign.communicate()[1]
            assert campaign.returncode == 2 and message in said.splitlines()[-1] and "Traceback" not in said, said


def test_a_scheduler_that_is_not_there_is_one_line(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.3s")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cli("fuzz", "--scheduler", f"127.0.0.1:{closed.getsockname()[1]}")
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1 and not (tmp_path / "spvfuzz-out").exists()

"""Measures what a batch costs the coordinator and Dask's scheduler, and so how many cores they can feed.

Some cases are really checked first. A real scheduler and worker on loopback then stand for many cores, by answering
each batch at once with copies of those reports.

    python benchmarks/coordinator.py --route spirv-opt
"""

import argparse
import json
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from random import Random
from unittest.mock import patch

import psutil

from spvfuzz.campaign import cluster, pool, relay
from spvfuzz.campaign.launch import Request, fuzz
from spvfuzz.campaign.statistics import Counts
from spvfuzz.campaign.tasks import Batch, Checked, Finished, Refuted, Spent

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def recorded(request: Request) -> list[object]:
    """The offer and the reports of a local campaign's batches."""
    kept, reports = [], pool.Pool.reports

    def tap(self: pool.Pool, timeout: float) -> Iterator[tuple[object, object]]:
        for task, report in reports(self, timeout):
            kept.extend([report] * (task is None or isinstance(task, Batch)))
            yield task, report

    with patch.object(pool.Pool, "reports", tap):
        fuzz(request)
    return kept


def answering_from(path: Path, seconds: float):
    """In place of `relay.call`. `seconds` is what a test body cost."""

    def call(wanted: str, setup: bytes, parcel: bytes | None) -> bytes:
        if not hasattr(relay, "canned"):
            relay.canned = pickle.loads(path.read_bytes())
        offer, checked, counts = relay.canned
        if parcel is None:
            return pickle.dumps(offer)
        task = pickle.loads(parcel).task
        if not isinstance(task, Batch):
            return pickle.dumps([Refuted("canned"), Spent(3, 0, 3), Finished()])
        # Each is unpickled anew, so that the copies share no more than real reports would.
        reports = [replace(pickle.loads(Random(one.seed).choice(checked)), origin=one) for one in task.origins]
        cpu = seconds * sum(origin.bodies for origin in task.origins)
        return pickle.dumps([*reports, counts, Spent(cpu, 0, cpu), Finished()])

    return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--route", default="spirv-opt", help="the cheapest asks most of the coordinator")
    parser.add_argument("--cores", type=int, default=1000)
    parser.add_argument("--batches", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        request = Request(out=folder / "real", cases=400, seed=1, jobs=1, reduce=False, routes=[options.route])
        offer, *reports = recorded(request)
        checked = [report for report in reports if isinstance(report, Checked)]
        cpu = sum(report.own + report.tools for report in reports if isinstance(report, Spent))
        counts = Counts()
        for report in reports:
            if isinstance(report, Counts):
                counts.add(report)
        (folder / "canned").write_bytes(pickle.dumps((offer, [pickle.dumps(report) for report in checked], counts)))
        call = answering_from(folder / "canned", cpu / sum(report.origin.bodies for report in checked))

        def start(*words: str) -> psutil.Popen:
            process = psutil.Popen([sys.executable, "-m", "dask", *words, *LOOPBACK], stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = folder / "scheduler.json"
        scheduler = start("scheduler", "--port=0", f"--scheduler-file={file}")
        while not (file.exists() and file.read_text().endswith("}")):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        start("worker", address, "--no-nanny", "--nthreads=1", f"--local-directory={folder}")
        marks, fed, receive = [], [], cluster.Cluster._receive

        def timed(self: cluster.Cluster, timeout: float) -> Iterator[pool.Event]:
            """The first batches are small, and not counted."""
            for site, task, report in receive(self, timeout):
                if isinstance(report, Spent) and isinstance(task, Batch):
                    fed.append((report.own, len(task.origins)))
                    if len(fed) in (2 * options.cores, 2 * options.cores + options.batches):
                        marks.append((time.process_time(), sum(scheduler.cpu_times()[:2])))
                    if len(marks) == 2:
                        raise SystemExit
                yield site, task, report

        stack.enter_context(patch.object(relay, "call", call))
        stack.enter_context(patch.object(cluster.Cluster, "_receive", timed))
        stack.enter_context(patch.object(cluster, "Site", lambda name, _, *more: pool.Site(name, options.cores, *more)))
        try:
            fuzz(replace(request, out=folder / "canned-out", cases=None, time="1h", reduce=True, scheduler=address))
        except SystemExit:
            work, cases = (sum(column) / options.batches for column in zip(*fed[2 * options.cores :], strict=True))
            print(f"a batch: {cases:.0f} programs, {work:.1f} CPU s on a worker")
            for who, before, after in zip(("coordinator", "scheduler"), *marks, strict=True):
                cost = (after - before) / options.batches
                print(f"{who}: {cost * 1000:.2f} ms a batch, enough for {work / cost:,.0f} cores")


if __name__ == "__main__":
    main()

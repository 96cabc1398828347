"""Times `findings`, `show` and `report` on a large campaign, or takes a picture of a report.

    python benchmarks/report.py time DIR            # DIR's findings, repeated to 10,000 in a scratch folder
    python benchmarks/report.py picture DIR OUT.png [--open ID] [--dark] [--height PIXELS]

Both need Chromium on PATH, and the `dev` extra.
"""

import argparse
import itertools
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from playwright.sync_api import Page, sync_playwright

from spvfuzz.campaign import store
from spvfuzz.campaign.baseline import Baseline
from spvfuzz.report import overview, page

FINDINGS, CASES, SECONDS = 10_000, 1_000_000, 8 * 3600


@contextmanager
def _tab(**options: Any) -> Iterator[Page]:
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(**options)


def _enlarge(source: Path, target: Path) -> str:
    """Gives the id of the last finding."""
    with store.reading(source) as real, store.writing(target) as large:
        for key, value in real.query("SELECT key, value FROM state WHERE key NOT GLOB 'baseline*'"):
            large.query("INSERT INTO state VALUES (?, ?)", key, value)
        large.put("totals", real.get("totals", {}) | {"cases": CASES, "seconds": SECONDS})
        for number, one in zip(range(FINDINGS), itertools.cycle(real.findings())):
            id = f"{number * 0x9E3779B1 % 2**32:08x}"
            filed = replace(one.filed, id=id, signature=f"{one.filed.signature} {number}")
            large.query("INSERT INTO findings VALUES (?, ?, ?)", id, one.count, msgspec.json.encode(filed).decode())
            large.put(f"seen {id}", SECONDS * (number / FINDINGS) ** 2)
            (target / "findings" / id).mkdir(parents=True)
            shutil.copy(one.folder / filed.case_name, target / "findings" / id)
        large.commit()
    return id


def _time(*words: object) -> None:
    """The best of three."""
    runs = []
    for _ in range(3):
        start, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run([sys.executable, "-m", "spvfuzz", *map(str, words)], stdout=subprocess.DEVNULL)
        assert done.returncode in (0, 1)
        runs.append((sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, time.monotonic() - start))
    label = " ".join(word.name if isinstance(word, Path) else str(word) for word in words)
    print(f"{label:44} {min(runs)[0]:.2f} s of CPU, {min(wall for _, wall in runs):.2f} s", flush=True)


def measure(source: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        large = Path(scratch) / "large"
        id = _enlarge(source, large)
        _time("findings", large)
        _time("findings", large, "--json")
        _time("show", large, id)
        _time("report", large)
        _time("findings", large, "--baseline", large)
        with store.writing(large) as folder:
            Baseline.of([large]).keep_in(folder)
        print("with that baseline kept in the folder:")
        _time("findings", large)
        with _tab() as tab:
            start = time.monotonic()
            tab.goto((large / "report.html").as_uri())
            tab.get_by_text(f"{FINDINGS:,} of {FINDINGS:,}").wait_for()
            opened = time.monotonic()
            tab.get_by_label("Search findings").fill(id)
            tab.get_by_text(f"1 of {FINDINGS:,}").wait_for()
            megabytes = (large / "report.html").stat().st_size / 1e6
            print(
                f"{megabytes:.0f} MB open in {opened - start:.2f} s; a search takes {time.monotonic() - opened:.2f} s"
            )


def picture(options: argparse.Namespace) -> None:
    window = {"width": 1200, "height": options.height}
    with _tab(viewport=window, color_scheme="dark" if options.dark else "light") as tab:
        tab.set_content(page.as_html(overview.read(options.folder)).decode())
        if options.open:
            tab.locator(f'[id^="f-{options.open}"] > summary').click()
        tab.mouse.move(0, 0)
        tab.evaluate("scrollTo(0, 0)")
        tab.screenshot(path=options.out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["time", "picture"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", nargs="?", default="report.png")
    parser.add_argument("--open", metavar="ID", help="the finding to unfold")
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--height", type=int, default=1000)
    given = parser.parse_args()
    measure(given.folder) if given.what == "time" else picture(given)

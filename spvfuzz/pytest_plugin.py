"""Collects folders of case files as pytest tests. It loads the rest of spvfuzz only when one of them runs."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from spvfuzz.errors import SpvfuzzError

if TYPE_CHECKING:
    from spvfuzz.cases.case import Case
    from spvfuzz.judge.check import Judge, Result
    from spvfuzz.replay.rerun import Replayed

_JUDGE = pytest.StashKey["Judge"]()


class KnownFault(AssertionError):
    """The case fails as it is known to. Any other failure is no expected one."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("spvfuzz_cases", "folders whose case files are tests", type="paths")
    parser.addini("spvfuzz_xfail", "patterns for the names of case files with known faults", type="args")
    group = parser.getgroup("spvfuzz")
    group.addoption("--spvfuzz", action="store_true", help="collect every case file, wherever it is")
    group.addoption("--spvfuzz-route", action="append", default=[], metavar="A,B,C", help="as replay's --route")
    group.addoption("--spvfuzz-tool", action="append", default=[], metavar="NAME=PATH", help="as replay's --tool")
    group.addoption("--spvfuzz-latest", action="store_true", help="as replay's --latest")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    folders = parent.config.getini("spvfuzz_cases")
    if not parent.config.getoption("spvfuzz") and not any(
        file_path.resolve().is_relative_to(each.resolve()) for each in folders
    ):
        return None
    from spvfuzz.replay.saved import is_case

    return CaseFile.from_parent(parent, path=file_path) if is_case(file_path) else None


def _judge(config: pytest.Config) -> "Judge":
    from spvfuzz.judge.check import Judge
    from spvfuzz.tools.toolbox import Toolbox, parse_overrides

    if _JUDGE not in config.stash:
        config.stash[_JUDGE] = judge = Judge(Toolbox(parse_overrides(config.getoption("spvfuzz_tool"))))
        config.add_cleanup(judge.toolbox.close)
    return config.stash[_JUDGE]


def _replayed(config: pytest.Config, case: "Case") -> "Replayed":
    from spvfuzz.judge.files import Request
    from spvfuzz.replay.rerun import replay_case
    from spvfuzz.replay.saved import Saved

    request = Request(routes=config.getoption("spvfuzz_route"))
    replayed = replay_case(_judge(config), Saved(Path(case.file)), case, request, config.getoption("spvfuzz_latest"))
    if replayed.status == "skipped":
        pytest.skip(replayed.note)
    return replayed


@pytest.fixture(scope="session")
def spvfuzz_check(pytestconfig: pytest.Config) -> Callable[["Case"], "Result"]:
    """Checks a case on its route, or as the --spvfuzz options say. It fails unless the case is shown to pass."""
    from spvfuzz.report.replays import explanation

    def check(case: "Case") -> "Result":
        __tracebackhide__ = True
        replayed = _replayed(pytestconfig, case)
        if replayed.status not in ("fixed", "passes"):
            raise AssertionError(explanation(replayed))
        assert replayed.result
        return replayed.result

    return check


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield CaseItem.from_parent(self, name="case")


class CaseItem(pytest.Item):
    def runtest(self) -> None:
        from spvfuzz.cases.files import load
        from spvfuzz.replay.rerun import FAILED
        from spvfuzz.report.replays import explanation

        case = load(self.path)
        replayed = _replayed(self.config, case)
        if replayed.status == "unjudged":
            pytest.skip(replayed.note)
        listed = any(fnmatch(self.path.name, pattern) for pattern in self.config.getini("spvfuzz_xfail"))
        if case.shows or listed:
            remedy = "delete its `finding:` line" if case.shows else "take it out of spvfuzz_xfail"
            reason = f"{case.shows or 'a known fault'}; once that is fixed, {remedy}"
            self.add_marker(pytest.mark.xfail(reason=reason, raises=KnownFault, strict=True))
        if replayed.status in FAILED:
            raise (AssertionError if replayed.status == "changed" else KnownFault)(explanation(replayed))
        if replayed.result and replayed.result.reference.header == "mismatch":
            raise AssertionError("the header expects other values than the reference gives")

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, AssertionError | SpvfuzzError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name

import pytest

from spvfuzz.reduce.passes import PASSES
from spvfuzz.reduce.problem import Effort, pose
from spvfuzz.reduce.weights import weigh


@pytest.fixture(autouse=True)
def no_pass_gives_up(caplog):
    yield
    assert not [record.getMessage() for record in caplog.get_records("call") if "gave up" in record.getMessage()]


@pytest.fixture
def one_pass():
    """The case after one turn of one pass."""

    def run(language, name, case, test):
        with pose(case, test, weigh, Effort()) as problem:
            assert problem.confirm(1)
            PASSES[language][name](problem)
            return problem.best

    return run

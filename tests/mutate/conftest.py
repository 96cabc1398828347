import pytest

from spvfuzz.judge.mutants import Breeder
from spvfuzz.shipped import shipped


@pytest.fixture(scope="session")
def breeder(judge):
    return Breeder(judge)


@pytest.fixture(scope="session")
def seeds():
    return shipped("corpora") / "seeds"

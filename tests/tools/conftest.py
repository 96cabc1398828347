import pytest

from spvfuzz.tools.toolbox import Toolbox


@pytest.fixture(scope="module")
def tools():
    with Toolbox() as toolbox:
        yield toolbox

import numpy as np
import pytest

from spvfuzz.cases.case import Expected
from spvfuzz.reference.compare import rules_out
from spvfuzz.tools.scripts import launcher


@pytest.mark.parametrize("wanted", [4.0, -4.0, 3.9999998, 0.0])
@pytest.mark.parametrize("towards", [-np.inf, np.inf])
@pytest.mark.parametrize("steps", [8, 9])
def test_the_host_script_counts_ulps_as_the_judge_does(wanted, towards, steps):
    got = np.array([wanted], np.float32)
    header = Expected("float", got.tobytes(), ulps=8)
    for _ in range(steps):
        got = np.nextafter(got, np.float32(towards))
    differs = bool(launcher.differences(got, {"values": str(wanted), "ulps": 8, "tolerance": 0}))
    assert differs == rules_out(header, got.tobytes()) == (steps > 8)

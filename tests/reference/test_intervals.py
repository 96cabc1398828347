import numpy as np
import pytest

from spvfuzz.reference.intervals import bound
from spvfuzz.reference.value import Value


@pytest.mark.parametrize("sites", [(1, 9), (9, 1)])
def test_a_second_bound_keeps_the_wider_radius_wherever_the_first_came_from(sites):
    everywhere = np.ones((1, 1), bool)
    first = bound(Value(np.ones((1, 1), np.float32)), everywhere, 3, sites[0])
    assert bound(first, everywhere, 0, sites[1]).bits.tolist() == [[3]]

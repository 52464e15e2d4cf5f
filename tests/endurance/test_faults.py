"""The quick trials. `python -m benchmarks faults` runs every fault at every moment."""

import pytest

from tests.endurance.shop import Moment
from tests.endurance.trial import try_fault


@pytest.mark.parametrize(
    ("fault", "moment", "status", "received", "log", "rerun"),
    [
        ("relay killed", Moment.BEFORE, "failed", 0, "intact", "succeeded"),
        ("gate killed", Moment.DURING, "uncertain", 1, "intact", "uncertain"),
        ("engine cut off", Moment.AFTER, "failed", 1, "intact", "failed"),
        ("files can't grow", Moment.DURING, "failed", 1, "unsealed", "uncertain"),
    ],
)
def test_a_run_ends_truly_and_orders_once(sandbox_image, fault, moment, status, received, log, rerun):
    found = try_fault(fault, moment)
    assert not found.problems
    assert (found.status, found.received, found.log, found.rerun) == (status, received, log, rerun)

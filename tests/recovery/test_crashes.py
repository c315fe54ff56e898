"""After a kill at any write, `deploy` converges with no duplicate and `destroy` leaves nothing."""

import os
import random
import sys

import pytest

from recovery.crashes import SAVE, Point, Scenario

# For each scenario. 1000 kills the process on both sides of every write.
KILLS = int(os.environ.get("CORELIFT_TEST_KILLS", "2"))
SEED = int(os.environ.get("CORELIFT_TEST_SEED", "1"))


@pytest.fixture(scope="module", params=["deploy", "update", "replace", "destroy"])
def scenario(request, tmp_path_factory):
    return Scenario(tmp_path_factory.mktemp(request.param), request.param)


@pytest.fixture
def recover(scenario, request, capsys):
    """Tries both ways out of each crash, and reports at once each that fails."""

    def say(line):
        # The stdout of a parallel worker is dropped.
        print(f"\n{line}", file=sys.stderr)

    def recover(crashes):
        count = failures = 0
        with capsys.disabled():
            for name, remains in crashes:
                count += 1
                try:
                    scenario.check_both_ways_out(remains)
                except AssertionError as failure:
                    failures += 1
                    say(f"No recovery from a crash {name}: {failure}")
            say(f"{request.node.name}: {count} crashes, {count - failures} recovered both ways")
        assert count and not failures

    return recover


def test_a_sample_of_kills(scenario, recover):
    def kills(points):
        for point in random.Random(SEED).sample(points, min(KILLS, len(points))):
            if remains := scenario.kill_at(point):
                yield f"{point.side} {point.write} number {point.nth}", remains
            else:
                # Steps that save at the same moment share a write, so only the number of saves varies.
                assert point.write == SAVE, f"the run never reached {point}"

    recover(kills(scenario.points()))


@pytest.mark.parametrize("scenario", ["replace"], indirect=True)
def test_a_kill_with_two_runtimes_in_the_state(scenario):
    remains = scenario.kill_at(Point("before", "bedrock-agentcore-control:DeleteAgentRuntime", 1))
    with scenario.cloud:
        runtimes = [id for id, it in scenario.stack.resources().items() if it["kind"] == "runtime"]
    assert runtimes == ["agent.runtime", "agent.runtime.old-1"]
    scenario.check_both_ways_out(remains)


@pytest.mark.slow
def test_a_crash_at_every_write(scenario, recover):
    recover(scenario.remains_at_every_write().items())

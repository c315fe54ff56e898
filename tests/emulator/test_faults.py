"""Each fault that the emulator injects, as a second client meets it."""

import time

import pytest
from botocore.exceptions import ClientError, ConnectionClosedError

from support.emulator import ACCOUNT, eventually, refusal

AGENTCORE = "bedrock-agentcore-control"


def put(emulator, name="/a", value="1"):
    emulator.client("ssm").put_parameter(Name=name, Value=value, Type="String", Overwrite=True)


def parameters(emulator):
    return [it["Name"] for it in emulator.client("ssm").describe_parameters()["Parameters"]]


def new_memory(emulator):
    """Gives a function that reads its status."""
    control = emulator.client(AGENTCORE)
    memory = control.create_memory(name="recall", eventExpiryDuration=30)["memory"]
    return lambda: control.get_memory(memoryId=memory["id"])["memory"]["status"]


@pytest.mark.parametrize(
    ("fault", "from_ssm", "from_iam"),
    [
        ("throttle", ("ThrottlingException", 400), ("Throttling", 400)),
        ("server_error", ("InternalFailure", 500), ("InternalFailure", 500)),
        ("quota", ("ParameterLimitExceeded", 400), ("LimitExceeded", 409)),
        ("expired_credentials", ("ExpiredTokenException", 400), ("ExpiredToken", 403)),
        ("access_denied", ("AccessDeniedException", 400), ("AccessDenied", 403)),
    ],
)
def test_an_error_is_the_services_own_and_changes_nothing(emulator, fault, from_ssm, from_iam):
    emulator.faults({"fault": fault, "writes": True})
    refusals = [refusal(lambda: put(emulator)), refusal(lambda: emulator.role("worker", ACCOUNT))]
    assert [(refused.code, refused.status) for refused in refusals] == [from_ssm, from_iam]
    assert parameters(emulator) == []
    assert [request["faults"] for request in emulator.writes()] == [[fault], [fault]]


@pytest.mark.parametrize(("fault", "made"), [("drop_connection", []), ("lose_reply", ["/a"])])
def test_a_cut_connection_comes_before_or_after_the_write(emulator, fault, made):
    emulator.faults({"fault": fault, "operation": "PutParameter"})
    with pytest.raises(ConnectionClosedError):
        put(emulator)
    assert parameters(emulator) == made
    assert emulator.writes()[0]["status"] is None


def test_credentials_can_expire_midway(emulator):
    emulator.faults({"fault": "expired_credentials", "after": 2, "times": 1})
    put(emulator, "/a")
    put(emulator, "/b")
    assert refusal(lambda: put(emulator, "/c")).code == "ExpiredTokenException"
    assert parameters(emulator) == ["/a", "/b"]


def test_a_stale_read_misses_the_last_write_for_a_moment(emulator):
    emulator.faults({"fault": "stale_read"})
    names = ["/0"]
    put(emulator, names[0])

    def misses_only_the_last():
        """On a busy machine the moment can pass before the read."""
        names.append(f"/{len(names)}")
        put(emulator, names[-1])
        return parameters(emulator) == names[:-1]

    eventually(misses_only_the_last)
    eventually(lambda: parameters(emulator) == names)


def test_short_pages_hold_one_item_and_lose_none(emulator):
    for name in ["/a", "/b", "/c"]:
        put(emulator, name)
    emulator.faults({"fault": "short_page"})
    assert parameters(emulator) == ["/a"]
    assert emulator.leftovers() == ["parameter: /a", "parameter: /b", "parameter: /c"]


def test_a_late_role_shows_in_iam_before_other_services_know_it(emulator):
    emulator.faults({"fault": "late_role", "seconds": 3600})
    role = emulator.role("worker", ACCOUNT)
    assert emulator.client("iam").get_role(RoleName="worker")["Role"]["Arn"] == role
    assert refusal(lambda: emulator.assume(role)).code == "AccessDenied"
    emulator.faults({"fault": "late_role", "seconds": 0.2})
    sooner = emulator.role("sooner", ACCOUNT)
    eventually(lambda: emulator.assume(sooner))


def test_a_resource_can_end_in_a_failed_state(emulator):
    emulator.faults({"fault": "fail_resource", "operation": "CreateMemory"})
    status = new_memory(emulator)
    emulator.faults()
    assert status() == "FAILED"


def test_a_resource_is_never_ready_until_the_faults_change(emulator):
    emulator.faults({"fault": "never_ready", "operation": "CreateMemory"})
    status = new_memory(emulator)
    assert status() == "CREATING"
    emulator.faults()
    assert status() == "ACTIVE"


def test_latency_delays_the_reply(emulator):
    emulator.faults({"fault": "latency", "seconds": 0.3})
    emulator.client("ssm")
    started = time.monotonic()
    put(emulator)
    assert time.monotonic() - started >= 0.3


def test_a_seed_strikes_the_same_calls_whatever_else_is_called(emulator):
    def strikes(seed, between=lambda: None):
        emulator.faults({"fault": "throttle", "operation": "Put*", "probability": 0.5}, seed=seed)
        struck = []
        for number in range(40):
            between()
            try:
                put(emulator)
            except ClientError:
                struck.append(number)
        return struck

    first = strikes(1)
    assert 10 < len(first) < 30
    assert strikes(1, between=lambda: parameters(emulator)) == first
    assert strikes(2) != first


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"fault": "fire"}, "unknown variant `fire`"),
        ({"fault": "throttle", "chance": 1}, "unknown field `chance`"),
        ({"fault": "throttle", "service": "s4"}, "service must be one of"),
        ({"fault": "throttle", "service": "iam", "operation": "CreateRol"}, "no operation"),
        ({"fault": "stale_read", "service": "s3"}, "no operation"),
        ({"fault": "throttle", "probability": 50}, "from 0 to 1"),
        ({"fault": "latency"}, "need seconds"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(emulator, rule, words):
    reply = emulator.http.put("/_emulator/faults", json={"rules": [rule]})
    assert reply.is_client_error
    assert words in reply.text

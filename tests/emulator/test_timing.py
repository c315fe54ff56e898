"""`--timing aws`: its waits, its rate quotas, and the tables that document them."""

import re
import time
from pathlib import Path

from support.emulator import ACCOUNT, Emulator, eventually, refusal

AGENTCORE = "bedrock-agentcore-control"


def documented(heading):
    page = (Path(__file__).parents[2] / "docs/emulator.md").read_text("utf-8")
    section = page.split(f"# {heading}\n")[1].split("\n#")[0]
    rows = re.findall(r"^\| (`.*) \|$", section, re.MULTILINE)
    return [[cell.strip("` ") for cell in row.split("|")] for row in rows]


def test_the_docs_give_each_wait_and_quota_with_a_source_or_as_an_estimate(emulator):
    timing = emulator.http.get("/_emulator/timing").json()
    waits, quotas = documented("Waits"), documented("Rate quotas")
    assert {row[0]: float(row[1]) for row in waits} == {it["name"]: it["seconds"] for it in timing["waits"]}
    assert [row[:3] for row in quotas] == [
        [it["service"], it["operation"], f"{it['calls']} in {it['seconds']} s"] for it in timing["quotas"]
    ]
    for *_, basis in waits + quotas:
        assert re.search(r"Estimate|API model|\]\[|\]\(https://", basis), basis


def test_instant_timing_has_no_quota(emulator):
    for number in range(10):
        emulator.client("apigateway").create_rest_api(name=f"api-{number}")
    assert len(emulator.client("apigateway").get_rest_apis()["items"]) == 10


def test_a_wait_lasts_its_scaled_time():
    with Emulator(timing="aws", time_scale=0.005) as emulator:
        control = emulator.client(AGENTCORE)
        started = time.time()
        memory = control.create_memory(name="recall", eventExpiryDuration=30)["memory"]
        assert memory["status"] == "CREATING"
        eventually(lambda: control.get_memory(memoryId=memory["id"])["memory"]["status"] == "ACTIVE")
        assert time.time() - started >= 161 * 0.005 - 0.001


def test_a_wait_goes_on_across_a_restart(tmp_path):
    emulator = Emulator(timing="aws", data_dir=tmp_path)
    with emulator:
        emulator.client(AGENTCORE).create_memory(name="recall", eventExpiryDuration=30)
    with emulator:
        assert emulator.client(AGENTCORE).list_memories()["memories"][0]["status"] == "CREATING"


def test_new_roles_and_deleted_secrets_lag():
    with Emulator(timing="aws", time_scale=100) as emulator:
        role = emulator.role("worker", ACCOUNT)
        assert refusal(lambda: emulator.assume(role)).code == "AccessDenied"
        secrets = emulator.client("secretsmanager")
        secrets.create_secret(Name="key")
        secrets.delete_secret(SecretId="key", ForceDeleteWithoutRecovery=True)
        assert "scheduled for deletion" in refusal(secrets.create_secret, Name="key").message


def test_a_quota_allows_its_burst_in_each_account_and_region():
    with Emulator(timing="aws", time_scale=1000) as emulator:
        for place in [{}, {"region": "eu-west-1"}, {"account": "111122223333"}]:
            put = emulator.client("ssm", **place).put_parameter
            for name in "abc":
                put(Name=name, Value="1", Type="String")
            assert refusal(put, Name="d", Value="1", Type="String").code == "ThrottlingException"


def test_a_quota_refills():
    with Emulator(timing="aws", time_scale=0.5) as emulator:
        create = emulator.client("apigateway").create_rest_api
        # On a busy machine it can refill between two calls.
        refused = refusal(lambda: [create(name="first") for _ in range(20)])
        assert (refused.code, refused.status) == ("TooManyRequestsException", 429)
        eventually(lambda: create(name="second"))

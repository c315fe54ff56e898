"""What cannot be read or saved is said, and blocks no more than it must."""

import json

from aws.stack import failure


def test_one_unreadable_resource_blocks_only_a_deploy(deployed):
    deployed.emulator.faults({"fault": "access_denied", "operation": "GetAuthorizers"})
    deployed.configure(log_retention_days=60)
    plan = json.loads(deployed.run("plan", "--json").stdout)
    assert "bridge.logs" in {change["id"] for change in plan["changes"]}
    assert [warning for warning in plan["warnings"] if "`bridge.api`" in warning]

    status = json.loads(deployed.run("status", "--json").stdout)
    unwell = {it["id"]: it["health"] for it in status["resources"] if it["health"] != "ready"}
    assert (status["healthy"], unwell) == (False, {"bridge.api": "unreadable"})

    mark = deployed.emulator.mark()
    assert "apigateway:GetAuthorizers" in failure(deployed.deploy(check=False))
    assert deployed.emulator.writes(mark) == []
    deployed.configure(log_retention_days=None)
    assert deployed.run("plan", "--detailed-exitcode", check=False).returncode == 2
    deployed.destroy()
    assert deployed.emulator.leftovers() == []


def test_a_failed_last_save_is_not_called_saved(deployed):
    deployed.configure(log_retention_days=60, tags={"team": "other"})
    deployed.emulator.faults(
        {"fault": "access_denied", "operation": "PutRetentionPolicy"},
        # The lock's write goes through.
        {"fault": "access_denied", "operation": "PutObject", "after": 2},
    )
    deployed.env["CORELIFT_LOCK_LEASE_SECONDS"] = "3600"
    said = failure(deployed.deploy(check=False))
    assert "what was done is saved" not in said and "the state may lack" in said
    deployed.emulator.faults()
    deployed.deploy()
    assert deployed.changes() == {}


def test_a_corrupt_state_is_restored_from_the_copy_that_the_error_names(deployed):
    state = {"Bucket": deployed.bucket, "Key": "state.json"}
    before = deployed.resources()
    deployed.s3.put_object(**state, Body=b"{")
    words = failure(deployed.run("plan", check=False)).split()
    copy = words[words.index("cp") + 1].removeprefix(f"s3://{deployed.bucket}/")
    deployed.s3.put_object(
        **state, Body=deployed.s3.get_object(Bucket=deployed.bucket, Key=copy)["Body"].read()
    )
    assert (deployed.resources(), deployed.changes()) == (before, {})

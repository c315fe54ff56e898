"""`protect` belongs to the stack, and not to the config at hand."""

import json

import pytest

from support.emulator import refusal


@pytest.fixture
def protected(project):
    project.change(protect=True)
    project.deploy()
    return project


def enforced(project):
    """Deletion protection on the pool and the table, and the table's point-in-time recovery."""
    resources, dynamodb = project.state()["resources"], project.emulator.client("dynamodb")
    pool = project.emulator.client("cognito-idp").describe_user_pool(
        UserPoolId=resources["auth.pool"]["outputs"]["id"]
    )
    table = {"TableName": resources["bridge.table"]["outputs"]["name"]}
    backups = dynamodb.describe_continuous_backups(**table)["ContinuousBackupsDescription"]
    return [
        pool["UserPool"]["DeletionProtection"] == "ACTIVE",
        dynamodb.describe_table(**table)["Table"]["DeletionProtectionEnabled"],
        backups["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"] == "ENABLED",
    ]


def test_only_a_deploy_that_says_false_lifts_it(protected, emulator):
    assert enforced(protected) == [True] * 3
    (table,) = emulator.client("dynamodb").list_tables()["TableNames"]
    assert "protected" in refusal(emulator.client("dynamodb").delete_table, TableName=table).message

    protected.change(protect=None)
    assert protected.changes() == {}
    protected.change(log_retention_days=60)
    protected.deploy()
    mark = emulator.mark()
    assert "protect: false" in protected.refusal("destroy", "--yes")
    protected.change(log_retention_days=7)
    assert "protect" in protected.refusal("deploy", "--yes", "--allow-data-loss")
    protected.change(protect=False, log_retention_days=60)
    assert "deploy once" in protected.refusal("destroy", "--yes")
    assert emulator.writes(mark) == []

    protected.deploy()
    assert enforced(protected) == [False] * 3
    protected.destroy()
    assert emulator.leftovers() == []


def test_a_lost_state_does_not_lift_it(protected, emulator):
    protected.change(protect=None)
    emulator.client("s3").delete_object(**protected.state_object())
    assert "protect: false" in protected.refusal("destroy", "--yes")
    protected.deploy()
    assert enforced(protected) == [True] * 3
    assert "protect: false" in protected.refusal("destroy", "--yes")


def test_a_stack_from_before_it_was_recorded_is_protected_too(protected, emulator):
    state = protected.state() | {"format_version": 1}
    del state["provenance"]
    emulator.client("s3").put_object(**protected.state_object(), Body=json.dumps(state))
    protected.change(protect=None)
    assert "deploy once" in protected.refusal("destroy", "--yes")


def test_the_teams_own_deletion_protection_is_kept_and_stops_a_destroy_before_it_starts(deployed, emulator):
    dynamodb = emulator.client("dynamodb")
    (table,) = dynamodb.list_tables()["TableNames"]
    dynamodb.update_table(TableName=table, DeletionProtectionEnabled=True)
    deployed.change(protect=False)
    assert deployed.changes() == {}
    mark = emulator.mark()
    assert "`bridge.table`" in deployed.refusal("destroy", "--yes")
    assert emulator.writes(mark) == []

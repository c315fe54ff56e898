"""Changes that delete no resource, and lose data all the same."""

ADMIN = "admin@example.com"


def losses(project):
    return {change["id"] for change in project.json("plan")["changes"] if change["data_loss"]}


def test_a_shorter_retention_and_a_new_url_are_guarded(deployed, emulator):
    base, mark = deployed.config, emulator.mark()
    for change, resource, words in [
        ({"log_retention_days": 7}, "agent.logs", "logs older than 7 days"),
        ({"memory": {"expiry_days": 7}}, "memory", "events older than 7 days"),
        ({"bridge": {"retention_days": 30}}, "bridge.function", "conversations older than 30 days"),
        ({"frontend": {"enabled": False}}, "frontend.app", "the app's URL"),
    ]:
        deployed.config = base
        deployed.change(**change)
        assert resource in losses(deployed)
        assert words in deployed.run("plan", "--markdown").stdout.split("<details")[0]
        said = deployed.refusal("deploy", "--yes")
        assert words in said and "--allow-data-loss" in said
    assert emulator.writes(mark) == []
    deployed.config = base
    deployed.change(log_retention_days=0, memory={"expiry_days": 60}, bridge={"retention_days": 0})
    assert losses(deployed) == set()


def test_a_vanished_table_is_not_quietly_made_anew(deployed, emulator):
    dynamodb = emulator.client("dynamodb")
    dynamodb.delete_table(TableName=dynamodb.list_tables()["TableNames"][0])
    deployed.edit("site/index.html")
    deployed.deploy("--skip-backend", check=False)
    said = deployed.refusal("deploy", "--yes")
    assert "every conversation" in said and "deleted outside corelift" in said
    deployed.deploy("--allow-data-loss")
    assert deployed.changes() == {}


def test_what_an_interrupted_destroy_removed_has_not_vanished(deployed, emulator):
    # The lock and the first save go through, and no later one.
    emulator.faults(
        {"fault": "access_denied", "operation": "PutObject", "after": 2},
        {"fault": "access_denied", "operation": "DeleteRole"},
    )
    no_renewal = {"CORELIFT_LOCK_LEASE_SECONDS": "3600"}
    deployed.refusal("destroy", "--yes", env=no_renewal)
    emulator.faults()
    assert "memory" in deployed.state()["resources"]
    assert emulator.client("bedrock-agentcore-control").list_memories()["memories"] == []
    deployed.deploy()


def test_a_failed_strategy_is_made_again_only_on_request(deployed, emulator):
    deployed.change(backend={"use_long_term_memory": True})
    emulator.faults({"fault": "fail_resource", "operation": "UpdateMemory"})
    deployed.deploy(check=False)
    emulator.faults()
    assert "failed strategy" in deployed.refusal("deploy", "--yes")
    deployed.deploy("--allow-data-loss")


def test_the_first_user_is_invited_once_and_never_deleted(deployed):
    def users():
        return [user["email"] for user in deployed.json("users", "list")["users"]]

    deployed.change(admin_user_email="bob@example.com")
    deployed.deploy()
    assert users() == [ADMIN, "bob@example.com"]
    deployed.run("users", "remove", "bob@example.com", "--yes")
    assert deployed.changes() == {}
    deployed.change(admin_user_email=ADMIN)
    deployed.deploy()
    deployed.change(admin_user_email=None)
    deployed.deploy()
    assert users() == [ADMIN]
    assert "auth.admin_user" not in deployed.state()["resources"]

"""What stops a command before it changes anything."""

import json

import pytest

from support.project import Project, without_aws


@pytest.mark.parametrize("command", ["deploy", "destroy", "unlock"])
def test_without_a_terminal_a_missing_yes_is_an_error(project, emulator, command):
    assert "--yes" in project.refusal(command)
    assert emulator.requests() == []


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        ({"memory": {"enabled": False}, "backend": {"use_long_term_memory": False}}, "agent remembers"),
        ({"backend": {"use_long_term_memory": False}}, "long-term"),
    ],
)
def test_data_loss_needs_its_flag_and_no_protection(project, emulator, change, lost):
    project.change(backend={"use_long_term_memory": True})
    project.deploy()
    mark = emulator.mark()
    project.change(**change)
    said = project.refusal("deploy", "--yes")
    assert lost in said and "--allow-data-loss" in said
    project.change(protect=True)
    assert "protect" in project.refusal("deploy", "--yes", "--allow-data-loss")
    assert "protect" in project.refusal("destroy", "--yes")
    assert emulator.writes(mark) == []
    project.change(protect=False)
    project.deploy("--allow-data-loss")
    assert project.changes() == {}


def test_kept_data_is_taken_back_by_a_deploy_and_removed_by_a_destroy(deployed, emulator):
    deployed.add_user("ada@example.com", "Correct-horse-1")
    before = deployed.outputs()
    kept = deployed.json("destroy", "--yes", "--keep-data")["kept"]
    assert kept == ["auth.admin_user", "auth.pool", "bridge.table", "bucket", "memory"]
    assert "not deployed" in deployed.refusal("outputs")
    deployed.deploy()
    after = deployed.outputs()
    assert [after[name] for name in ["user_pool_id", "memory_id"]] == [
        before["user_pool_id"],
        before["memory_id"],
    ]
    assert deployed.token("ada@example.com", "Correct-horse-1")
    assert before["user_pool_id"] in deployed.destroy("--keep-data").stdout
    deployed.destroy()
    assert emulator.leftovers() == []


def test_credentials_for_another_account_are_refused(project, emulator):
    project.change(account="999999999999")
    for command in [["plan"], ["deploy", "--yes"], ["destroy", "--yes"]]:
        said = project.refusal(*command)
        assert "999999999999" in said and "123456789012" in said
    assert {request["operation"] for request in emulator.requests()} == {"GetCallerIdentity"}


@pytest.mark.parametrize(
    ("spoil", "words"), [(lambda text: text[:200], "corrupt"), (lambda _: '{"format_version": 99}', "newer")]
)
def test_a_state_that_cannot_be_read_changes_nothing(deployed, emulator, spoil, words):
    emulator.client("s3").put_object(**deployed.state_object(), Body=spoil(json.dumps(deployed.state())))
    mark = emulator.mark()
    for command in [["plan"], ["deploy", "--yes"], ["destroy", "--yes"], ["outputs"]]:
        assert words in deployed.refusal(*command)
    assert emulator.writes(mark) == []


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no AWS credentials"),
        ({"AWS_REGION": "", "AWS_DEFAULT_REGION": ""}, "no AWS region"),
        ({"AWS_REGION": "af-south-1"}, "AgentCore is not available in the region `af-south-1`"),
    ],
)
def test_a_missing_setting_gets_one_clear_message(project, emulator, env, words):
    said = project.refusal("plan", env=env)
    assert words in said
    assert (said.count("error:"), said.count("hint:")) == (1, 1)
    assert emulator.requests() == []


def test_a_region_without_memory_is_named(project):
    assert "memory.enabled: false" in project.refusal("plan", "--region", "us-west-1")


@pytest.mark.parametrize(
    "command", [["outputs"], ["status"], ["logs"], ["verify"], ["token"], ["invoke", "hi"], ["users", "list"]]
)
def test_a_command_on_a_stack_that_is_not_deployed_says_so(project, command):
    assert "stack shop is not deployed" in project.refusal(*command)


def test_local_mode_ignores_real_settings_and_a_look_leaves_no_folder(tmp_path):
    project = Project(
        tmp_path, {"stack_name_base": "a", "account": "999999999999", "roles": {"agent": "theirs"}}
    )
    real = without_aws() | {"AWS_PROFILE": "no-such-profile", "AWS_REGION": "af-south-1"}
    plan = project.json("plan", env=real)
    assert (plan["account"], plan["region"]) == ("123456789012", "us-east-1")
    project.run("validate", env=real)
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]

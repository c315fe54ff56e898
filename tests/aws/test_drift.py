"""What is changed or deleted behind corelift's back shows in the plan and is repaired."""

import pytest

from aws.live import DESCRIBE, TAGGING, describe
from aws.meddling import CHANGE_MANAGED, CHANGE_UNMANAGED, DELETE, meddle

# These are there or not; corelift manages nothing else about them.
WITHOUT_SETTINGS = {"image", "login_branding", "user", "user_group"}
# Where an endpoint points is compared in tests/releases.
WITHOUT_SETTINGS |= {"runtime_endpoint"}
# Deleting one of these takes others with it.
PARENTS = {
    *("amplify_app", "amplify_branch", "app_client", "function", "gateway", "repository"),
    *("state_bucket", "user_pool"),
}


def settled(described):
    """Without the two variables by which the bridge follows each new version of the agent."""
    variables = described["bridge.function"]["settings"]["Environment"]["Variables"]
    del variables["AGENTCORE_AG_UI_URL"], variables["RELEASE"]
    return described


def besides_a_release(changes):
    """A new version of the runtime, whoever makes it, reaches users only through a release."""
    return {id for id in changes if not id.startswith("agent.endpoint.")}


def retag(stack, resources, tags):
    return meddle(
        stack, resources, {kind: lambda aws, it: TAGGING[it["kind"]].add(aws, it, tags) for kind in TAGGING}
    )


def test_changes_to_every_kind_are_repaired_and_the_teams_own_settings_are_kept(deployed):
    resources = deployed.resources()
    kinds = {it["kind"] for it in resources.values()}
    assert (
        kinds
        == set(DESCRIBE)
        == {*CHANGE_MANAGED, *TAGGING, *WITHOUT_SETTINGS}
        == {*DELETE, "site_content", "user"}
    )

    as_deployed = describe(deployed, resources)
    tuned = meddle(deployed, resources, CHANGE_UNMANAGED) | retag(deployed, resources, {"theirs": "kept"})
    after_tuning = describe(deployed, resources)
    assert [id for id in tuned if after_tuning[id] == as_deployed[id]] == []
    assert besides_a_release(deployed.changes()) == {"bridge.function", "bridge.alias"}
    deployed.deploy()
    resources = deployed.resources()
    wanted = describe(deployed, resources)
    assert [id for id in tuned if wanted[id] == as_deployed[id]] == []

    changed = meddle(deployed, resources, CHANGE_MANAGED) | retag(deployed, resources, {"team": "other"})
    drifted = describe(deployed, resources)
    assert [id for id in changed if drifted[id] == wanted[id]] == []
    changes = deployed.changes()
    assert besides_a_release(changes) == besides_a_release(changed) and changed <= set(changes)
    assert [id for id in changed if not (changes[id]["drift"] or changes[id]["reason"])] == []

    deployed.deploy()
    assert settled(describe(deployed, resources)) == settled(wanted)
    assert deployed.changes() == {}


@pytest.mark.slow
def test_each_changed_setting_shows_without_a_changed_tag(deployed):
    changed = meddle(deployed, deployed.resources(), CHANGE_MANAGED)
    assert besides_a_release(deployed.changes()) == besides_a_release(changed)


def assert_deletion_is_repaired(stack, kinds):
    resources = stack.resources()

    def count():
        return sum("-slot_" not in line for line in stack.emulator.leftovers())

    before = count()
    deleted = meddle(stack, resources, {kind: DELETE[kind] for kind in kinds})
    changes = stack.changes()
    # The next release has a slot of its own.
    deleted = {id for id in deleted if ".slot_" not in id}
    assert [id for id in deleted if changes.get(id, {}).get("action") not in ("create", "replace")] == []
    stack.deploy("--allow-data-loss")
    # A deleted runtime's logs are kept.
    old_logs = {id for id, it in stack.project.state()["resources"].items() if "pending" in it}
    assert besides_a_release(set(describe(stack, stack.resources())) - old_logs) == besides_a_release(
        resources
    )
    assert stack.changes() == {}
    assert count() == before + sum(".slot_" not in id for id in old_logs)
    stack.destroy()
    assert stack.emulator.leftovers() == []


def test_deleted_resources_are_made_again(deployed):
    assert_deletion_is_repaired(deployed, set(DELETE) - PARENTS)


def test_a_deleted_parent_is_made_again_with_its_children(deployed):
    assert_deletion_is_repaired(deployed, PARENTS - {"amplify_branch", "app_client"})


@pytest.mark.slow
@pytest.mark.parametrize("kind", sorted(PARENTS))
def test_one_deleted_parent_is_made_again(deployed, kind):
    assert_deletion_is_repaired(deployed, [kind])


def test_a_log_group_that_lambda_made_again_is_taken_back(deployed):
    logs = {"bridge.logs": deployed.resources()["bridge.logs"]}
    wanted = describe(deployed, logs)["bridge.logs"]["tags"]
    deployed.logs.delete_log_group(logGroupName=logs["bridge.logs"]["name"])
    deployed.logs.create_log_group(logGroupName=logs["bridge.logs"]["name"])
    deployed.deploy()
    group = describe(deployed, logs)["bridge.logs"]
    assert (group["settings"]["retentionInDays"], group["tags"]) == (30, wanted)

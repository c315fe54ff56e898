"""corelift finds its own resources without the state, and leaves everybody else's alone."""

import json

from aws.live import TAGGING, describe
from aws.meddling import edit_schedule
from aws.stack import OWNER_TAG, failure


def test_without_its_state_it_finds_everything_again_on_any_page(stack):
    for name in ("a", "zz"):
        stack.cognito.create_user_pool(PoolName=name)
        stack.apigateway.create_rest_api(name=name)
        stack.amplify.create_app(name=name)
        stack.agentcore.create_memory(name=name, eventExpiryDuration=7)
    others = stack.emulator.leftovers()
    stack.deploy()
    resources, everything = stack.resources(), stack.emulator.leftovers()
    wanted = describe(stack, resources)

    stack.s3.delete_object(Bucket=stack.bucket, Key="state.json")
    stack.emulator.faults({"fault": "short_page"})
    assert stack.changes() == {}
    stack.deploy()
    assert stack.resources() == resources
    stack.emulator.faults()
    assert (describe(stack, resources), stack.emulator.leftovers()) == (wanted, everything)

    stack.s3.delete_object(Bucket=stack.bucket, Key="state.json")
    stack.emulator.faults({"fault": "short_page"})
    stack.destroy()
    stack.emulator.faults()
    assert stack.emulator.leftovers() == others


def test_users_and_objects_past_the_first_page_are_handled(deployed):
    pool = deployed.resources()["auth.pool"]["id"]
    emails = [f"user{number:02}@example.com" for number in range(61)]
    for email in emails:
        deployed.cognito.admin_create_user(UserPoolId=pool, Username=email, MessageAction="SUPPRESS")
    listed = json.loads(deployed.run("users", "list", "--json").stdout)["users"]
    assert [user["email"] for user in listed] == ["admin@example.com", *emails]

    bucket = deployed.bucket
    deployed.s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    for number in range(6):
        deployed.s3.put_object(Bucket=bucket, Key=f"notes/{number % 3}", Body=b"x")
    deployed.s3.delete_object(Bucket=bucket, Key="notes/0")
    deployed.emulator.faults({"fault": "short_page"})
    deployed.destroy()
    assert deployed.emulator.leftovers() == []


def test_resources_that_another_stack_owns_are_neither_changed_nor_deleted(deployed):
    # The bucket holds the state, a branch is its app's, and AgentCore makes its runtime's log group.
    theirs = {
        id: it
        for id, it in deployed.resources().items()
        if id not in ("bucket", "frontend.branch") and not it.get("made_by_service")
    }
    tagged = {id: it for id, it in theirs.items() if it["kind"] in TAGGING}
    for it in tagged.values():
        TAGGING[it["kind"]].add(deployed, it, {OWNER_TAG: "another"})
    edit_schedule(deployed, theirs["bridge.warmer.schedule"], Description="another")
    theirs = {id: it for id, it in theirs.items() if it["kind"] != "code_object"}
    wanted, everything = describe(deployed, theirs), deployed.emulator.leftovers()

    mark = deployed.emulator.mark()
    message = failure(deployed.deploy(check=False))
    assert "belongs to somebody else" in message
    assert [it["name"] for it in tagged.values() if it["name"] not in message] == []
    assert deployed.emulator.writes(mark) == []

    bucket = deployed.bucket
    deployed.destroy()
    assert describe(deployed, theirs) == wanted
    assert set(everything) - set(deployed.emulator.leftovers()) == {f"bucket: {bucket}"}


def test_an_untagged_resource_with_our_name_stops_the_first_deploy(stack):
    role = stack.planned_name("agent.role")
    stack.emulator.role(role, "lambda.amazonaws.com")
    stack.ssm.put_parameter(Name="/shop/gateway_url", Value="theirs", Type="String")
    everything, mark = stack.emulator.leftovers(), stack.emulator.mark()
    message = failure(stack.deploy(check=False))
    assert role in message and "/shop/gateway_url" in message
    assert stack.emulator.writes(mark) == []
    stack.destroy()
    assert stack.emulator.leftovers() == everything


def test_a_bucket_with_our_name_is_ours_only_while_it_is_empty(stack):
    name = stack.planned_name("bucket").replace("000000000000", "123456789012")
    stack.s3.create_bucket(Bucket=name, BucketNamespace="account-regional")
    stack.s3.put_object(Bucket=name, Key="theirs", Body=b"x")
    mark = stack.emulator.mark()
    assert name in failure(stack.deploy(check=False))
    stack.destroy(check=False)
    assert stack.emulator.writes(mark) == []

    stack.s3.delete_object(Bucket=name, Key="theirs")
    stack.deploy()
    assert stack.bucket == name


def test_namesakes_are_left_alone_where_names_need_not_be_unique(stack):
    names = {
        id: {field["path"]: field["after"] for field in change["fields"]}.get("name")
        for id, change in stack.changes().items()
    }
    stack.cognito.create_user_pool(PoolName=names["auth.pool"])
    stack.apigateway.create_rest_api(name=names["bridge.api"])
    stack.amplify.create_app(name=names["frontend.app"])
    theirs = stack.emulator.leftovers()
    stack.deploy()
    assert [line for line in theirs if stack.emulator.leftovers().count(line) != 2] == []
    stack.destroy()
    assert stack.emulator.leftovers() == theirs

"""`stores`: guarded, kept and found again like the stack's other data."""

import pytest

from aws.stack import Stack, failure
from changes.serving import is_allowed
from support.tiny import Tiny

STORES = {"orders": {"type": "table", "partition_key": "id"}, "my_files": {"type": "bucket"}}


def test_stores_are_linked_guarded_and_kept(tmp_path, emulator):
    stack = Stack(
        tmp_path,
        emulator,
        stores=STORES,
        backend={"stores": ["my_files"]},
        gateway={"targets": {"words": {"stores": ["orders"], "timeout_seconds": 300, "memory_mb": 512}}},
    )
    stack.deploy()
    outputs = stack.project.outputs()
    table, bucket = outputs["store_orders"], outputs["store_my_files"]
    (tool,) = (
        it for it in getattr(stack, "lambda").list_functions()["Functions"] if "tool" in it["FunctionName"]
    )
    assert (tool["Timeout"], tool["MemorySize"], tool["Environment"]["Variables"]["STORE_ORDERS"]) == (
        300,
        512,
        table,
    )
    (runtime,) = stack.agentcore.list_agent_runtimes()["agentRuntimes"]
    runtime = stack.agentcore.get_agent_runtime(agentRuntimeId=runtime["agentRuntimeId"])
    assert {name: value for name, value in runtime["environmentVariables"].items() if "STORE" in name} == {
        "STORE_MY_FILES": bucket
    }
    table_arn = stack.dynamodb.describe_table(TableName=table)["Table"]["TableArn"]
    uses = [
        ("dynamodb:PutItem", table_arn),
        ("s3:GetObject", f"arn:aws:s3:::{bucket}/a"),
        ("dynamodb:DeleteTable", table_arn),
    ]
    assert [is_allowed(stack, tool["Role"], *use) for use in uses] == [True, False, False]
    assert [is_allowed(stack, runtime["roleArn"], *use) for use in uses] == [False, True, False]

    stack.dynamodb.put_item(TableName=table, Item={"id": {"S": "1"}})
    stack.s3.put_object(Bucket=bucket, Key="state.json", Body=b"mine")
    expiry = {"AttributeName": "until", "Enabled": True}
    stack.dynamodb.update_time_to_live(TableName=table, TimeToLiveSpecification=expiry)
    assert stack.changes() == {}

    config, mark = stack.config, emulator.mark()
    stack.configure(stores={"orders": {"sort_key": "at"}, "my_files": None}, backend={"stores": None})
    said = failure(stack.deploy(check=False))
    assert "every item in the table" in said and "every object in the bucket" in said
    assert emulator.writes(mark) == []

    stack.configure(
        stores={"orders": {"sort_key": None}, "my_files": STORES["my_files"]}, backend=config["backend"]
    )
    stack.destroy("--keep-data")
    stack.deploy()
    assert stack.dynamodb.scan(TableName=table)["Count"] == 1
    assert stack.s3.get_object(Bucket=bucket, Key="state.json")["Body"].read() == b"mine"
    stack.destroy()
    assert emulator.leftovers() == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stores": {"a": {"partition_key": "id"}}}, "use `table` or `bucket`"),
        ({"stores": {"a": {"type": "table"}}}, "identifies an item"),
        ({"stores": {"a": {"type": "bucket", "sort_key": "x"}}}, "only goes with `type: table`"),
        ({"stores": {"a-b": {"type": "bucket"}, "A_b": {"type": "bucket"}}}, "would arrive as STORE_A_B"),
        ({"stores": STORES, "backend": {"stores": ["order"]}}, "use one of my_files, orders"),
        (
            {"stores": STORES, "backend": {"stores": ["orders"], "environment": {"STORE_ORDERS": "x"}}},
            "corelift sets",
        ),
        ({"gateway": {"targets": {"words": {"timeout_seconds": 901}}}}, "900"),
        ({"local": {"secrets": {"shop/key": "$KEY"}}}, "with no `$`"),
    ],
)
def test_a_mistake_is_named(tmp_path, changes, message):
    assert message in " ".join(Tiny(tmp_path, **changes).refusal("validate").split())

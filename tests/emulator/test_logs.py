"""CloudWatch Logs."""

import time

import pytest

from support.emulator import refusal

GROUP = {"logGroupName": "app"}
START = 1000 * int(time.time() - 3600)


@pytest.fixture
def logs(emulator):
    emulator.client("logs").create_log_group(**GROUP)
    return emulator.client("logs")


def write(logs, stream, messages):
    """`messages` are by milliseconds after `START`."""
    logs.create_log_stream(**GROUP, logStreamName=stream)
    events = [{"timestamp": START + offset, "message": text} for offset, text in messages.items()]
    logs.put_log_events(**GROUP, logStreamName=stream, logEvents=events)


def found(logs, **arguments):
    return list(
        logs.get_paginator("filter_log_events").paginate(**GROUP, **arguments).search("events[].message")
    )


def test_groups_match_by_prefix_and_take_only_the_listed_retentions(logs):
    logs.create_log_group(logGroupName="app-2")
    assert refusal(logs.create_log_group, **GROUP).code == "ResourceAlreadyExistsException"
    assert refusal(logs.put_retention_policy, **GROUP, retentionInDays=10).code == "InvalidParameterException"
    logs.put_retention_policy(**GROUP, retentionInDays=14)
    groups = logs.describe_log_groups(logGroupNamePrefix="app")["logGroups"]
    assert [group.get("retentionInDays") for group in groups] == [14, None]


def test_tag_calls_want_the_arn_without_its_star(logs):
    [group] = logs.describe_log_groups()["logGroups"]
    assert refusal(logs.tag_resource, resourceArn=group["arn"], tags={"a": "b"}).status == 400
    logs.tag_resource(resourceArn=group["logGroupArn"], tags={"a": "b"})
    assert logs.list_tags_for_resource(resourceArn=group["logGroupArn"])["tags"] == {"a": "b"}


def test_streams_are_merged_by_time_across_pages(logs):
    write(logs, "one", {1: "a", 4: "d"})
    write(logs, "two", {2: "b", 3: "c"})
    assert found(logs, limit=3) == ["a", "b", "c", "d"]
    assert found(logs, startTime=START + 2, endTime=START + 3) == ["b", "c"]


def test_filter_patterns(logs):
    write(logs, "one", dict(enumerate(["ERROR disk full", "ERROR timeout", "WARN disk slow"])))
    assert found(logs, filterPattern="ERROR disk") == ["ERROR disk full"]
    assert found(logs, filterPattern="ERROR -disk") == ["ERROR timeout"]
    assert found(logs, filterPattern='?timeout ?"disk slow"') == ["ERROR timeout", "WARN disk slow"]
    assert found(logs, filterPattern="error") == []
    assert refusal(logs.filter_log_events, **GROUP, filterPattern="a:b").code == "InvalidParameterException"


def test_a_batch_is_in_order_and_events_go_with_their_group(logs):
    assert "chronological" in refusal(lambda: write(logs, "one", {2: "b", 1: "a"})).message
    write(logs, "two", {1: "a"})
    logs.delete_log_group(**GROUP)
    logs.create_log_group(**GROUP)
    assert found(logs) == []

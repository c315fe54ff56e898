"""DynamoDB's tables, expressions and limits."""

import time
from decimal import Decimal

import pytest
from boto3.dynamodb.types import TypeDeserializer, TypeSerializer

from support.agentcore import refused
from support.emulator import Emulator

INVALID = "ValidationException"
TABLE = {"TableName": "things"}
KEY = {"pk": "a", "sk": "1"}
ITEM = KEY | {"n": 5, "s": "hello", "tags": {"x", "y"}, "l": [1, 2, 3], "m": {"inner": {"leaf": True}}}


def typed(item):
    return TypeSerializer().serialize(item)["M"]


def plain(item):
    return TypeDeserializer().deserialize({"M": item})


def values(**named):
    return {"ExpressionAttributeValues": typed({f":{name}": named[name] for name in named})} if named else {}


def definition(name="things", sort="S"):
    return {
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [
            {"AttributeName": "pk", "KeyType": "HASH"},
            {"AttributeName": "sk", "KeyType": "RANGE"},
        ],
        "AttributeDefinitions": [
            {"AttributeName": "pk", "AttributeType": "S"},
            {"AttributeName": "sk", "AttributeType": sort},
        ],
    }


def stored(db, key=KEY):
    return plain(db.get_item(**TABLE, Key=typed(key)).get("Item", {}))


@pytest.fixture
def db(aws):
    client = aws("dynamodb")
    client.create_table(**definition())
    client.put_item(**TABLE, Item=typed(ITEM))
    return client


def test_tables(db, pages):
    with refused("ResourceInUseException", "already exists"):
        db.create_table(**definition())
    other = definition("other")
    spare = [*other["AttributeDefinitions"], {"AttributeName": "spare", "AttributeType": "S"}]
    for changes in ({"AttributeDefinitions": spare}, {"BillingMode": "PROVISIONED"}, {"TableName": "ab"}):
        with refused(INVALID):
            db.create_table(**other | changes)
    with refused(INVALID, "At least one of"):
        db.update_table(**TABLE)
    db.create_table(**other, DeletionProtectionEnabled=True)
    assert pages(db, "list_tables", "TableNames", 1) == [["other"], ["things"]]
    with refused(INVALID, "protected"):
        db.delete_table(TableName="other")
    db.delete_table(**TABLE)
    with refused("ResourceNotFoundException"):
        stored(db)
    db.create_table(**definition())
    assert stored(db) == {}


def test_time_to_live_has_one_attribute_and_leaves_expired_items_readable(db):
    def expire(attribute):
        db.update_time_to_live(**TABLE, TimeToLiveSpecification={"Enabled": True, "AttributeName": attribute})

    expire("n")
    assert db.describe_time_to_live(**TABLE)["TimeToLiveDescription"]["TimeToLiveStatus"] == "ENABLED"
    with refused(INVALID, "already enabled"):
        expire("n")
    with refused(INVALID, "different AttributeName"):
        expire("other")
    assert stored(db) == ITEM


def test_a_table_that_is_being_created_takes_no_other_call():
    with Emulator(timing="aws", time_scale=100) as slow:
        db = slow.client("dynamodb")
        table = db.create_table(**definition())["TableDescription"]
        assert db.describe_table(**TABLE)["Table"]["TableStatus"] == "CREATING"
        with refused("ResourceInUseException", "being created"):
            db.delete_table(**TABLE)
        with refused(INVALID, "CREATING state"):
            db.describe_time_to_live(**TABLE)
        with refused("ResourceNotFoundException"):
            db.list_tags_of_resource(ResourceArn=table["TableArn"])
        with refused("ResourceNotFoundException"):
            stored(db)


@pytest.mark.slow
def test_a_change_of_tags_shows_late_and_holds_up_the_next():
    with Emulator(timing="aws") as slow:
        db = slow.client("dynamodb")
        arn = {"ResourceArn": db.create_table(**definition())["TableDescription"]["TableArn"]}
        db.get_waiter("table_exists").wait(**TABLE, WaiterConfig={"Delay": 1})
        tags = [{"Key": "team", "Value": "a"}]
        db.tag_resource(**arn, Tags=tags)
        assert db.list_tags_of_resource(**arn)["Tags"] == []
        with refused("LimitExceededException", "tags are being updated"):
            db.untag_resource(**arn, TagKeys=["team"])
        with refused("ResourceInUseException", "tags are being updated"):
            db.delete_table(**TABLE)
        time.sleep(2)
        assert db.list_tags_of_resource(**arn)["Tags"] == tags


def test_conditions(db):
    cases = [
        ("n = :v", {"v": Decimal("5.00")}, True),
        ("n = :v", {"v": "5"}, False),
        ("n < :v", {"v": 10}, True),
        ("s < :v", {"v": 10}, False),
        ("absent <> :v", {"v": 1}, True),
        ("absent < :v", {"v": 1}, False),
        ("n between :a and :b", {"a": 5, "b": 6}, True),
        ("n IN (:a, :b)", {"a": 1, "b": 2}, False),
        ("begins_with(s, :v)", {"v": "he"}, True),
        ("contains(tags, :a) AND contains(l, :b) AND contains(s, :c)", {"a": "x", "b": 2, "c": "ell"}, True),
        ("size(l) = :v", {"v": 3}, True),
        ("attribute_type(tags, :v)", {"v": "SS"}, True),
        ("attribute_exists(l[2]) AND attribute_not_exists(l[3])", {}, True),
        ("n = :a OR n = :b AND n = :b", {"a": 5, "b": 6}, True),
        ("(n = :a OR n = :b) AND n = :b", {"a": 5, "b": 6}, False),
        ("NOT n = :a AND n = :b", {"a": 5, "b": 6}, False),
    ]
    for expression, named, holds in cases:
        assert db.scan(**TABLE, FilterExpression=expression, **values(**named))["Count"] == holds, expression


def test_a_failed_condition_changes_nothing_and_can_show_the_item(db):
    with refused("ConditionalCheckFailedException") as caught:
        db.put_item(
            **TABLE,
            Item=typed(KEY),
            ConditionExpression="attribute_not_exists(pk)",
            ReturnValuesOnConditionCheckFailure="ALL_OLD",
        )
    assert plain(caught.value.response["Item"]) == stored(db) == ITEM


def test_updates(db):
    cases = [
        ("SET n = n + :v", {"v": Decimal("0.1")}, {"n": Decimal("5.1")}),
        ("SET n = s, s = n", {}, {"n": "hello", "s": 5}),
        ("SET c = if_not_exists(c, :a) - :b", {"a": 0, "b": 1}, {"c": -1}),
        ("SET l = list_append(:v, l)", {"v": [0]}, {"l": [0, 1, 2, 3]}),
        ("SET l[9] = :v", {"v": 4}, {"l": [1, 2, 3, 4]}),
        ("REMOVE l[0], l[1], absent", {}, {"l": [3]}),
        ("SET m.k = :v", {"v": b"\0"}, {"m": ITEM["m"] | {"k": b"\0"}}),
        ("ADD n :a, tags :b REMOVE s", {"a": 1, "b": {"z"}}, {"n": 6, "tags": {"x", "y", "z"}, "s": ...}),
        ("DELETE tags :v", {"v": {"x", "y"}}, {"tags": ...}),
    ]
    for expression, named, changes in cases:
        db.put_item(**TABLE, Item=typed(ITEM))
        db.update_item(**TABLE, Key=typed(KEY), UpdateExpression=expression, **values(**named))
        expected = {name: value for name, value in (ITEM | changes).items() if value is not ...}
        assert stored(db) == expected, expression


def test_an_update_creates_a_missing_item_and_returns_what_is_asked(db):
    def add(returned):
        key = typed({"pk": "b", "sk": "1"})
        reply = db.update_item(
            **TABLE, Key=key, UpdateExpression="ADD n :v", **values(v=1), ReturnValues=returned
        )
        return plain(reply.get("Attributes", {}))

    assert add("ALL_OLD") == {}
    assert add("UPDATED_OLD") == {"n": 1}
    assert add("ALL_NEW") == {"pk": "b", "sk": "1", "n": 3}


def test_expressions_that_dynamodb_would_refuse(db):
    cases = [
        ("SET status = :v", {"v": 1}, "reserved keyword"),
        ("SET n = :v", {"v": 1, "spare": 2}, "unused"),
        ("SET n = :v", {}, "not defined"),
        ("SET #n = :v", {"v": 1}, "not defined"),
        ("SET sk = :v", {"v": "2"}, "part of the key"),
        ("SET m = :v REMOVE m.k", {"v": 1}, "overlap"),
        ("SET n = :v SET s = :v", {"v": 1}, "only be used once"),
        ("SET absent.k = :v", {"v": 1}, "invalid for update"),
        ("SET n = absent + :v", {"v": 1}, "does not exist"),
        ("SET n = s + :v", {"v": 1}, "incorrect data type"),
        ("SET n = n + :v", {"v": Decimal("1e-40")}, "38 significant digits"),
        ("SET n = 1", {}, "Syntax error"),
        ("", {}, "empty"),
        ("REMOVE " + "n" * 4096, {}, "maximum allowed size"),
        ("SET l = " + "list_append(" * 300, {}, "nested"),
    ]
    for expression, named, reason in cases:
        with refused(INVALID, reason):
            db.update_item(**TABLE, Key=typed(KEY), UpdateExpression=expression, **values(**named))
    with refused(INVALID, "must not be empty"):
        db.scan(**TABLE, ExpressionAttributeNames={})
    assert stored(db) == ITEM


def test_a_projection_keeps_the_enclosing_maps_and_lists(db):
    names = {"ExpressionAttributeNames": {"#i": "inner"}}
    reply = db.get_item(**TABLE, Key=typed(KEY), ProjectionExpression="l[2], m.#i, absent", **names)
    assert plain(reply["Item"]) == {"l": [3], "m": ITEM["m"]}


def test_items_that_dynamodb_would_refuse(db):
    fits = "x" * (400 * 1024 - len("pka" + "sk1" + "s"))
    db.put_item(**TABLE, Item=typed(KEY | {"s": fits}))
    deep = {"S": ""}
    for _ in range(32):
        deep = {"L": [deep]}
    cases = [
        ({"s": {"S": fits + "x"}}, "maximum allowed size"),
        ({"s": {"S": fits[1:] + "é"}}, "maximum allowed size"),
        ({"pk": {"S": ""}}, "empty value"),
        ({"pk": {"N": "1"}}, "Type mismatch"),
        ({"pk": {"S": "x" * 2049}}, "2048"),
        ({"sk": {"S": "x" * 1025}}, "1024"),
        ({"s": {"SS": []}}, "empty"),
        ({"s": {"NS": ["1", "1.0"]}}, "duplicates"),
        ({"n": {"N": "1e126"}}, "overflow"),
        ({"n": {"N": "NaN"}}, "numeric"),
        ({"l": deep}, "Nesting"),
    ]
    for changes, reason in cases:
        with refused(INVALID, reason):
            db.put_item(**TABLE, Item=typed(KEY) | changes)
    with refused(INVALID, "does not match the schema"):
        stored(db, {"pk": "a"})


def test_a_query_selects_and_orders_by_the_sort_key(db):
    def query(condition, named, **options):
        expression = {"KeyConditionExpression": f"pk = :pk{condition}"}
        reply = db.query(**TABLE, **expression, **values(pk="q", **named), **options)
        return [item["sk"]["S"] for item in reply["Items"]]

    keys = ["B", "a", "a#1", "a#10", "a#2", "b", "é"]
    for pk, sk in [("q2", "a"), *(("q", sk) for sk in reversed(keys))]:
        db.put_item(**TABLE, Item=typed({"pk": pk, "sk": sk}))
    assert query("", {}) == keys
    assert query("", {}, ScanIndexForward=False, Limit=2) == ["é", "b"]
    assert query(" AND begins_with(sk, :v)", {"v": "a#1"}) == ["a#1", "a#10"]
    assert query(" AND sk BETWEEN :a AND :b", {"a": "a", "b": "a#1"}) == ["a", "a#1"]
    for sign, expected in {"<": keys[:1], "<=": keys[:2], "=": ["a"], ">=": keys[1:], ">": keys[2:]}.items():
        assert query(f" AND sk {sign} :v", {"v": "a"}) == expected
    for condition in (" OR sk = :v", " AND sk <> :v", " AND n = :v", " AND sk > :v AND sk < :v"):
        with refused(INVALID):
            query(condition, {"v": "a"})
    with refused(INVALID, "non-primary key"):
        query("", {"v": "a"}, FilterExpression="sk = :v")
    with refused(INVALID, "starting key"):
        query("", {}, ExclusiveStartKey=typed(KEY))


def test_numbers_sort_by_value(db):
    db.create_table(**definition("numbers", sort="N"))
    numbers = [Decimal(text) for text in ("-100", "-2.5", "-2", "0", "0.001", "2", "10", "1e30")]
    for number in reversed(numbers):
        db.put_item(TableName="numbers", Item=typed({"pk": "a", "sk": number}))
    assert [plain(item)["sk"] for item in db.scan(TableName="numbers")["Items"]] == numbers


def test_a_page_ends_at_its_limit_or_a_megabyte_before_any_filter(db, pages):
    for sk in "abcd":
        db.put_item(**TABLE, Item=typed({"pk": "big", "sk": sk, "s": "x" * 360_000}))
    query = TABLE | {"KeyConditionExpression": "pk = :pk", "ProjectionExpression": "sk"} | values(pk="big")
    assert pages(db, "query", "Items[].sk.S", None, **query) == [["a", "b", "c"], ["d"]]
    assert pages(db, "query", "Items[].sk.S", 2, **query) == [["a", "b"], ["c", "d"], []]
    empty = db.query(**query, FilterExpression="attribute_exists(n)", Limit=1)
    assert (empty["Items"], empty["ScannedCount"], "LastEvaluatedKey" in empty) == ([], 1, True)


def test_an_index_holds_the_items_that_have_its_key(db):
    table = definition("indexed")
    table["AttributeDefinitions"].append({"AttributeName": "team", "AttributeType": "S"})
    keys = [{"AttributeName": "team", "KeyType": "HASH"}]
    index = {"IndexName": "by-team", "KeySchema": keys, "Projection": {"ProjectionType": "KEYS_ONLY"}}
    db.create_table(**table, GlobalSecondaryIndexes=[index])
    db.put_item(TableName="indexed", Item=typed(ITEM | {"team": "t"}))
    db.put_item(TableName="indexed", Item=typed(ITEM | {"sk": "2"}))
    read = {"TableName": "indexed", "IndexName": "by-team"}
    assert [plain(item) for item in db.scan(**read)["Items"]] == [KEY | {"team": "t"}]
    with refused(INVALID, "Consistent reads"):
        db.scan(**read, ConsistentRead=True)


def test_a_batch_has_at_most_25_distinct_items(db):
    def write(keys):
        puts = [{"PutRequest": {"Item": typed({"pk": "b", "sk": str(key)})}} for key in keys]
        db.batch_write_item(RequestItems={"things": puts})

    for keys in (range(26), [1, 1], []):
        with refused(INVALID):
            write(keys)
    write(range(25))
    db.batch_write_item(RequestItems={"things": [{"DeleteRequest": {"Key": typed(KEY)}}]})
    wanted = [typed({"pk": "b", "sk": str(key)}) for key in range(30)]
    assert len(db.batch_get_item(RequestItems={"things": {"Keys": wanted}})["Responses"]["things"]) == 25
    assert stored(db) == {}


def test_a_transaction_is_all_or_nothing_and_happens_once(db):
    add = {"Update": TABLE | {"Key": typed(KEY), "UpdateExpression": "ADD n :v"} | values(v=1)}
    other = typed({"pk": "b", "sk": "1"})
    check = {"ConditionCheck": TABLE | {"Key": other, "ConditionExpression": "attribute_exists(pk)"}}
    with refused("TransactionCanceledException", "[None, ConditionalCheckFailed]"):
        db.transact_write_items(TransactItems=[add, check])
    with refused(INVALID, "multiple operations on one item"):
        db.transact_write_items(TransactItems=[add, add])
    for _ in range(2):
        db.transact_write_items(TransactItems=[add], ClientRequestToken="once")
    assert stored(db)["n"] == 6


def test_a_role_reaches_only_the_tables_and_actions_of_its_policy(cloud):
    db = cloud.client("dynamodb")
    arn = db.create_table(**definition())["TableDescription"]["TableArn"]
    db.create_table(**definition("other"))
    allowed = [{"Effect": "Allow", "Action": "dynamodb:PutItem", "Resource": arn}]
    role = cloud.role("writer", "123456789012", allowed)
    writer = cloud.client("dynamodb", credentials=cloud.assume(role))
    writer.put_item(**TABLE, Item=typed(KEY))
    with refused("AccessDeniedException", "table/other"):
        writer.put_item(TableName="other", Item=typed(KEY))
    with refused("AccessDeniedException", "dynamodb:BatchWriteItem"):
        writer.batch_write_item(RequestItems={"things": [{"PutRequest": {"Item": typed(KEY)}}]})


def test_items_outlive_a_restart(tmp_path):
    emulator, gone = Emulator(data_dir=tmp_path), {"pk": "b", "sk": "1"}
    with emulator:
        db = emulator.client("dynamodb")
        db.create_table(**definition())
        for item in (KEY, ITEM, gone):
            db.put_item(**TABLE, Item=typed(item))
        db.delete_item(**TABLE, Key=typed(gone))
    with emulator:
        assert [plain(item) for item in emulator.client("dynamodb").scan(**TABLE)["Items"]] == [ITEM]

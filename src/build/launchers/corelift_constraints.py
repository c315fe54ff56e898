"""Added by corelift: checks a tool's arguments against the part of its schema that the gateway lacks."""

import json
import operator
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SCHEMAS: Json = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
TYPES = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}
# Each keyword's type, what must hold between a value's size and the bound, and the words for it.
BOUNDS = {
    "minimum": ("number", operator.ge, "be at least {}"),
    "maximum": ("number", operator.le, "be at most {}"),
    "exclusiveMinimum": ("number", operator.gt, "be more than {}"),
    "exclusiveMaximum": ("number", operator.lt, "be less than {}"),
    "minLength": ("string", operator.ge, "have at least {} characters"),
    "maxLength": ("string", operator.le, "have at most {} characters"),
    "minItems": ("array", operator.ge, "have at least {} items"),
    "maxItems": ("array", operator.le, "have at most {} items"),
    "minProperties": ("object", operator.ge, "have at least {} properties"),
    "maxProperties": ("object", operator.le, "have at most {} properties"),
}
MOST_SHOWN = 10


def refusal(tool: str, arguments: Any) -> Json | None:
    """The answer for a call that breaks the schema. The gateway would hide an exception from the model."""
    schema = SCHEMAS.get(tool, True)
    found = list(Checker(schema).flaws(schema, arguments, "arguments"))
    return {"error": "; ".join(found[:MOST_SHOWN])} if found else None


def type_of(value: Any) -> str:
    return TYPES.get(type(value), "number")


def spelled(value: Any) -> str:
    """The same text for values that JSON Schema counts as equal."""
    whole = json.loads(json.dumps(value), parse_float=lambda text: whole_if_possible(float(text)))
    return json.dumps(whole, sort_keys=True, ensure_ascii=False)


def whole_if_possible(number: float) -> float:
    return int(number) if number.is_integer() else number


def matches(pattern: str, text: str) -> bool:
    """Python spells a named group otherwise, and its `$` lets a last line break pass."""
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", pattern)
    return re.search(re.sub(r"(?<!\\)\$$", r"\\Z", pattern), text) is not None


class Checker:
    def __init__(self, root: Any) -> None:
        self.root = root

    def fits(self, schema: Any, value: Any) -> bool:
        return next(self.flaws(schema, json.loads(json.dumps(value)), ""), None) is None

    def flaws(self, schema: Any, value: Any, path: str) -> Iterator[str]:
        if isinstance(schema, bool):
            yield from [] if schema else [f"{path} is not allowed"]
            return
        yield from self.of_combinations(schema, value, path)
        if isinstance(value, dict):
            yield from self.of_object(schema, value, path)
        if isinstance(value, list):
            places = schema.get("prefixItems", [])
            for index, item in enumerate(value):
                inner = places[index] if index < len(places) else schema.get("items", True)
                yield from self.flaws(inner, item, f"{path}[{index}]")
        yield from (f"{path} must {rule}" for rule in broken_rules(schema, value))

    def of_combinations(self, schema: Json, value: Any, path: str) -> Iterator[str]:
        if "$ref" in schema:
            target = self.root
            for key in schema["$ref"].split("/")[1:]:
                name = key.replace("~1", "/").replace("~0", "~")
                target = target[int(name) if isinstance(target, list) else name]
            yield from self.flaws(target, value, path)
        for part in schema.get("allOf", []):
            yield from self.flaws(part, value, path)
        for keyword in schema.keys() & {"anyOf", "oneOf"}:
            fitting = [option for option in schema[keyword] if self.fits(option, value)]
            if not fitting:
                firsts = (next(self.flaws(option, value, path), "") for option in schema[keyword])
                yield ", or ".join(firsts)
            elif keyword == "oneOf" and len(fitting) > 1:
                yield f"{path} must fit only one of its forms"
            else:
                yield from self.flaws(fitting[0], value, path)
        if "not" in schema and self.fits(schema["not"], value):
            yield f"{path} must not fit {spelled(schema['not'])}"

    def of_object(self, schema: Json, value: Json, path: str) -> Iterator[str]:
        listed = schema.get("properties", {})
        for name in schema.get("required", []):
            # The gateway has no null, so the model leaves such a property out.
            if name not in value and self.fits(listed.get(name, False), None):
                value[name] = None
            if name not in value:
                yield f"{path}.{name} is required"
        for name, member in value.items():
            patterns = schema.get("patternProperties", {})
            inner = [patterns[pattern] for pattern in patterns if matches(pattern, name)]
            inner += [listed[name]] if name in listed else []
            for one in inner or [schema.get("additionalProperties", True)]:
                yield from self.flaws(one, member, f"{path}.{name}")
            yield from self.flaws(schema.get("propertyNames", True), name, f"the name of {path}.{name}")


def broken_rules(schema: Json, value: Any) -> Iterator[str]:
    kind = type_of(value)
    kinds = {kind, "integer"} if kind == "number" and value % 1 == 0 else {kind}
    if kinds.isdisjoint(schema.get("type") or kinds):
        yield f"be of type {' or '.join(schema['type'])}"
    for choices in ([schema["const"]] if "const" in schema else None, schema.get("enum")):
        if choices and spelled(value) not in map(spelled, choices):
            yield f"be one of {', '.join(map(spelled, choices))}"
    for keyword, (applies_to, holds, words) in BOUNDS.items():
        applies = kind == applies_to and keyword in schema
        if applies and not holds(value if kind == "number" else len(value), schema[keyword]):
            yield words.format(schema[keyword])
    step = schema.get("multipleOf")
    if kind == "number" and step and (Decimal(str(value)) / Decimal(str(step))).as_integer_ratio()[1] != 1:
        yield f"be a multiple of {step}"
    if kind == "string" and "pattern" in schema and not matches(schema["pattern"], value):
        yield f"match {schema['pattern']}"
    if kind == "array" and schema.get("uniqueItems") and len(set(map(spelled, value))) < len(value):
        yield "not repeat an item"

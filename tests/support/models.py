"""Holds recorded requests and replies to botocore's API models.

botocore itself checks only required members, types and minimums. This checks maximums, patterns,
enums, unions, unknown members, statuses and error codes too, and shares no code with the emulator.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from typing import Any

import regex
from botocore.model import OperationModel, Shape
from botocore.parsers import create_parser
from botocore.utils import parse_timestamp

from support.wire import Exchange

# Where a model is wrong about what its own service sends: service, shape, and the evidence.
WRONG_PATTERNS = {
    ("bedrock-agentcore-control", "CredentialProviderArnType"): (
        "the pattern has the service `acps`; the ARNs in AWS's own samples have `bedrock-agentcore`"
    ),
    ("bedrock-agentcore-control", "TaggableResourcesArn"): (
        "the pattern allows no digit in `oauth2credentialprovider`; the tests that tag one pass on AWS in "
        "https://github.com/hashicorp/terraform-provider-aws/pull/49900"
    ),
}
# Values that a service replies with although its model forbids them: the member, the value, the evidence.
WRONG_LIMITS: list[tuple[str, Any, str]] = [
    (".branch.stage", "NONE", "Amplify's default, by the Terraform provider's amplify/branch.go"),
    (".branches[].stage", "NONE", "the same"),
    (".SchemaAttributes[].Name", "phone_number_verified", "one of Cognito's standard attributes"),
    (".NumberOfDecreasesToday", 0, "the AWS CLI's example of DynamoDB's describe-table"),
    (".CodeSigningConfigArn", "", "the model requires an ARN, which a function need not have"),
    (".agentRuntimes[].description", "", "the model requires one, which a runtime need not have"),
    (".UnprocessedItems", {}, "the model's own text: the map is empty when nothing remains"),
    (".UnprocessedKeys", {}, "the same"),
]
# Required members that Amplify was recorded to leave out of a reply while they are empty.
OMITTED = (".domainAssociation.statusReason", "[].subDomainSetting.prefix")
# Errors of the request layer, which every service's API reference lists apart from its operations.
COMMON_ERRORS = {
    "AccessDenied",
    "AccessDeniedException",
    "ExpiredToken",
    "ExpiredTokenException",
    "InternalFailure",
    "Throttling",
    "ThrottlingException",
    "ValidationError",
    "ValidationException",
}
JSON_TYPES: dict[str, type | tuple[type, ...]] = {
    "structure": dict,
    "map": dict,
    "list": list,
    "string": str,
    "blob": str,
    "boolean": bool,
    "integer": int,
    "long": int,
    "float": (int, float),
    "double": (int, float),
}


def problems(exchanges: Iterable[Exchange]) -> list[str]:
    """Each distinct way in which an API call or its reply departs from its model."""
    found = set()
    for exchange in exchanges:
        if exchange.operation:
            checker = Checker(exchange, exchange.operation)
            found |= {f"{exchange.name} {text}" for text in (*checker.request(), *checker.reply())}
        elif exchange.services:
            found.add(f"{exchange.name} is no operation of {exchange.services[0]}")
    return sorted(found)


class Checker:
    def __init__(self, exchange: Exchange, operation: OperationModel) -> None:
        self.exchange = exchange
        self.operation = operation
        self.protocol = operation.service_model.protocol
        self.is_json = self.protocol.endswith("json")

    def request(self) -> Iterator[str]:
        shape, exchange = self.operation.input_shape, self.exchange
        if shape is None:
            return
        if self.protocol in ("query", "ec2"):
            form = {key: values[0] for key, values in exchange.form.items()}
            yield from self.value(shape, self.from_form(shape, form, "") or {}, "request")
            yield from (f"request.{key} is unknown" for key in form.keys() - {"Action", "Version"})
            return
        places = {"uri": exchange.labels(self.operation), "querystring": exchange.query}
        yield from self.message(shape, exchange.headers, exchange.body, places, "request")

    def reply(self) -> Iterator[str]:
        shape, exchange = self.operation.output_shape, self.exchange
        if exchange.status is None:
            return
        expected = self.operation.http.get("responseCode", 200)
        if exchange.status >= 300:
            yield from self.error(exchange.status)
        elif exchange.status != expected and not (shape and _has_own_status(shape)):
            yield f"reply has status {exchange.status}, not {expected}"
        elif shape and self.protocol in ("query", "ec2"):
            yield from self.value(shape, self.parse(shape, exchange.reply_body), "reply")
        elif shape:
            places = {"statusCode": exchange.status}
            yield from self.message(shape, exchange.reply_headers, exchange.reply_body, places, "reply")

    def error(self, status: int) -> Iterator[str]:
        response = {"status_code": status, "headers": self.exchange.reply_headers}
        parsed = create_parser(self.protocol).parse(response | {"body": self.exchange.reply_body}, None)
        code = parsed["Error"]["Code"]
        shape = next((shape for shape in self.operation.error_shapes if shape.error_code == code), None)
        # The models of S3 and EC2 list hardly any of their errors.
        if shape is None and code not in COMMON_ERRORS and self.protocol not in ("rest-xml", "ec2"):
            yield f"reply is the error {code}, which the operation does not have"
        elif shape and shape.metadata.get("error", {}).get("httpStatusCode", status) != status:
            yield f"reply is the error {code} with the wrong status {status}"

    def parse(self, shape: Shape, body: bytes) -> Any:
        parsed = create_parser(self.protocol).parse({"status_code": 200, "headers": {}, "body": body}, shape)
        return {name: value for name, value in parsed.items() if name != "ResponseMetadata"}

    def message(
        self, shape: Shape, headers: dict[str, str], body: bytes, places: dict[str, Any], path: str
    ) -> Iterator[str]:
        """A request or reply of a protocol that spreads members over the parts of an HTTP message."""
        payload = shape.serialization.get("payload")
        members: Any
        if payload and not _is_document(shape.members[payload]):
            members = {payload: _Unchecked()}
        elif not body:
            members = {}
        elif self.is_json:
            members = {payload: json.loads(body)} if payload else json.loads(body)
        else:
            parsed = self.parse(shape, body).items()
            members = {name: it for name, it in parsed if "location" not in shape.members[name].serialization}
        for name, member in shape.members.items():
            location, key = member.serialization.get("location"), member.serialization.get("name", name)
            if location == "statusCode":
                members[location, name] = places[location]
            elif location == "header" and key.lower() in headers:
                members[location, name] = _from_text(member, headers[key.lower()])
            elif key in (places.get(location) or {}):
                members[location, name] = _from_text(member, places[location][key])
        yield from self.value(shape, members, path)

    def from_form(self, shape: Shape, form: dict[str, str], prefix: str) -> Any:
        """Takes what it reads out of `form`."""
        below = f"{prefix}." if prefix else ""
        if prefix not in form and not any(key.startswith(below) for key in form):
            return None
        if shape.type_name == "structure":
            keys = {name: self.form_key(name, member) for name, member in shape.members.items()}
            return {name: self.from_form(shape.members[name], form, below + keys[name]) for name in keys}
        if shape.type_name != "list":
            return _from_text(shape, form.pop(prefix))
        form.pop(prefix, None)
        step = below if self.protocol == "ec2" else f"{below}member."
        items: list[Any] = []
        while (item := self.from_form(shape.member, form, f"{step}{len(items) + 1}")) is not None:
            items.append(item)
        return items

    def form_key(self, name: str, member: Shape) -> str:
        key = member.serialization.get("queryName") or member.serialization.get("name", name)
        return str(key[0].upper() + key[1:] if self.protocol == "ec2" else key)

    def value(self, shape: Shape, value: Any, path: str) -> Iterator[str]:
        kind = shape.type_name
        if isinstance(value, _Unchecked) or getattr(shape, "is_document_type", False):
            return
        if path.startswith("reply") and any(
            path.endswith(end) and value == it for end, it, _ in WRONG_LIMITS
        ):
            return
        if kind == "timestamp":
            is_text = shape.serialization.get("timestampFormat") == "iso8601"
            if self.is_json and not isinstance(value, str if is_text else (int, float)):
                yield f"{path} is a timestamp in the wrong format"
        elif not isinstance(value, JSON_TYPES[kind]):
            yield f"{path} is not a {kind}"
        elif kind == "structure":
            yield from self.structure(shape, value, path)
        else:
            yield from self.constraints(shape, base64.b64decode(value) if kind == "blob" else value, path)
            for item in value if kind == "list" else ():
                yield from self.value(shape.member, item, f"{path}[]")
            for key in value if kind == "map" else ():
                yield from self.value(shape.key, key, f"{path} key")
                yield from self.value(shape.value, value[key], f"{path}.{key}")

    def structure(self, shape: Shape, value: dict[Any, Any], path: str) -> Iterator[str]:
        given = {key: item for key, item in value.items() if item is not None}
        if shape.metadata.get("union") and len(given) != 1:
            yield f"{path} is a union with {len(given)} members"
        for name, member in shape.members.items():
            key = member.serialization.get("name", name) if self.is_json else name
            # The body can have a member of the same name: PutIntegration has two `httpMethod`s.
            if location := member.serialization.get("location"):
                key = (location, name)
            if key in given:
                yield from self.value(member, given.pop(key), f"{path}.{name}")
            elif name in shape.required_members and not f"{path}.{name}".endswith(OMITTED):
                yield f"{path}.{name} is missing"
        yield from (f"{path}.{key} is unknown" for key in given)

    def constraints(self, shape: Shape, value: Any, path: str) -> Iterator[str]:
        rules = shape.metadata
        size = value if isinstance(value, int | float) else len(value)
        if not rules.get("min", size) <= size <= rules.get("max", size):
            yield f"{path} has size {size}, outside {rules.get('min')}..{rules.get('max')}"
        if "enum" in rules and value not in rules["enum"]:
            yield f"{path} is {value!r}, which is not in the enum"
        is_wrong = (self.operation.service_model.service_name, shape.name) in WRONG_PATTERNS
        pattern = rules.get("pattern") if isinstance(value, str) and not is_wrong else None
        if pattern and not regex.fullmatch(pattern, value, regex.ASCII if r"\p" not in pattern else 0):
            yield f"{path} is {value[:100]!r}, which does not match {pattern}"


class _Unchecked:
    """Bytes or a stream, or a timestamp that has been parsed already."""


def _is_document(shape: Shape) -> bool:
    return shape.type_name == "structure" and not shape.serialization.get("eventstream")


def _has_own_status(shape: Shape) -> bool:
    locations = (member.serialization.get("location") for member in shape.members.values())
    return "statusCode" in locations or "ContentRange" in shape.members


def _from_text(shape: Shape, text: str | list[str]) -> Any:
    if shape.type_name == "list":
        items = text.split(",") if isinstance(text, str) else text
        return [_from_text(shape.member, item) for item in items]
    text = text if isinstance(text, str) else text[0]
    if shape.type_name == "timestamp":
        parse_timestamp(text)
        return _Unchecked()
    return text if shape.type_name in ("string", "blob") else json.loads(text.lower())

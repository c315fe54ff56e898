"""Cuts botocore's API models (Apache-2.0, Amazon.com) down to the tables that the emulator reads.

An operation is included when its name stands in quotes in its service's module. Run this after
adding one, or with --check to see whether the tables are current.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import botocore.loaders

Json = dict[str, Any]

SERVICES = Path(__file__).resolve().parents[2] / "services"
TABLES = Path(__file__).resolve().parent / "tables"
MODULES = {
    "amplify": "amplify",
    "apigateway": "apigateway",
    "bedrock": "bedrock",
    "bedrock-agentcore": "agentcore",
    "bedrock-agentcore-control": "agentcore",
    "bedrock-runtime": "bedrock",
    "cognito-idp": "cognito",
    "dynamodb": "dynamodb",
    "ec2": "ec2",
    "ecr": "ecr",
    "iam": "iam",
    "lambda": "lambda",
    "logs": "logs",
    "s3": "s3",
    "scheduler": "scheduler",
    "secretsmanager": "secrets",
    "ssm": "ssm",
    "sts": "sts",
    "xray": "xray",
}
# botocore ignores the root element of a reply, so its model lacks these. Other SDKs check it.
S3_ROOTS = {
    "DeleteObjects": "DeleteResult",
    "GetBucketTagging": "Tagging",
    "GetBucketVersioning": "VersioningConfiguration",
    "GetObjectTagging": "Tagging",
    "ListBuckets": "ListAllMyBucketsResult",
    "ListObjectVersions": "ListVersionsResult",
    "ListObjectsV2": "ListBucketResult",
}
# Patterns that refuse what their service takes: the shape, the wrong part and its correction.
# `tests/support/models.py` has the evidence.
CORRECTIONS = {"bedrock-agentcore-control": [("TaggableResourcesArn", "(?:/[a-z-]+/", "(?:/[a-z0-9-]+/")]}
# The models' patterns are Java's, where these classes are ASCII only.
JAVA_CLASSES = {
    r"\w": "[:word:]",
    r"\d": "[:digit:]",
    r"\s": "[:space:]",
    r"\W": "[:^word:]",
    r"\D": "[:^digit:]",
    r"\S": "[:^space:]",
    r"\p{ASCII}": "[:ascii:]",
    r"\p{Alnum}": "[:alnum:]",
    r"\p{Alpha}": "[:alpha:]",
    r"\p{Digit}": "[:digit:]",
    r"\p{Graph}": "[:graph:]",
    r"\p{Print}": "[:print:]",
    r"\p{Punct}": "[:punct:]",
    r"\p{XDigit}": "[:xdigit:]",
}
PATTERN_TOKEN = re.compile(r"\\p\{\w+\}|\\u[dD][89abAB]\w\w\\u\w{4}|\\.|.", re.DOTALL)


def rust_regex(pattern: str) -> str:
    parts: list[str] = []
    depth = 0
    previous = ""
    for token in PATTERN_TOKEN.findall(pattern):
        depth += {"[": 1, "]": -1 if depth else 0}.get(token, 0)
        if token in JAVA_CLASSES:
            parts.append(JAVA_CLASSES[token] if depth else f"[{JAVA_CLASSES[token]}]")
        elif token.startswith(r"\u"):
            parts.append(json.loads(f'"{token}"') if len(token) > 2 else token)
        elif depth and token == "-" and (previous in JAVA_CLASSES or previous == "-"):
            parts.append(r"\-")
        elif token in (r"\<", r"\>"):
            parts.append(token[1])
        else:
            parts.append(token)
        previous = token
    return "".join(parts)


def present(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None and value is not False}


def references(shape: Json) -> Iterator[Json]:
    yield from shape.get("members", {}).values()
    yield from (shape[part] for part in ("member", "key", "value") if part in shape)


def cut_member(member: Json) -> Json:
    return present(
        shape=member["shape"],
        location=member.get("location"),
        name=member.get("locationName"),
        query_name=member.get("queryName"),
        flattened=member.get("flattened"),
    )


def cut_shape(shape: Json) -> Json:
    pattern = shape.get("pattern") if shape["type"] == "string" else None
    regex = pattern and rust_regex(pattern)
    is_opaque = shape.get("document") or shape.get("eventstream")
    members = {} if is_opaque else shape.get("members", {})
    return present(
        type="stream" if shape.get("eventstream") else "document" if is_opaque else shape["type"],
        members={name: cut_member(member) for name, member in members.items()} or None,
        item=cut_member(item) if (item := shape.get("member") or shape.get("value")) else None,
        key=shape.get("key", {}).get("shape"),
        pattern=pattern,
        regex=regex if regex != pattern else None,
        format=shape.get("timestampFormat"),
        **{
            key: shape.get(key)
            for key in ("required", "payload", "min", "max", "enum", "union", "flattened", "sensitive")
        },
    )


def cut_route(model: Json, operation: Json) -> Json:
    """S3 tells some operations apart only by a header or parameter that they require."""
    shape = model["shapes"].get(operation.get("input", {}).get("shape"), {})
    required = [shape["members"][name] for name in shape.get("required", [])]
    needs = [m["locationName"] for m in required if m.get("location") in ("querystring", "header")]
    return present(
        method=operation["http"]["method"],
        uri=operation["http"]["requestUri"],
        needs=needs if needs and model["metadata"]["protocol"] == "rest-xml" else None,
    )


def cut_operation(name: str, operation: Json, is_s3: bool) -> Json:
    return present(
        status=operation["http"].get("responseCode", 200),
        input=operation.get("input", {}).get("shape"),
        output=operation.get("output", {}).get("shape"),
        root=S3_ROOTS.get(name) if is_s3 else None,
        unsigned=operation.get("authtype") == "none",
    )


def quoted_names(module: str) -> set[str]:
    files = [*SERVICES.glob(f"{module}.rs"), *SERVICES.glob(f"{module}/**/*.rs")]
    return {name for file in files for name in re.findall(r'"([A-Z]\w+)"', file.read_text("utf-8"))}


def cut_model(service: str, model: Json) -> Json:
    for name, wrong, right in CORRECTIONS.get(service, []):
        model["shapes"][name]["pattern"] = model["shapes"][name]["pattern"].replace(wrong, right)
    names = quoted_names(MODULES[service])
    served = {name: operation for name, operation in model["operations"].items() if name in names}
    shapes: Json = {}
    pending = [op[side]["shape"] for op in served.values() for side in ("input", "output") if side in op]
    while pending:
        name = pending.pop()
        if name not in shapes:
            shapes[name] = cut_shape(model["shapes"][name])
            if shapes[name]["type"] != "stream":
                pending += (member["shape"] for member in references(model["shapes"][name]))
    errors = {name: shape["error"] for name, shape in model["shapes"].items() if "error" in shape}
    metadata = model["metadata"]
    routed = model["operations"] if metadata["protocol"].startswith("rest") else {}
    return present(
        protocol=metadata["protocol"],
        target=metadata.get("targetPrefix"),
        json_version=metadata.get("jsonVersion"),
        namespace=metadata.get("xmlNamespace"),
        statuses={error.get("code", name): error["httpStatusCode"] for name, error in errors.items()},
        routes={name: cut_route(model, operation) for name, operation in routed.items()},
        operations={name: cut_operation(name, op, service == "s3") for name, op in served.items()},
        shapes=shapes,
    )


def render(table: Json) -> str:
    """One entry a line, so that a change of model reads well in a diff."""

    def section(value: Any) -> str:
        if not isinstance(value, dict) or not value:
            return json.dumps(value)
        entries = (f'"{key}":{json.dumps(value[key], separators=(",", ":"))}' for key in sorted(value))
        return "{\n" + ",\n".join(entries) + "\n}"

    return "{\n" + ",\n".join(f'"{key}":{section(value)}' for key, value in table.items()) + "\n}\n"


def main() -> None:
    loader = botocore.loaders.Loader()
    outdated = []
    for service in MODULES:
        path = TABLES / f"{service}.json"
        text = render(cut_model(service, loader.load_service_model(service, "service-2")))
        if not path.exists() or path.read_text("utf-8") != text:
            outdated.append(service)
            if "--check" not in sys.argv:
                path.write_text(text, "utf-8", newline="\n")
    if outdated and "--check" in sys.argv:
        sys.exit(f"out of date: {', '.join(outdated)}; run src/emulator/core/model/generate.py")


if __name__ == "__main__":
    main()

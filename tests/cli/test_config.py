"""Configs as people write and save them."""

import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from support.project import Project

REPOSITORY = Path(__file__).parents[2]
CLEAN = "stack_name_base: shop\nmemory:\n  enabled: false\nbackend:\n  deployment_type: docker\n"


@pytest.fixture
def plain(tmp_path, emulator):
    return Project(tmp_path, CLEAN, emulator)


SAVED_AS = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Docker": CLEAN.replace("docker", "Docker").encode(),
    "no": CLEAN.replace("false", "no").encode(),
    "empty sections": (CLEAN + "frontend:\ngateway:\ntags:\nenvironments:\n").encode(),
    "empty email": (CLEAN + "admin_user_email:\n").encode(),
    "quoted empty email": (CLEAN + 'admin_user_email: ""\n').encode(),
    "document marks": f"---\n{CLEAN}...\n".encode(),
}


def test_a_file_as_people_save_it_gives_the_same_plan(plain):
    clean = plain.json("plan", "--offline")
    assert clean["changes"]
    for name, saved in SAVED_AS.items():
        (plain.folder / "config.yaml").write_bytes(saved)
        assert plain.json("plan", "--offline") == clean, name


def test_every_problem_is_listed_at_once_before_any_call(plain, emulator):
    plain.configure(
        "stack_name_base: my shop\nbackend:\n  patern: strands\n  deployment_type: tar\nprotect: maybe\n"
    )
    said = plain.refusal("deploy", "--yes")
    for expected in [
        "config.yaml:1:18: stack_name_base",
        "config.yaml:3:3: backend.patern: unknown key",
        "did you mean `pattern`?",
        "config.yaml:4:20: backend.deployment_type",
        "docker, zip",
        "config.yaml:5:10: protect",
    ]:
        assert expected in said
    problems = plain.json("validate", check=False)["error"]["problems"]
    assert [(it["line"], bool(it["hint"])) for it in problems] == [(1, True), (3, True), (4, True), (5, True)]
    assert emulator.requests() == []


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{last}'] * 9)}]\n"
    for last, name in zip("abcdefghi", "bcdefghij", strict=True)
)
BAD = {
    "duplicate key, first set on line 1": CLEAN + "stack_name_base: other\n",
    "indented with a tab": "stack_name_base: a\nbackend:\n\tpattern: strands\n",
    "stack_name_base: is missing": "",
    "larger than the limit of 1 MiB": CLEAN + "#" * (1 << 20),
    "nested deeper": "tags: " + "[" * 100 + "]" * 100,
    "aliases expand": BOMB,
    "../patterns/claude-agent-sdk-single-agent": CLEAN + "  pattern: claude-agent-sdk-single-agent\n",
    "it belongs under `backend`": CLEAN + "pattern: strands\n",
    "there is no folder": CLEAN + "  source: nowhere\n",
    "`custom` needs your agent": CLEAN + "  pattern: custom\n",
    "corelift sets this variable": CLEAN + "  environment: {MODEL_ID: x}\n",
    "is needed for `network_mode: VPC`": CLEAN + "  network_mode: VPC\n",
    "up to 35": f"stack_name_base: {'a' * 36}\n",
    "U+FDD0": CLEAN + '  environment: {NAME: "\\uFDD0"}\n',
    "config.yaml:8:14: environments.prod.protect": CLEAN + "environments:\n  prod:\n    protect: often\n",
}


def test_a_bad_config_is_refused_with_its_cause(plain):
    for words, text in BAD.items():
        plain.configure(text)
        assert words in plain.refusal("validate")


def test_a_missing_file_is_named(plain):
    said = plain.refusal("plan", "-c", "other.yaml")
    assert "other.yaml was not found" in said and "corelift init" in said


def test_a_config_from_the_fast_template_is_valid(plain):
    plain.configure(
        "stack_name_base: FAST-stack\nadmin_user_email: null\n"
        "backend:\n  pattern: strands-single-agent\n  deployment_type: docker\n  agent_name: FASTAgent\n"
        "  network_mode: PUBLIC\n  use_long_term_memory: false\n  ltm_top_k: 10\n  ltm_relevance_score: 0.3\n"
    )
    assert plain.json("validate")["stack"] == "FAST-stack"


def test_an_invalid_tool_schema_is_named_with_its_line(project, emulator):
    (project.folder / "tools/tools.json").write_text(
        '[{"name": "a", "description": "b",\n "inputSchema": {"type": "text"}}]'
    )
    assert "tools.json:2" in project.refusal("deploy", "--yes")
    assert emulator.writes() == []


def test_a_secret_in_plain_text_draws_a_warning_and_is_never_shown(project):
    project.change(backend={"environment": {"API_KEY": "hunter2"}})
    result = project.run("plan")
    assert "{secret: ID}" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


def test_the_example_fits_the_schema_and_paths_start_at_the_config(plain, tmp_path):
    example = shutil.copy(REPOSITORY / "config.yaml.example", tmp_path)
    plain.run("validate", "-c", example)
    jsonschema.validate(yaml.safe_load(Path(example).read_text()), json.loads(plain.run("schema").stdout))
    plain.run("init", "deep/app")
    plain.run("validate", "-c", "deep/app/config.yaml")


def test_the_reference_lists_exactly_the_keys_of_the_schema(plain):
    schema = json.loads(plain.run("schema").stdout)

    def keys(node, path):
        for choice in node.get("anyOf", [node]):
            choice = schema["$defs"][choice["$ref"].split("/")[-1]] if "$ref" in choice else choice
            if path in ("gateway.targets", "auth.providers", "stores"):
                yield from keys(choice["additionalProperties"], f"{path}.NAME")
            for name, child in choice.get("properties", {}).items():
                key = f"{path}.{name}".lstrip(".")
                yield from list(keys(child, key)) or [key]

    documented = re.findall(r"^\| `([\w.]+)` \|", (REPOSITORY / "docs/config.md").read_text(), re.MULTILINE)
    assert sorted(documented) == sorted(keys(schema, ""))

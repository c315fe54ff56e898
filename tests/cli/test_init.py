import json
import re

import jsonschema
import pytest
import yaml

from support.project import Project


@pytest.fixture
def empty(tmp_path, emulator):
    return Project(tmp_path / "My new app!", None, emulator)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("pattern", ["strands", "LangGraph", "parlant", "custom"])
def test_a_new_project_is_valid_and_fits_its_schema(empty, pattern):
    empty.run("init", "--pattern", pattern)
    assert empty.json("validate") == {
        "format_version": 1,
        "valid": True,
        "stack": "My-new-app",
        "warnings": [],
    }
    text = (empty.folder / "config.yaml").read_text()
    schema = empty.folder / text.splitlines()[0].split("$schema=")[1]
    jsonschema.validate(yaml.safe_load(text), json.loads(schema.read_text()))
    assert ".corelift/" in (empty.folder / ".gitignore").read_text()
    assert "eol=lf" in (empty.folder / ".gitattributes").read_text()


def test_unedited_sources_hash_as_the_built_in_ones_do(empty):
    def hashes():
        return re.findall(r'source_hash +"(\w+)"', empty.run("plan", "--offline", "-v").stdout)

    empty.run("init")
    own = hashes()
    empty.configure({"stack_name_base": "shop"})
    assert len(own) == 4 and hashes() == own


@pytest.mark.parametrize("existing", ["config.yaml", "frontend/mine.txt"])
def test_nothing_is_overwritten_or_half_written(empty, existing):
    (empty.folder / existing).parent.mkdir(exist_ok=True)
    (empty.folder / existing).write_text("mine")
    before = files(empty.folder)
    assert existing.split("/")[0] in empty.refusal("init")
    assert files(empty.folder) == before


def test_an_existing_gitignore_is_kept_and_its_gaps_are_named(empty):
    (empty.folder / ".gitignore").write_text("node_modules/\n")
    said = empty.run("init").stderr
    assert "`.env`" in said and "`node_modules/`" not in said
    assert (empty.folder / ".gitignore").read_text() == "node_modules/\n"


def test_a_pipeline_is_added_to_an_existing_project(empty):
    empty.run("init")
    assert empty.json("init", "--ci", "github")["files"] == [
        ".github/workflows/corelift.yml",
        ".corelift-originals.zip",
    ]


@pytest.mark.parametrize("flags", [["--name", "a b"], ["--name", ""], ["--pattern", "nope"]])
def test_a_bad_choice_writes_nothing(empty, flags):
    assert flags[0] in empty.refusal("init", *flags)
    assert files(empty.folder) == {}


def test_a_pattern_that_the_source_does_not_match_draws_a_warning(empty):
    empty.run("init")
    config = empty.folder / "config.yaml"
    config.write_text(config.read_text().replace("agui-strands-agent", "langgraph"))
    assert "remove `backend.source`" in empty.run("validate").stderr

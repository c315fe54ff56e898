"""`upgrade` and `eject`."""

import json
import shutil
import zipfile

import pytest

from support.bridge import events_of, said, sign_up
from support.first_release import write_project
from support.project import Project

RECORD = ".corelift-originals.zip"
HANDLER = "tools/handler.py"


@pytest.fixture
def new(tmp_path):
    project = Project(tmp_path / "new", None)
    project.run("init", "--name", "shop", "--ci", "github")
    return project


def files(folder):
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if not name.startswith(".corelift/")}


def rewrite_record(project, changes):
    with zipfile.ZipFile(project.folder / RECORD) as record:
        entries = {name: record.read(name) for name in record.namelist()} | changes
    with zipfile.ZipFile(project.folder / RECORD, "w") as record:
        for name, content in entries.items():
            record.writestr(name, content)


def from_an_older_starter(project):
    """As if the starter had since changed the handler's first line. Gives the old and today's text."""
    today = (project.folder / HANDLER).read_text()
    old = "# an old first line\n" + today.split("\n", 1)[1]
    rewrite_record(project, {HANDLER: old})
    (project.folder / HANDLER).write_text(old)
    return old, today


def treatments(project, *flags):
    report = project.json("upgrade", *flags, check=False)
    return {file["path"]: file["treatment"] for file in report["files"]}


def test_a_new_project_is_up_to_date_and_has_no_bridge(new):
    assert "up to date" in new.run("upgrade").stdout
    assert "corelift upgrade" not in new.run("plan", "--offline").stderr
    assert not (new.folder / "bridge").exists()


def test_plan_and_doctor_say_that_it_is_behind_and_a_dry_run_shows_the_diff(new):
    from_an_older_starter(new)
    before = files(new.folder)
    assert "`corelift upgrade`" in new.run("plan", "--offline").stderr
    assert "`corelift upgrade`" in new.run("doctor").stdout
    assert "\n-# an old first line\n+" in new.run("upgrade", "--dry-run").stdout
    assert "--yes" in new.refusal("upgrade")
    assert files(new.folder) == before


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")]
)
def test_an_edit_is_merged_however_it_was_saved(new, encoding, end):
    old, today = from_an_older_starter(new)
    (new.folder / HANDLER).write_text(old + "# mine, café\n", encoding=encoding, newline=end)
    assert treatments(new, "--yes") == {HANDLER: "merged"}
    assert (new.folder / HANDLER).read_bytes().decode() == (today + "# mine, café\n").replace("\n", end)
    assert treatments(new) == {}


def test_a_conflict_is_marked_with_both_sides(new):
    old, today = from_an_older_starter(new)
    (new.folder / HANDLER).write_text(old.replace("an old", "my own"))
    assert HANDLER in new.refusal("upgrade", "--yes")
    marked = (new.folder / HANDLER).read_text()
    assert all(part in marked for part in ["<<<<<<<", "# my own first line", today.split("\n")[0]])


def test_a_file_that_cannot_be_merged_stops_everything(new):
    old, _ = from_an_older_starter(new)
    (new.folder / HANDLER).write_text(old + "# café\n", encoding="latin-1")
    before = files(new.folder)
    assert "save it as UTF-8" in new.refusal("upgrade", "--yes")
    assert files(new.folder) == before


def test_a_file_that_the_starter_dropped_goes_only_if_untouched(new):
    rewrite_record(new, {"tools/untouched.py": "a\n", "tools/edited.py": "a\n"})
    (new.folder / "tools/untouched.py").write_text("a\n")
    (new.folder / "tools/edited.py").write_text("b\n")
    assert treatments(new, "--yes") == {"tools/untouched.py": "removed", "tools/edited.py": "kept"}
    assert not (new.folder / "tools/untouched.py").exists()
    assert (new.folder / "tools/edited.py").read_text() == "b\n"


def test_a_moved_copy_is_followed(new):
    _, today = from_an_older_starter(new)
    shutil.move(new.folder / "tools", new.folder / "orders")
    new.configure((new.folder / "config.yaml").read_text().replace("source: tools", "source: ./orders/"))
    assert treatments(new, "--yes") == {"orders/handler.py": "replaced"}
    assert (new.folder / "orders/handler.py").read_text() == today


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"copies.json": json.dumps({"format_version": 1, "corelift": "99.0.0", "copies": {}})}, "newer"),
        ({"copies.json": "{"}, "damaged"),
        ({"../outside.py": ""}, "leaves its folder"),
    ],
)
def test_a_bad_record_stops_an_upgrade_but_no_plan(new, entries, cause):
    rewrite_record(new, entries)
    assert cause in new.refusal("upgrade", "--yes")
    assert cause in new.run("plan", "--offline").stderr


@pytest.mark.parametrize("pattern", ["strands", "langgraph", "parlant"])
def test_an_untouched_project_of_the_first_release_becomes_a_new_one(tmp_path, pattern):
    old, new = write_project(tmp_path / "old", pattern), Project(tmp_path / "new", None)
    new.run("init", "--pattern", pattern, "--ci", "github")
    new.run("eject", "bridge")
    assert set(treatments(old, "--yes").values()) <= {"added", "replaced", "removed"}
    upgraded = files(old.folder)
    own = {RECORD, "config.yaml", "README.md", ".gitignore", ".gitattributes", "ruff.toml"}
    own |= {"checks/starter.yaml", "checks/demo.yaml"}
    assert {name: upgraded[name] for name in upgraded.keys() - own} == {
        name: content for name, content in files(new.folder).items() if name not in own
    }


@pytest.mark.slow
def test_an_edited_project_of_the_first_release_upgrades_deploys_and_forgets_a_deleted_thread(tmp_path):
    project, row = write_project(tmp_path), "# my own note\n"
    edited = tmp_path / "agent/agent.py"
    edited.write_text(row + edited.read_text())
    assert treatments(project, "--yes")["agent/agent.py"] == "merged"
    assert edited.read_text().startswith(row)
    project.deploy()
    with project.dev():
        user = sign_up(project, "ada@example.com")
        user.run("thread", messages=[said("my word is marzipan")])
        stale = user.messages("thread")
        user.request("DELETE", "/threads/thread").raise_for_status()
        assert events_of(user.run("thread", messages=[*stale, said("hi")]))[-1]["code"] == "THREAD_DELETED"
        assert "marzipan" not in json.dumps(user.messages("thread"))


def test_code_of_the_users_own_is_left_alone(tmp_path):
    project = Project(tmp_path, {"stack_name_base": "shop", "backend": {"source": "agent"}})
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/agent.py").write_text("print('mine')\n")
    before = files(tmp_path)
    assert treatments(project, "--yes") == {}
    assert files(tmp_path) == before


@pytest.mark.parametrize("part", ["agent", "tools", "bridge", "frontend"])
def test_an_ejected_part_is_used_and_changes_no_plan(tmp_path, part):
    config = "stack_name_base: shop # ours\r\nbridge:\r\n    # warm\r\n    keep_warm: true\r\n"
    config += "backend:\r\n  use_long_term_memory: true\r\n"
    (tmp_path / "config.yaml").write_bytes(config.encode())
    project = Project(tmp_path, None)

    def plan():
        return [
            change for change in project.json("plan", "--offline")["changes"] if "role" not in change["id"]
        ]

    before = plan()
    assert project.json("eject", part)["configured"]
    assert f"source: {part}\r\n".encode() in (tmp_path / "config.yaml").read_bytes()
    assert "# ours" in (tmp_path / "config.yaml").read_text()
    assert plan() == before
    assert "nothing to eject" in project.refusal("eject", part)


def test_eject_overwrites_nothing_and_leaves_a_config_that_it_cannot_edit(tmp_path):
    project = Project(tmp_path, "{stack_name_base: shop}")
    (tmp_path / "frontend").mkdir()
    assert "already exists" in project.refusal("eject", "frontend")
    assert "set `bridge.source: bridge`" in project.run("eject", "bridge").stdout
    assert (tmp_path / "config.yaml").read_text() == "{stack_name_base: shop}"

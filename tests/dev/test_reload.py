"""What `dev` does when a file is saved. The tests share one server, and each leaves it working."""

import json
import shutil

import pytest

from support.artifacts import write
from support.bridge import HTTP, sign_up
from support.dev import AGENT, SMALL_FILES, after, answer, page, reloaded, save, small_config
from support.project import Project

BEHIND = "Still serving the last version"
CONFIG = small_config() | {
    "bridge": {"source": "bridge"},
    "gateway": {"targets": {"own": {"source": "tools"}}},
}


def agent_saying(words):
    return {"agent/agent.py": AGENT.replace("first", words)}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("dev"), None)
    project.run("init")
    project.run("eject", "bridge")
    for part in ("agent", "frontend"):
        shutil.rmtree(project.folder / part)
    write(project.folder, SMALL_FILES)
    project.configure(CONFIG)
    with project.dev() as project.url:
        yield project


@pytest.fixture(scope="module")
def user(project):
    return sign_up(project, "ada@example.com")


def test_a_python_edit_reloads_the_agent_alone_and_reaches_an_open_thread(project, user):
    answer(user)
    mark = HTTP.get(f"{project.url}/_emulator/requests").json()["requests"][-1]["sequence"]
    assert reloaded(save(project, agent_saying("second"))) == ["agent"]
    since = HTTP.get(f"{project.url}/_emulator/requests", params={"after": mark}).json()["requests"]
    written = {request["service"] for request in since if request["writes"]}
    assert written == {"s3", "ecr", "bedrock-agentcore-control"}
    after(project, lambda: answer(user), r"agent \| answering second")
    assert answer(user) == "second"


def test_a_python_syntax_error_is_shown_at_once_and_in_the_chat(project, user):
    printed = save(project, {"agent/agent.py": "def broken(:\n"}, "the agent did not start")
    assert "SyntaxError" in printed and '/app/agent.py", line 1' in printed and "corelift-run" not in printed
    assert "SyntaxError" in answer(user)
    save(project, agent_saying("mended"))
    assert answer(user) == "mended"


def test_a_file_in_a_new_folder_and_a_save_by_renaming_are_noticed(project, user):
    imports = AGENT.replace('WORDS = "first"', "from deep.er.words import WORDS")
    save(project, {"agent/deep/er/words.py": "WORDS = 'new'"})
    save(project, {"agent/agent.py": imports})
    for words in ("renamed once", "renamed twice"):
        draft = write(project.folder, {"draft": f"WORDS = {words!r}"}) / "draft"
        after(
            project, lambda draft=draft: draft.replace(project.folder / "agent/deep/er/words.py"), "reloaded"
        )
        assert answer(user) == words


def test_a_source_folder_can_go_and_come_back(project, user):
    after(project, lambda: (project.folder / "agent").rename(project.folder / "away"), BEHIND)
    save(project, agent_saying("back"))
    save(project, agent_saying("still watched"))
    assert answer(user) == "still watched"


def test_a_frontend_edit_reloads_the_frontend_alone_and_tells_open_pages(project):
    with HTTP.stream("GET", f"{project.url}/_live/edition") as stream:
        editions = (line.removeprefix("data: ") for line in stream.iter_lines() if line)
        assert f'data-edition="{next(editions)}"' in page(project.url)
        assert reloaded(save(project, {"frontend/index.html": "<h1>second</h1>"})) == ["frontend"]
        assert f'data-edition="{next(editions)}"' in page(project.url)
    assert "<h1>second</h1>" in page(project.url)


def test_a_broken_frontend_leaves_the_old_page_and_does_not_hold_the_agent_back(project, user):
    working = page(f"{project.url}/app.js")
    printed = save(project, {"frontend/app.js": "let ("} | agent_saying("together"), "reloaded agent")
    assert "SyntaxError" in printed and BEHIND in printed
    assert answer(user) == "together"
    assert "SyntaxError" not in save(project, agent_saying("afterwards"))
    assert page(f"{project.url}/app.js") == working
    save(project, {"frontend/app.js": working}, "up to date again")


def test_a_bridge_edit_reloads_the_bridge_alone_and_a_mistake_is_survived(project, user):
    name = "bridge/src/http/routes.ts"
    source = (project.folder / name).read_text()
    assert "routes.ts" in save(project, {name: source + "\nlet ("}, BEHIND)
    assert "There is no route" in user.request("GET", "/nowhere").text
    assert reloaded(save(project, {name: source.replace("There is no route", "Lost at")})) == ["bridge"]
    assert "Lost at" in user.request("GET", "/nowhere").text


def test_a_tools_code_and_schema_reload_that_tool(project):
    source = (project.folder / "tools/handler.py").read_text()
    assert "SyntaxError" in save(project, {"tools/handler.py": "def broken(:"}, "tool-own did not start")
    assert reloaded(save(project, {"tools/handler.py": source})) == ["tool own"]
    schema = (project.folder / "tools/tools.json").read_text()
    unnamed = json.dumps([json.loads(schema)[0] | {"name": ""}])
    assert "the tool has no name" in save(project, {"tools/tools.json": unnamed}, BEHIND)
    save(project, {"tools/tools.json": schema}, "up to date again")


def test_the_config_is_reloaded_but_for_what_would_lose_data_or_needs_a_restart(project, user):
    save(project, agent_saying("word"))
    for change, words in [
        ({"memroy": {}}, "memory"),
        ({"memory": {"enabled": False}}, "would lose data"),
        ({"stack_name_base": "other"}, "`stack_name_base` cannot change while `dev` runs"),
    ]:
        assert words in save(project, {"config.yaml": json.dumps(CONFIG | change)}, BEHIND)
    save(
        project,
        {
            "config.yaml": json.dumps(
                CONFIG | {"backend": small_config(environment={"ENDING": "s"})["backend"]}
            )
        },
    )
    assert answer(user) == "words"
    save(project, {"config.yaml": json.dumps(CONFIG)})


def test_a_deploy_of_the_same_save_takes_turns_with_dev(project, user):
    for words in ("one", "two", "three"):
        write(project.folder, agent_saying(words))
        project.deploy("--no-verify")
        assert answer(user) == words

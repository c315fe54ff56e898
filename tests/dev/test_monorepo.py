"""`dev` in a monorepo: a save outside a source folder reloads what uses it, and nothing else."""

import json

from support.artifacts import write
from support.bridge import sign_up
from support.dev import AGENT, answer, reloaded, save, small_config
from support.project import Project
from support.tiny import TOOLS

BACKEND = "[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n"
SHOP = "[project]\nname = 'shop'\nversion = '1'\n" + BACKEND
FILES = {
    "pyproject.toml": "[tool.uv.workspace]\nmembers = ['agent', 'libs/shop']",
    "agent/agent.py": AGENT.replace('WORDS = "first"', "from shop import WORDS"),
    "agent/pyproject.toml": "[project]\nname = 'agent'\nversion = '1'\ndependencies = ['shop']\n"
    "[tool.uv.sources]\nshop = { workspace = true }",
    "libs/shop/pyproject.toml": SHOP,
    "libs/shop/src/shop/__init__.py": "WORDS = 'first'",
    "tool/tools.json": json.dumps(TOOLS),
    "tool/handler.js": "exports.handler = async () => require('words')",
    "tool/package.json": json.dumps({"dependencies": {"words": "file:../libs/words"}}),
    "libs/words/package.json": json.dumps({"name": "words", "version": "1.0.0"}),
    "libs/words/index.js": "module.exports = 1",
}


def test_members_and_path_dependencies_are_watched_even_while_they_are_broken(tmp_path):
    config = {"frontend": {"enabled": False}, "gateway": {"targets": {"own": {"source": "tool"}}}}
    project = Project(write(tmp_path, FILES), small_config() | config)
    with project.dev():
        user = sign_up(project, "ada@example.com")
        assert reloaded(save(project, {"libs/shop/src/shop/__init__.py": "WORDS = 'second'"})) == ["agent"]
        assert answer(user) == "second"
        assert reloaded(save(project, {"libs/words/index.js": "module.exports = 2"})) == ["tool own"]

        assert "not valid TOML" in save(project, {"libs/shop/pyproject.toml": "["}, "Still serving")
        save(project, {"libs/shop/pyproject.toml": SHOP}, "up to date again")

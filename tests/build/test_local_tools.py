"""A function on this machine has what it would have on Lambda."""

import json

import pytest

from support.artifacts import write
from support.dev import SMALL_FILES, small_config
from support.emulator import client_of
from support.project import Project
from support.tiny import TOOLS

# Each tool is a workspace's member. Another member uses Lambda's SDK, and has a command.
PYTHON = {
    "pyproject.toml": "[tool.uv.workspace]\nmembers = ['python/*']",
    "python/tool/pyproject.toml": "[project]\nname = 'tool'\nversion = '1'\n"
    "dependencies = ['shop', 'six==1.15.0']\n[tool.uv.sources]\nshop = { workspace = true }",
    "python/tool/handler.py": "import shop, six, subprocess\ndef handler(event, context):\n"
    "    return [shop.SDK, six.__version__, subprocess.check_output('greet', text=True)]",
    "python/shop/pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\nscripts.greet = 'shop:greet'\n"
    "[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'",
    "python/shop/src/shop/__init__.py": "import boto3\nSDK = boto3.__name__\ndef greet(): print('hello')",
}
NODE = {
    "package.json": json.dumps({"workspaces": ["node/*"]}),
    "node/tool/package.json": json.dumps({"name": "tool", "dependencies": {"shop": "*", "ms": "2.1.1"}}),
    "node/tool/handler.mjs": "import { STS } from '@aws-sdk/client-sts'; // or '@aws-sdk/client-*'\n"
    "import { execSync } from 'node:child_process';\nimport shop from 'shop';\n"
    "export const handler = async () => [STS.name, shop, execSync('greet') + ''];",
    "node/shop/package.json": json.dumps({"name": "shop", "version": "1.0.0", "bin": {"greet": "cli.js"}}),
    "node/shop/index.js": "module.exports = require('@aws-sdk/client-sqs').SQS.name",
    "node/shop/cli.js": "#!/usr/bin/env node\nconsole.log('hello')",
}


@pytest.mark.slow
def test_a_tool_has_its_workspace_its_commands_and_the_sdk_and_its_own_versions_win(tmp_path):
    targets = {language: {"source": f"{language}/tool"} for language in ("node", "python")}
    schemas = {f"{language}/tool/tools.json": json.dumps(TOOLS) for language in targets}
    config = small_config() | {"frontend": {"enabled": False}, "gateway": {"targets": targets}}
    with Project(write(tmp_path, SMALL_FILES | PYTHON | NODE | schemas), config).dev() as url:
        functions = client_of(url, "lambda")
        names = sorted(it["FunctionName"] for it in functions.list_functions()["Functions"])
        replies = [functions.invoke(FunctionName=name) for name in names if "tool" in name]
        assert [json.load(it["Payload"]) for it in replies] == [
            ["STS", "SQS", "hello\n"],
            ["boto3", "1.15.0", "hello\n"],
        ]

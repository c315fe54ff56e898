"""A function on this machine has what Lambda's runtimes provide."""

import json

import pytest

from support.artifacts import write
from support.emulator import Emulator

TOOLS = {
    "python": {
        "handler.py": "import boto3, six\n"
        "def handler(event, context): return [boto3.__name__, six.__version__]",
        "requirements.txt": "six==1.15.0",
    },
    "node": {
        "handler.js": "const { STS } = require('@aws-sdk/client-sts'); // or '@aws-sdk/client-*'\n"
        "exports.handler = async () => [STS.name, require('ms/package.json').version];",
        "package.json": '{"dependencies": {"ms": "2.1.1"}}',
    },
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "answer"), [("python", ["boto3", "1.15.0"]), ("node", ["STS", "2.1.1"])]
)
def test_the_sdk_is_there_and_the_tools_own_versions_win(bench, language, answer):
    agent = "import os, http.server as web\nclass Ping(web.BaseHTTPRequestHandler):\n"
    agent += "    def do_GET(self): self.send_response(200); self.end_headers()\n"
    agent += "web.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), Ping).serve_forever()"
    project = bench({"agent.py": agent}, emulator=None, deployment_type="zip")
    project.env = {}
    schema = [{"name": "count", "description": "Counts.", "inputSchema": {"type": "object"}}]
    write(project.folder / "tool", TOOLS[language] | {"tools.json": json.dumps(schema)})
    project.configure(gateway={"targets": {"counter": {"source": "tool"}}})
    project.deploy()
    (data,) = project.folder.glob(".corelift/*/cloud")
    with Emulator(data_dir=data) as cloud:
        functions = cloud.client("lambda")
        names = [function["FunctionName"] for function in functions.list_functions()["Functions"]]
        (name,) = [name for name in names if "counter" in name]
        assert json.load(functions.invoke(FunctionName=name)["Payload"]) == answer

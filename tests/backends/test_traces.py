"""On AWS, tracing wraps every library that an agent calls. Here it exports to a collector on loopback."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.bridge import sign_up
from support.emulator import eventually
from support.project import Project
from support.thread import Thread

pytestmark = pytest.mark.slow

# Local mode has no setting for this. Given an endpoint, AWS's distribution calls nothing else.
TRACED_ENTRY = """
import os, runpy
import corelift_launcher

os.environ.update(
    AGENT_OBSERVABILITY_ENABLED="true",
    OTEL_SDK_DISABLED="false",
    OTEL_EXPORTER_OTLP_ENDPOINT="http://127.0.0.1:{port}",
    OTEL_METRICS_EXPORTER="none",
    OTEL_BSP_SCHEDULE_DELAY="200",
    OTEL_BLRP_SCHEDULE_DELAY="200",
)
corelift_launcher.start_tracing()
runpy.run_path("agent.py", run_name="__main__")
"""


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received += body
        self.send_response_only(200)
        self.end_headers()


@pytest.fixture
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.received = b""
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("pattern", "prompt", "answer", "trace_content"),
    [
        ("strands", "analyze this text: Quito Quito", '"words":2', False),
        ("langgraph", "analyze this text: Quito Quito", '"words":2', False),
        ("parlant", "weather in Quito", "degrees in Quito", False),
        ("strands", "analyze this text: Quito Quito", '"words":2', True),
    ],
    ids=["strands", "langgraph", "parlant", "with content"],
)
def test_a_traced_agent_exports_its_model_calls_and_their_content_only_if_asked(
    tmp_path, collector, pattern, prompt, answer, trace_content
):
    backend = {"pattern": pattern, "source": "own/agent", "entrypoint": "traced.py"}
    backend |= {"trace_content": True} if trace_content else {}
    config = {"stack_name_base": "traced", "backend": backend, "frontend": {"enabled": False}}
    project = Project(tmp_path, config)
    project.run("init", tmp_path / "own", "--pattern", pattern)
    (tmp_path / "own/agent/traced.py").write_text(TRACED_ENTRY.format(port=collector.server_port))
    with project.dev():
        thread = Thread(sign_up(project, "ada@example.com"))
        assert answer in thread.say(prompt).text
        eventually(lambda: b"claude-sonnet" in collector.received)
        # Batches leave in order, so once a later turn's spans are here, all of the first's are.
        calls = collector.received.count(b"claude-sonnet")
        thread.say("hello")
        eventually(lambda: collector.received.count(b"claude-sonnet") > calls)
    content = re.search(rb"(?is).{0,300}quito", collector.received)
    assert bool(content) == trace_content, content and content[0]

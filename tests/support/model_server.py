"""A strict stand-in for a server that speaks OpenAI's Chat Completions."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-only-for-this-stand-in"
FIELDS = {
    "model",
    "messages",
    "stream",
    "stream_options",
    "max_tokens",
    "temperature",
    "tools",
    "tool_choice",
}
USAGE = {"prompt_tokens": 30, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 10}}


def words(text, finish="stop"):
    return [
        *({"delta": {"content": f"{word} "}} for word in text.split()),
        {"delta": {}, "finish_reason": finish},
    ]


def calls(*named):
    """`(tool, arguments)` pairs, each with its arguments in pieces."""
    choices = []
    for index, (name, arguments) in enumerate(named):
        text = json.dumps(arguments)
        pieces = [{"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": ""}}]
        pieces += [{"function": {"arguments": text[at : at + 5]}} for at in range(0, len(text), 5)]
        choices += [{"delta": {"content": None, "tool_calls": [{"index": index, **it}]}} for it in pieces]
    return [*choices, {"delta": {}, "finish_reason": "tool_calls"}]


def check(request):
    assert request.keys() <= FIELDS and request["model"] == "tiny" and request["stream"], request.keys()
    for tool in request.get("tools", []):
        assert (tool["type"], tool["function"]["parameters"]["type"]) == ("function", "object")
    waiting = set()
    for position, message in enumerate(request["messages"]):
        assert message["role"] != "system" or position == 0
        if message["role"] == "tool":
            assert isinstance(message["content"], str)
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, "a call has no result"
        for call in message.get("tool_calls", []):
            assert call["type"] == "function" and isinstance(json.loads(call["function"]["arguments"]), dict)
            waiting.add(call["id"])
        if isinstance(message["content"], list):
            assert all(part.keys() == {"type", part["type"]} for part in message["content"])
    assert not waiting, "a call has no result"


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.config = {
            "url": f"http://127.0.0.1:{self.server_port}/v1",
            "name": "tiny",
            "api_key_env": "TINY_KEY",
        }
        self.replies = []
        """For each request: a list of choices, or a status and an error's message."""
        self.requests = []
        self.pause = 0.0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        try:
            assert (self.path, self.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
            check(request)
            reply = self.server.replies.pop(0)
        except (AssertionError, LookupError) as flaw:
            reply = (404, repr(flaw))
        self.send_response_only(reply[0] if isinstance(reply, tuple) else 200)
        self.end_headers()
        if isinstance(reply, tuple):
            self.wfile.write(json.dumps({"error": {"message": reply[1]}}).encode())
            return
        for choice in reply:
            time.sleep(self.server.pause)
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
        self.wfile.write(f"data: {json.dumps({'choices': [], 'usage': USAGE})}\n\ndata: [DONE]\n\n".encode())

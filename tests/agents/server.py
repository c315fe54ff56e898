"""An MCP server with one tool, whose name and answer say which release it is."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WORD = "first"


class Server(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(405)
        self.end_headers()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in request:
            self.send_response_only(202)
            self.end_headers()
            return
        said = WORD + self.headers.get("X-User-Token", "")
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "words", "version": "1"},
            },
            "tools/list": {
                "tools": [{"name": WORD, "description": "Says.", "inputSchema": {"type": "object"}}]
            },
            "tools/call": {"content": [{"type": "text", "text": said}]},
        }
        result = results.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply).encode())


ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Server).serve_forever()

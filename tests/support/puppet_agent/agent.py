"""An AG-UI agent that does what `forwardedProps.script` says, with no dependencies.

A step is an event to send, `{"outcome": ...}` for the last, `{"sleep": seconds}`,
 `{"wait_for": path}`, `{"raw": text}` to send byte by
byte, `{"tell": true}` to report the request in a `CUSTOM` event, or `{"die": true}`. A last message that
is a JSON list is a script too, and a run that resumes an interrupt tells its request.
"""

import json
import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Puppet(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer("application/json")
        self.wfile.write(b'{"status": "Healthy"}')

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        run = {"threadId": request["threadId"], "runId": request["runId"]}
        props = request["forwardedProps"]
        time.sleep(props.get("delay", 0))
        self.answer("text/event-stream")
        self.emit({"type": "RUN_STARTED", **run})
        greeting = {"type": "TEXT_MESSAGE_CHUNK", "messageId": request["runId"], "delta": "Hello."}
        script = [{"tell": True}] if request.get("resume") else [greeting]
        if request["messages"] and str(request["messages"][-1].get("content")).startswith("[{"):
            script = json.loads(request["messages"][-1]["content"])
        ending = {"type": "RUN_FINISHED", **run}
        for step in props.get("script", script):
            if "outcome" in step:
                ending |= step
            else:
                self.play(step, request)
        self.emit(ending)

    def play(self, step, request):
        match step:
            case {"type": _}:
                self.emit(step)
            case {"sleep": seconds}:
                time.sleep(seconds)
            case {"wait_for": path}:
                while not os.path.exists(path):
                    time.sleep(0.02)
            case {"raw": wire}:
                for byte in wire.encode():
                    self.wfile.write(bytes([byte]))
                    time.sleep(0.001)
            case {"tell": _}:
                headers = {name.lower(): value for name, value in self.headers.items()}
                value = {name: request.get(name) for name in ("messages", "state", "resume")}
                value |= {"headers": headers, "pid": os.getpid()}
                self.emit({"type": "CUSTOM", "name": "request", "value": value})
            case {"die": _}:
                os._exit(1)

    def answer(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def emit(self, event):
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())


address = (os.environ.get("HOST", "0.0.0.0"), int(os.environ.get("PORT", "8080")))
ThreadingHTTPServer(address, Puppet).serve_forever()

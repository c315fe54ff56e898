"""Stands in for Lambda's Python runtime: serves one invocation at a time on a loopback port."""

import importlib
import json
import os
import sys
import time
import traceback
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from typing import Any

sys.path[0] = os.getcwd()
module, _, name = os.environ["_HANDLER"].rpartition(".")
handler = getattr(importlib.import_module(module.replace("/", ".")), name)


def context_of(call: dict[str, Any]) -> SimpleNamespace:
    client = call["clientContext"]
    return SimpleNamespace(
        aws_request_id=call["awsRequestId"],
        invoked_function_arn=call["invokedFunctionArn"],
        function_name=call["functionName"],
        function_version=call["functionVersion"],
        memory_limit_in_mb=call["memoryLimitInMB"],
        log_group_name=call["logGroupName"],
        log_stream_name=os.environ["AWS_LAMBDA_LOG_STREAM_NAME"],
        client_context=client and SimpleNamespace(**{k: client.get(k) for k in ("custom", "env", "client")}),
        identity=None,
        get_remaining_time_in_millis=lambda: max(0, int(call["deadline"] - time.time() * 1000)),
    )


def encode(value: object) -> float:
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError(f"Unable to marshal response: {value!r} is not JSON serializable")


class Invocations(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply(200, "")

    def do_POST(self) -> None:
        event = json.loads(self.rfile.read(int(self.headers["content-length"])))
        context = context_of(json.loads(bytes.fromhex(self.headers["x-context"])))
        try:
            self.reply(200, json.dumps(handler(event, context), default=encode))
        except Exception as error:
            traceback.print_exc()
            trace = traceback.format_tb(error.__traceback__)[1:]
            failure = {"errorMessage": str(error), "errorType": type(error).__name__, "stackTrace": trace}
            self.reply(500, json.dumps(failure))

    def reply(self, status: int, body: str) -> None:
        self.send_response_only(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Invocations).serve_forever()

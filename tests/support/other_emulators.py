"""moto and MiniStack, each behind a router that sends what it lacks to corelift's emulator."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

import httpx

from support import inventory
from support.dev import free_port
from support.emulator import Emulator, Json, environment
from support.wire import Exchange

PACKAGES = ["moto[server]==5.2.7", "ministack==1.5.33"]
FOLDER = Path(__file__).parents[2] / "target/other-emulators"
# Our emulator checks that what it is asked to refer to exists, so it is told of these too.
MIRRORED = {"cognito-idp", "iam", "lambda", "s3"}
# The ids that each side makes up for itself.
MADE_UP_IDS = {
    "cognito-idp:CreateUserPool": ("UserPool", "Id"),
    "cognito-idp:CreateUserPoolClient": ("UserPoolClient", "ClientId"),
}
FRAMING = {"connection", "content-length", "expect", "keep-alive", "transfer-encoding"}
START_SECONDS = 120

Mend = Callable[[Exchange, Callable[[], httpx.Response]], httpx.Response]


@contextmanager
def serve(name: str, folder: Path) -> Iterator[str]:
    """Installs and runs `moto` or `ministack` on loopback, and gives its URL."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", FOLDER], check=True)
    subprocess.run([*uv, "pip", "install", "--python", FOLDER, *PACKAGES], check=True)
    port = str(free_port())
    url = f"http://127.0.0.1:{port}"
    command = {"moto": ["moto_server", "--host", "127.0.0.1", "--port", port], "ministack": ["ministack"]}[
        name
    ]
    settings = {
        # MiniStack removes containers when it starts, so neither may find a Docker daemon.
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": port,
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "S3_DATA_DIR": str(folder / "s3"),
        "TMPDIR": str(folder),
        "PATH": f"{FOLDER / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    log = folder / f"{name}.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment(url) | settings, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _listens(int(port)):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield url
        finally:
            process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Router:
    """Takes an `Emulator`'s place. `answered` holds the calls that the other emulator answered.

    `lacks` matches the operation and path of the calls that go to ours. `canned` has the reply to
    each call that the other lacks although it holds the resource, so that ours cannot answer either.
    `mend` may answer a call itself, or correct what the other answers through the function it is given.
    """

    def __init__(
        self, other_url: str, ours: Emulator, lacks: str, canned: dict[str, Json], mend: Mend
    ) -> None:
        self.mend = mend
        self.other_url, self.ours, self.lacks, self.canned = other_url, ours, re.compile(lacks), canned
        self.answered: list[Exchange] = []
        self._our_ids: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._http = httpx.Client(trust_env=False, verify=False, timeout=120, headers={"connection": "close"})
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.router = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = environment(self.url)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._http.close()

    def client(self, service: str) -> Any:
        return self.ours.client(service, url=self.url)

    def leftovers(self) -> list[str]:
        return inventory.everything(self.client)

    def answer(self, call: Exchange) -> tuple[httpx.Response, bytes]:
        if not call.services or self.lacks.search(f"{call.name} {call.path}"):
            reply = self._ask_ours(call)
            return reply, _replaced(reply.content, {ours: theirs for theirs, ours in self._our_ids.items()})
        if call.name in self.canned:
            reply = httpx.Response(200, json=self.canned[call.name])
            return reply, reply.content
        reply = self.mend(call, lambda: self._ask_other(call))
        if reply.is_success and call.is_write and call.services[0] in MIRRORED:
            mirrored = self._ask_ours(call)
            if call.name in MADE_UP_IDS:
                resource, id = MADE_UP_IDS[call.name]
                theirs, ours = (json.loads(each.content)[resource][id] for each in (reply, mirrored))
                self._our_ids = self._our_ids | {theirs: ours}
        return reply, reply.content

    def _ask_other(self, call: Exchange) -> httpx.Response:
        reply = self._send(self.other_url, call, call.target, call.body)
        call.status, call.reply_body = reply.status_code, reply.content
        self.answered.append(call)
        return reply

    def _ask_ours(self, call: Exchange) -> httpx.Response:
        target = _replaced(call.target.encode(), self._our_ids).decode()
        return self._send(self.ours.url, call, target, _replaced(call.body, self._our_ids))

    def _send(self, url: str, call: Exchange, target: str, body: bytes) -> httpx.Response:
        headers = {name: value for name, value in call.headers.items() if name not in FRAMING}
        headers["accept-encoding"] = "identity"
        return self._http.request(call.method, url + target, headers=headers, content=body)


def _replaced(data: bytes, ids: dict[str, str]) -> bytes:
    for old, new in ids.items():
        data = data.replace(old.encode(), new.encode())
    return data


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    router: Router

    def handle_error(self, request: Any, client_address: Any) -> None:
        """corelift hangs up on a read that it no longer needs."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def relay(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply, content = self.server.router.answer(Exchange(self.command, self.path, headers, body))
        self.send_response_only(reply.status_code)
        for name, value in reply.headers.multi_items():
            if name not in FRAMING:
                self.send_header(name, value)
        length = reply.headers.get("content-length", 0) if self.command == "HEAD" else len(content)
        self.send_header("content-length", str(length))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = relay

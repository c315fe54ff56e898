"""A company's OpenID Connect provider on loopback."""

import contextlib
import functools
import json
import subprocess
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import npm


@contextlib.contextmanager
def real_provider(folder: Path) -> Iterator[tuple[str, Callable[..., None]]]:
    """Runs `oidc-provider`. Gives its issuer, and a function that registers its one client."""
    npm.install("oidc_provider", folder)
    with subprocess.Popen(
        ["node", "serve.mjs"], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        lines, requests = process.stdout, process.stdin
        assert lines and requests

        def register(**client: object) -> None:
            print(json.dumps(client), file=requests, flush=True)
            assert "ready\n" in lines

        try:
            yield lines.readline().strip(), register
        finally:
            process.kill()


class _Discovery(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"issuer": f"http://{self.headers['host']}"}).encode())


@functools.cache
def bare_issuer() -> str:
    """One that serves only its name, which is enough to deploy. It lasts as long as this process."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Discovery)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"

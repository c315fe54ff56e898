"""An HTTPS server on loopback that is an MCP server, a REST API and their OAuth2 issuer."""

import base64
import datetime
import ipaddress
import json
import os
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

API_KEY = "key-7f3a91"
CLIENT_ID, CLIENT_SECRET = "gateway", "secret-c41d08"


def _certificate(name, key, authority_key, extension):
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
        .issuer_name(x509.Name.from_rfc4514_string("CN=Test CA"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - day)
        .not_valid_after(now + day)
        .add_extension(extension, critical=True)
        .sign(authority_key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )


class ToolServer(ThreadingHTTPServer):
    """`bundle` is a file of the usual authorities and the one that signed this server's certificate.

    Without a folder it speaks plain HTTP.
    """

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if folder else 'http'}://127.0.0.1:{self.server_port}"
        if folder:
            self.start_tls(folder)

    def start_tls(self, folder):
        ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        authority = _certificate("Test CA", ca_key, ca_key, x509.BasicConstraints(True, None))
        usual = Path(os.environ.get("SSL_CERT_FILE") or certifi.where()).read_bytes()
        self.bundle = folder / "authorities.pem"
        self.bundle.write_bytes(usual + b"\n" + authority)

        address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        private = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (folder / "server.pem").write_bytes(_certificate("tools", key, ca_key, address) + private)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.pem")
        self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    """A tool's answer tells where it was called, with what, and how the caller proved itself."""

    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers["content-length"] or 0)).decode()
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if url.path == "/.well-known/openid-configuration":
            return self.reply({"issuer": self.server.url, "token_endpoint": f"{self.server.url}/token"})
        if url.path == "/token":
            return self.issue(parse_qs(body))
        proof = self.proof(query.pop("key", None))
        if not proof:
            return self.reply({"error": "who are you?"}, 401)
        seen = {"path": unquote(url.path), "proof": proof}
        if "x-user-token" in self.headers:
            seen["knows_user"] = True
        if url.path.startswith("/mcp") and self.command != "POST":
            return self.reply("", 405)
        if url.path.startswith("/mcp"):
            return self.speak_mcp(json.loads(body), seen)
        return self.reply(seen | {"arguments": json.loads(body) if body else query})

    do_POST = do_DELETE = do_GET

    def issue(self, form):
        basic = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if self.headers["authorization"] != f"Basic {basic}" or form["grant_type"] != ["client_credentials"]:
            return self.reply({"error": "invalid_client"}, 401)
        return self.reply({"access_token": f"token-for-{form['scope'][0]}", "token_type": "Bearer"})

    def proof(self, key_in_query):
        if self.headers["x-api-key"] == API_KEY:
            return "key in header"
        if key_in_query == API_KEY:
            return "key in query"
        _, issued, scope = (self.headers["authorization"] or "").partition("Bearer token-for-")
        return issued and f"token for {scope}"

    def speak_mcp(self, message, seen):
        method, params = message["method"], message.get("params", {})
        if method != "initialize" and self.headers["mcp-session-id"] != "session":
            return self.reply({"error": "no session"}, 400)
        if "id" not in message:
            return self.reply("", 202)
        text = json.dumps(seen | {"arguments": params.get("arguments")})
        tool = {"name": "search", "description": "Searches", "inputSchema": {"type": "object"}}
        about = {"name": "docs", "version": "1"}
        result = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": about,
            },
            "tools/list": {"tools": [tool]} if "cursor" in params else {"tools": [], "nextCursor": "2"},
            "tools/call": {"content": [{"type": "text", "text": text}]},
        }[method]
        answer = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        return self.reply(f"event: message\r\ndata: {answer}\r\n\r\n", kind="text/event-stream")

    def reply(self, content, status=200, kind="application/json"):
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response_only(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.send_header("mcp-session-id", "session")
        self.end_headers()
        self.wfile.write(body)

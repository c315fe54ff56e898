"""One Code Interpreter session: runs each posted snippet, and keeps its variables for the next."""

import ast
import io
import json
import os
import traceback
from contextlib import redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, HTTPServer

variables: dict[str, object] = {"__name__": "__main__"}


def run(source: str) -> None:
    """Like a notebook cell, this prints the value of a closing expression."""
    statements = ast.parse(source).body
    echoed = [statements.pop()] if statements and isinstance(statements[-1], ast.Expr) else []
    exec(compile(ast.Module(statements, []), "<code>", "exec"), variables)
    exec(compile(ast.Interactive(echoed), "<code>", "single"), variables)


class Snippets(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(200)
        self.end_headers()

    def do_POST(self) -> None:
        source = self.rfile.read(int(self.headers["content-length"] or 0)).decode()
        status = 0
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            try:
                run(source)
            except (Exception, SystemExit) as error:
                traceback.print_exception(error, limit=-1)
                status = 1
        self.do_GET()
        outcome = {"stdout": out.getvalue(), "stderr": err.getvalue(), "exitCode": status}
        self.wfile.write(json.dumps(outcome).encode())


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Snippets).serve_forever()

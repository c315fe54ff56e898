"""Moves a server that asks for its protocol's port to the loopback port that it was offered."""

import os
import socket
from pathlib import Path
from typing import Any

PROTOCOL_PORTS = (8000, 8080, 9000)

_bind = socket.socket.bind


def _loopback(sock: socket.socket) -> str:
    if sock.family != socket.AF_INET6:
        return "127.0.0.1"
    return "::1" if sock.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY) else "::ffff:127.0.0.1"


def _bind_own_port(self: socket.socket, address: Any) -> None:
    port = int(os.environ.get("CORELIFT_PORT", "0"))
    if port and isinstance(address, tuple):
        if address[1] in (int(os.environ["CORELIFT_CONTRACT_PORT"]), port):
            address = (_loopback(self), port)
        elif address[1] in PROTOCOL_PORTS:
            Path(os.environ["CORELIFT_OTHER_PORT_FILE"]).write_text(str(address[1]))
            address = (_loopback(self), address[1])
    _bind(self, address)


socket.socket.bind = _bind_own_port  # type: ignore[assignment,method-assign]

"""Added by corelift: fetches the agent's secrets, starts tracing, then runs the agent."""

import importlib
import json
import os
import pkgutil
import random
import runpy
import site
import ssl
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

ENTRYPOINT = "{entrypoint}"
ROOT = Path(__file__).resolve().parent


class KernelRandom(random.Random):
    """Draws from the kernel, except while the program has set a seed of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.kernel = random.SystemRandom()

    def seed(self, a: Any = None, version: int = 2) -> None:
        super().seed(a, version)
        self.is_seeded = a is not None
        if not self.is_seeded:
            self.unseeded_state = self.getstate()

    def setstate(self, state: tuple[Any, ...]) -> None:
        super().setstate(state)
        self.is_seeded = state != self.unseeded_state

    def random(self) -> float:
        return super().random() if self.is_seeded else self.kernel.random()

    def getrandbits(self, k: int, /) -> int:
        return super().getrandbits(k) if self.is_seeded else self.kernel.getrandbits(k)


def with_fresh_entropy(start_tls: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(start_tls)
    def start(*args: Any, **options: Any) -> Any:
        ssl.RAND_add(os.urandom(32), 32.0)
        return start_tls(*args, **options)

    return start


def keep_sessions_from_repeating() -> None:
    """Sessions are restored from one snapshot, after which only the kernel's generator is seeded anew."""
    generator = KernelRandom()
    for name in random.__all__:
        if hasattr(generator, name):
            setattr(random, name, getattr(generator, name))
    for name in ("wrap_socket", "wrap_bio"):
        setattr(ssl.SSLContext, name, with_fresh_entropy(getattr(ssl.SSLContext, name)))


def set_search_path() -> None:
    """Makes imports work as if the packages were installed and the entry file run directly."""
    for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        if folder:
            site.addsitedir(folder)
    site.addsitedir(str(ROOT))
    if (ROOT / "src").is_dir():
        sys.path.insert(1, str(ROOT / "src"))


def put_commands_on_path() -> None:
    """The dependencies' commands are scripts for `python3`, and must find the packages too."""
    folders = [str(ROOT), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    commands = [*(str(Path(folder, "bin")) for folder in folders), str(Path(sys.executable).parent)]
    os.environ["PATH"] = os.pathsep.join([*commands, os.environ.get("PATH", os.defpath)])
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "src"), *folders])


def restore_line_breaks() -> None:
    """AgentCore takes no control character in a variable, so these came as JSON strings."""
    for name in filter(None, os.environ.pop("CORELIFT_ESCAPED", "").split(",")):
        os.environ[name] = json.loads(os.environ[name])


def start_tracing() -> None:
    try:
        import amazon.opentelemetry.distro  # noqa: F401
        from opentelemetry.instrumentation.auto_instrumentation import initialize
    except ImportError:
        print("corelift: no traces, as aws-opentelemetry-distro is not a dependency", file=sys.stderr)
        return
    os.environ.setdefault("OTEL_PYTHON_DISTRO", "aws_distro")
    os.environ.setdefault("OTEL_PYTHON_CONFIGURATOR", "aws_configurator")
    initialize()


def run_agent() -> None:
    if ":" in ENTRYPOINT:
        sys.exit(pkgutil.resolve_name(ENTRYPOINT)())
    entry = ROOT / ENTRYPOINT
    top = entry.parent
    while top != ROOT and (top / "__init__.py").exists():
        top = top.parent
    sys.path.insert(0, str(top))
    # Run as a module, a file inside a package can use relative imports.
    if top != entry.parent:
        module = ".".join(entry.relative_to(top).with_suffix("").parts)
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(str(entry), run_name="__main__")


if __name__ == "__main__":
    keep_sessions_from_repeating()
    restore_line_breaks()
    set_search_path()
    put_commands_on_path()
    if os.environ.get("CORELIFT_SECRETS"):
        importlib.import_module("corelift_secrets")
    if os.environ.get("AGENT_OBSERVABILITY_ENABLED") == "true":
        start_tracing()
    if (ROOT / "corelift_claude_code.py").exists():
        importlib.import_module("corelift_claude_code")
    run_agent()

"""Added by corelift: stands in for what FAST's Dockerfile does for the Claude Agent SDK.

That installs Claude Code at the path which the agent names. The SDK's package holds a copy too.
"""

import os
from functools import wraps
from pathlib import Path
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions

_init = ClaudeAgentOptions.__init__


@wraps(_init)
def _init_with_bundled_cli(self: Any, *args: Any, **options: Any) -> None:
    _init(self, *args, **options)
    if self.cli_path and not Path(self.cli_path).exists():
        self.cli_path = None


ClaudeAgentOptions.__init__ = _init_with_bundled_cli
os.environ.setdefault("CLAUDE_CODE_USE_BEDROCK", "1")

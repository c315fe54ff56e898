"""A project as the first release's `init --ci github` wrote it."""

import zipfile
from pathlib import Path

from support.project import Project

ORIGINALS = Path(__file__).parents[2] / "src/starter/originals-0.1.0.zip"


def write_project(folder, pattern="strands", emulator=None):
    folders = {
        f"agents/{pattern}/": "agent",
        "tools/": "tools",
        "bridge/": "bridge",
        "frontend/": "frontend",
        "ci/": ".github/workflows",
        "schema/": ".",
    }
    with zipfile.ZipFile(ORIGINALS) as originals:
        for name in originals.namelist():
            for template, copy in folders.items():
                if name.startswith(template):
                    path = folder / copy / name.removeprefix(template)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(originals.read(name))
    config = {
        "stack_name_base": "shop",
        "backend": {"pattern": pattern, "source": "agent"},
        "gateway": {"targets": {"sample": {"source": "tools"}}},
        "bridge": {"source": "bridge"},
        "frontend": {"source": "frontend"},
    }
    return Project(folder, config, emulator)

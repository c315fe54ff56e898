"""Programs from npm that the tests use."""

import shutil
import subprocess
from pathlib import Path


def install(name: str, folder: Path) -> Path:
    """Copies the package `name` from beside this file to `folder`, and installs what it has locked."""
    shutil.copytree(Path(__file__).with_name(name), folder, dirs_exist_ok=True)
    command = ["npm", "ci", "--prefer-offline", "--no-audit", "--no-fund"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder

"""Making the starter one's own, as its README says to."""

import re
import subprocess
import zipfile

import pytest

from support.first_release import write_project
from support.project import Project, without_aws

PATTERNS = ["strands", "langgraph", "parlant"]
DEMO = ["agent/features/demo", "frontend/src/features/demo"]
RECORD = ".corelift-originals.zip"

OWN_TOOL = '''

def refund(number: int) -> str:
    """Refund an order."""
    return f"Refunded {number}."


TOOLS.append(tool(refund))
NEEDS_APPROVAL += ["refund", "sample___translate"]


@cache
def model('''


def new_project(folder, pattern="strands"):
    project = Project(folder, None)
    project.run("init", "--name", "shop", "--pattern", pattern)
    return project


def readme_lines(project, heading):
    readme = (project.folder / "README.md").read_text()
    return re.search(rf"## {heading}\n\n```sh\n(.*?)```", readme, re.DOTALL)[1].splitlines()


def shell(project, *lines):
    command = ["bash", "-ec", "\n".join(f"{line} || exit" for line in lines)]
    done = subprocess.run(command, cwd=project.folder, env=without_aws(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def remove_demo(project):
    (line,) = readme_lines(project, "Remove the demo")
    shell(project, line)


def edit(project, name, old, new):
    file = project.folder / name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_no_code_is_left_of_a_removed_demo(tmp_path, pattern):
    project = new_project(tmp_path, pattern)
    for path in re.findall(r"^\| `(.*?)`", (tmp_path / "README.md").read_text(), re.MULTILINE):
        assert (tmp_path / path).exists()
    remove_demo(project)
    code = [path for path in tmp_path.rglob("*") if path.suffix in {".py", ".ts", ".tsx", ".css", ".yaml"}]
    demo = re.compile("todo|sales|query_data|pieChart|scheduleTime|weather", re.IGNORECASE)
    left = [path for path in code if "tests" not in path.relative_to(tmp_path).parts]
    assert len(left) > 50 and [path for path in left if demo.search(path.read_text())] == []


@pytest.mark.parametrize("pattern", PATTERNS)
def test_an_upgrade_does_not_bring_the_demo_back(tmp_path, pattern):
    project = new_project(tmp_path, pattern)
    # As if the starter had since added files to the demo and beside it, and changed all the others.
    is_new = re.compile(r"demo/(__init__\.py|index\.ts|tests/)|shared/memory\.py").search
    with zipfile.ZipFile(tmp_path / RECORD) as record:
        older = {name: record.read(name) for name in record.namelist() if not is_new(name)}
    with zipfile.ZipFile(tmp_path / RECORD, "w") as record:
        for name, content in older.items():
            record.writestr(name, b"older\n" if "/demo/" in name else content)
    (tmp_path / "agent/shared/memory.py").unlink()
    remove_demo(project)
    assert project.json("upgrade", "--yes")["files"] == [
        {"path": "agent/shared/memory.py", "treatment": "added"}
    ]
    assert not any((tmp_path / folder).exists() for folder in DEMO)


def test_edits_to_the_first_releases_demo_move_with_it(tmp_path):
    project = write_project(tmp_path)
    rows = "region,product,quarter,revenue\r\nZürich,A,Q1,5\r\n".encode()
    (tmp_path / "agent/data/sales.csv").write_bytes(rows)
    edit(project, "frontend/src/tools/charts.tsx", "Show the user a pie chart", "Draw a pie")
    report = {file["path"]: file["treatment"] for file in project.json("upgrade", "--yes")["files"]}
    assert (report["agent/features/demo/sales.csv"], report["agent/data/sales.csv"]) == ("moved", "removed")
    assert (tmp_path / "agent/features/demo/sales.csv").read_bytes() == rows
    charts = (tmp_path / "frontend/src/features/demo/charts.tsx").read_text()
    assert "Draw a pie" in charts and '"../../tools/tool"' in charts
    assert not (tmp_path / "agent/data").exists()
    assert project.json("upgrade")["files"] == []


@pytest.mark.slow
@pytest.mark.parametrize("pattern", PATTERNS)
def test_without_the_demo_and_with_own_tools_everything_passes(tmp_path, pattern):
    project = new_project(tmp_path, pattern)
    venv, install, python_checks, page_checks = readme_lines(project, "Unit tests and lint")
    # The same packages, in seconds.
    shell(project, venv, f"uv {install}")
    activate = ". .venv/bin/activate"
    assert " passed" in shell(project, activate, python_checks)

    remove_demo(project)
    edit(
        project,
        "tools/handler.py",
        '    "signed_in_user"',
        '    "translate": text_analysis,\n    "signed_in_user"',
    )
    added = '[{"name": "translate", "description": "Translates.", "inputSchema": {"type": "object"}},\n'
    edit(project, "tools/tools.json", "[\n", added)
    if pattern != "parlant":
        edit(project, "agent/agent.py", "\n\n@cache\ndef model(", OWN_TOOL)
    shell(project, activate, python_checks, "(cd agent && pytest --collect-only)", "(cd tools && pytest)")
    # The page is the same in every pattern.
    if pattern == "strands":
        shell(project, page_checks)

    assert "agent: answered" in project.deploy().stdout
    assert [case["passed"] for case in project.json("test")["cases"]] == [1]
    assert project.json("upgrade")["files"] == []

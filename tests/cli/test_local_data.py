"""The files behind `--local`."""

from pathlib import Path

from support.emulator import Emulator
from support.project import Project
from support.tiny import Tiny


def test_a_corrupt_file_is_named_and_not_blamed_on_aws(tmp_path):
    project = Project(tmp_path, {"stack_name_base": "shop"})
    fields = project.json("plan")["changes"][0]["fields"]
    bucket = next(field["after"] for field in fields if field["path"] == "name")
    folder = tmp_path / ".corelift" / "-".join(bucket.split("-")[1:3])
    damaged = folder / "cloud/state/cognito/123456789012_us-east-1.json"
    damaged.parent.mkdir(parents=True)
    damaged.write_text("{")
    said = project.refusal("plan")
    assert damaged.name in said and "on this machine" in said and "AWS is busy" not in said


def test_the_emulator_serves_a_stacks_own_data_when_given_its_name(tmp_path, monkeypatch):
    project = Tiny(tmp_path)
    monkeypatch.chdir(tmp_path)
    with Emulator(data_dir=Path(".corelift/shop/cloud")) as emulator:
        emulator.client("ssm").put_parameter(Name="/shop/gateway_url", Value="theirs", Type="String")
    assert "belongs to somebody else" in project.refusal("plan")
    assert "not the data of a stack" in project.refusal("emulator", "--data-dir", ".corelift/other/cloud")

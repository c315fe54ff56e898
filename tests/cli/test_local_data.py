"""The files behind `--local`."""

from support.project import Project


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

"""Plan, deploy, update and destroy."""

import random
import re

import pytest

from support.emulator import environment
from support.tiny import Tiny, routing


def test_a_plan_and_a_dry_run_write_nothing(project, emulator):
    plan = project.run("plan").stdout
    assert plan.startswith("Plan for shop (account 123456789012, us-east-1")
    assert project.run("deploy", "--dry-run").stdout == plan
    assert project.json("deploy", "--dry-run") == project.json("plan")
    project.run("destroy", "--dry-run")
    assert emulator.requests() and emulator.writes() == []


def test_a_second_deploy_writes_and_builds_nothing(deployed, emulator, tmp_path):
    mark, cache = emulator.mark(), tmp_path / "empty-cache"
    assert "No changes" in deployed.deploy(env={"CORELIFT_CACHE_DIR": str(cache)}).stdout
    assert emulator.writes(mark) == []
    assert not cache.exists()


def test_the_json_of_a_deploy_holds_its_changes_and_outputs(project):
    planned = project.json("plan")
    report = project.json("deploy", "--yes", "--no-verify")
    assert (report["format_version"], report["stack"]) == (1, "shop")
    assert report["changes"] == planned["changes"]
    assert {change["action"] for change in report["changes"]} == {"create"}
    assert report["time"]["longest_chain"]
    outputs = project.outputs()
    assert report["outputs"].items() <= outputs.items()
    for name in [
        "app_url",
        "bridge_url",
        "user_pool_id",
        "web_client_id",
        "runtime_arn",
        "gateway_url",
        "memory_id",
    ]:
        assert outputs[name] in project.run("outputs").stdout


def test_a_change_updates_only_what_depends_on_it(deployed):
    before = deployed.outputs()
    steps = [
        (lambda: deployed.edit("agent/agent.py"), {"agent.image", "agent.runtime"}),
        (
            lambda: deployed.change(backend={"model": "us.amazon.nova-pro-v1:0"}),
            {"agent.role", "agent.runtime"},
        ),
        (lambda: deployed.change(backend={"ltm_top_k": 3}), {"agent.runtime"}),
        (lambda: deployed.edit("site/index.html"), {"frontend.code", "frontend.site"}),
        (lambda: deployed.edit("bridge/index.js"), {"bridge.code", "bridge.function", "bridge.alias"}),
        (
            lambda: deployed.edit("tools/handler.py"),
            {"tool.words.code", "tool.words.function", "tool.words.alias"},
        ),
    ]
    for slot, (change, expected) in enumerate(steps, start=2):
        change()
        along = routing(slot) if "agent.runtime" in expected else {}
        applied = deployed.json("deploy", "--yes", "--no-verify")["changes"]
        assert {it["id"]: it["action"] for it in applied} == dict.fromkeys(expected, "update") | along
    assert deployed.changes() == {}
    assert deployed.outputs() == before


def test_a_plan_shows_fields_reasons_and_data_loss(deployed):
    deployed.change(log_retention_days=7, backend={"agent_name": "other"}, memory={"enabled": False})
    plan = deployed.run("plan").stdout
    assert re.search(r"retention_days +30 -> 7", plan)
    assert re.search(r"replace +runtime agent\.runtime +\(.+\)", plan)
    assert "(forces replacement)" in plan
    assert re.search(r"delete +memory memory +\(no longer in the config\)\n +DATA LOSS", plan)


def test_a_removed_key_removes_its_resources(deployed, emulator):
    deployed.change(admin_user_email=None, memory={"enabled": False}, frontend={"enabled": False})
    deployed.change(gateway={"targets": {"words": None}})
    deployed.deploy("--allow-data-loss")
    outputs = deployed.outputs()
    assert (outputs["memory_id"], outputs["app_url"]) == (None, None)
    assert not [it for it in emulator.leftovers() if re.search("memory|frontend|words", it)]
    assert deployed.changes() == {}


@pytest.mark.parametrize("packaging", ["docker", "zip"])
def test_destroy_leaves_nothing_and_the_name_is_free_at_once(project, emulator, packaging):
    project.change(backend={"deployment_type": packaging})
    project.deploy()
    assert len(emulator.leftovers()) > 15
    project.destroy()
    assert emulator.leftovers() == []
    assert "nothing to destroy" in project.destroy().stdout
    project.deploy()
    assert project.changes() == {}


def test_a_stack_is_destroyed_after_its_sources_are_gone(deployed, emulator):
    for folder in ["agent", "tools", "bridge", "site"]:
        (deployed.folder / folder).rename(deployed.folder / f"old-{folder}")
    deployed.destroy()
    assert emulator.leftovers() == []


@pytest.mark.parametrize("names", [("demo", "demo-2"), ("my-app", "My-App")])
def test_stacks_with_similar_names_do_not_touch_each_other(tmp_path, emulator, names):
    first, second = (Tiny(tmp_path / str(n), emulator, stack_name_base=name) for n, name in enumerate(names))
    second.deploy()
    alone = emulator.leftovers()
    first.deploy()
    assert first.changes() == second.changes() == {}
    first.destroy()
    assert emulator.leftovers() == alone
    assert second.changes() == {}


def test_one_config_deploys_to_two_regions_and_two_accounts(project, emulator):
    places = [("us-east-1", "111111111111"), ("eu-west-1", "111111111111"), ("us-east-1", "222222222222")]
    settings = [environment(emulator.url, *place) for place in places]
    for env in settings:
        project.deploy(env=env)
    for env, (region, account) in zip(settings, places, strict=True):
        assert project.json("plan", env=env)["changes"] == []
        assert f":{region}:{account}:" in project.json("outputs", env=env)["runtime_arn"]
        project.destroy(env=env)
    assert [emulator.leftovers(*place) for place in places] == [[], [], []]


# These count the releases so far.
NUMBERED = {"version", "RELEASE", "AGENTCORE_AG_UI_URL"}
CHOICES = [
    {"memory": {"enabled": False}, "backend": {"use_long_term_memory": False}},
    {"memory": {"enabled": True}, "backend": {"use_long_term_memory": True}},
    {"backend": {"use_long_term_memory": False}},
    {"backend": {"deployment_type": "zip"}},
    {"backend": {"deployment_type": "docker"}},
    {"backend": {"agent_name": "renamed"}},
    {"backend": {"platform_version": "V1", "environment": {"MODE": "fast"}}},
    {"backend": {"platform_version": "V2", "environment": {}}},
    {"frontend": {"enabled": False}},
    {"frontend": {"enabled": True}},
    {"bridge": {"keep_warm": True, "allowed_origins": ["https://a.example.com"]}},
    {"bridge": {"keep_warm": False}},
    {"gateway": {"targets": {"more": {"source": "tools"}}}},
    {"gateway": {"targets": {"words": None}}},
    {"admin_user_email": None},
    {"admin_user_email": "other@example.com"},
    {"tags": {"team": "a"}, "log_retention_days": 0},
    {"tags": None, "log_retention_days": 7},
]


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 12))])
def test_any_sequence_of_changes_ends_as_a_direct_deploy_does(deployed, emulator, seed):
    rng = random.Random(seed)
    for _ in range(4):
        deployed.change(**rng.choice(CHOICES))
        deployed.change(**rng.choice(CHOICES))
        deployed.deploy("--allow-data-loss")
        assert deployed.changes() == {}
    stepwise = portrait(deployed, emulator)
    deployed.destroy()
    assert emulator.leftovers() == []
    deployed.deploy()
    assert portrait(deployed, emulator) == stepwise


def portrait(project, emulator):
    """Every spec and every kind of thing in the account, with the ids that AWS makes up taken out.

    Left out is what is kept: the logs of replaced runtimes, and the endpoints and zips of earlier releases.
    """
    records = project.state()["resources"]
    kept = {*project.json("plan")["spared"], *(id for id in records if ".slot_" in id)}
    resources = {id: record for id, record in records.items() if "pending" not in record and id not in kept}
    old = [records[id] for id in records.keys() - resources.keys()]
    old_things = {f"{it['kind'].replace('_', ' ')}: {it['spec'].get('name')}" for it in old}
    made_up = {record["outputs"]["id"]: id for id, record in resources.items() if "id" in record["outputs"]}

    def general(value):
        if isinstance(value, dict):
            return {key: general(item) for key, item in value.items() if key not in NUMBERED}
        if isinstance(value, list):
            return sorted(map(general, value), key=repr)
        for id, name in made_up.items():
            value = value.replace(id, f"<{name}>") if isinstance(value, str) else value
        return value

    specs = {id: general(record["spec"]) for id, record in resources.items()}
    return specs, sorted(line.split(":")[0] for line in emulator.leftovers() if line not in old_things)

"""`frontend.title` and `frontend.domain`."""

import json

import pytest

from support.tiny import Tiny

DOMAIN = "chat.example.com"


def served_settings(project):
    amplify = project.emulator.client("amplify")
    (app,) = amplify.list_apps()["apps"]
    return project.emulator.http.get(f"/_site/{app['appId']}/main/aws-exports.json").json()


def verify_domain(project, verified):
    told = {"domain": DOMAIN, "verified": verified}
    project.emulator.http.post("/_emulator/amplify/domain", json=told).raise_for_status()


def test_a_domain_blocks_nothing_and_becomes_the_address_once_it_is_live(tmp_path, emulator):
    project = Tiny(tmp_path, emulator, frontend={"domain": "Chat.Example.com", "title": 'Shop "&" <more>'})
    printed = project.deploy().stdout
    own_url = project.outputs()["app_url"]
    assert DOMAIN not in own_url
    assert served_settings(project)["appName"] == 'Shop "&" <more>'
    assert project.changes() == {}

    domain = project.json("status")["domain"]
    assert (domain["status"], len(domain["dns_records"])) == ("PENDING_VERIFICATION", 2)
    assert domain["dns_records"][1].startswith(f"{DOMAIN}. CNAME d")
    for text in (printed, project.run("status").stdout):
        assert all(record in " ".join(text.split()) for record in domain["dns_records"])

    resources = project.state()["resources"]
    assert f"https://{DOMAIN}/" in resources["auth.web_client"]["spec"]["callback_urls"]
    functions = emulator.client("lambda").list_functions()["Functions"]
    assert f"https://{DOMAIN}" in json.dumps([function.get("Environment") for function in functions])

    verify_domain(project, False)
    assert "DNS validation failed" in project.run("status").stdout
    assert project.changes()["frontend.domain"] == "replace"
    project.deploy()

    verify_domain(project, True)
    assert f"{DOMAIN} is live" in project.run("status").stdout
    project.deploy()
    assert project.outputs()["app_url"] == f"https://{DOMAIN}"
    assert served_settings(project)["redirect_uri"] == f"https://{DOMAIN}/"
    assert project.changes() == {}

    project.change(frontend={"domain": None})
    project.deploy()
    assert project.outputs()["app_url"] == own_url
    assert served_settings(project)["redirect_uri"] == f"{own_url}/"

    # A rollback leaves the domain as it is now.
    project.run("rollback", "--yes", "--no-verify")
    assert "frontend.domain" not in project.state()["resources"]
    assert served_settings(project)["redirect_uri"] == f"{own_url}/"
    assert project.outputs()["app_url"] == own_url


def test_a_rollback_to_before_the_domain_still_serves_the_users_who_are_there(tmp_path, emulator):
    project = Tiny(tmp_path, emulator)
    project.deploy()
    project.change(frontend={"domain": DOMAIN})
    project.deploy()
    verify_domain(project, True)
    project.deploy()

    project.run("rollback", "--to", 1, "--yes", "--no-verify")
    bridge = project.state()["resources"]["bridge.function"]["outputs"]["name"]
    live = emulator.client("lambda").get_function_configuration(FunctionName=bridge, Qualifier="live")
    assert f"https://{DOMAIN}" in live["Environment"]["Variables"]["ALLOWED_ORIGINS"].split(",")
    assert served_settings(project)["redirect_uri"] == f"https://{DOMAIN}/"
    assert project.outputs()["app_url"] == f"https://{DOMAIN}"
    assert project.json("rollback", "--to", 1, "--dry-run")["changes"] == []


@pytest.mark.parametrize(
    "domain", ["https://a.example.com", "a.example.com/x", "localhost", "*.example.com", "-a.com", "10.0.0.1"]
)
def test_a_malformed_domain_is_named(tmp_path, domain):
    refusal = Tiny(tmp_path, frontend={"domain": domain}).refusal("validate")
    assert "frontend.domain" in refusal
    assert "chat.example.com" in refusal

"""The site sends security headers, beside the team's own."""

import httpx
import yaml


def served_headers(stack):
    return httpx.get(stack.project.outputs()["app_url"] + "/", trust_env=False).raise_for_status().headers


def test_missing_headers_are_added_and_the_teams_own_are_kept(deployed):
    headers = served_headers(deployed)
    assert headers["content-security-policy"] == "frame-ancestors 'self'"
    assert headers["x-content-type-options"] == "nosniff"

    theirs = [{"key": "content-security-policy", "value": "frame-ancestors https://intranet.example"}]
    (app,) = (it for it in deployed.resources().values() if it["kind"] == "amplify_app")
    custom = yaml.safe_dump({"customHeaders": [{"pattern": "**", "headers": theirs}]})
    deployed.amplify.update_app(appId=app["id"], customHeaders=custom)
    assert [change["kind"] for change in deployed.changes().values()] == ["amplify_app"]

    deployed.write("site/index.html", "the next upload")
    deployed.deploy()
    headers = served_headers(deployed)
    assert headers["content-security-policy"] == theirs[0]["value"]
    assert headers["x-content-type-options"] == "nosniff"
    assert deployed.changes() == {}

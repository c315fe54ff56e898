"""Amplify's apps, its manual deployments, and the sites that they publish."""

import json

import pytest

from support.agentcore import refused, zipped

BAD = "BadRequestException"
FILES = {"index.html": "home", "app.mjs": "code", "docs/index.html": "docs", "a b.css": "style"}


class Site:
    def __init__(self, cloud, amplify):
        self.http, self.amplify = cloud.http, amplify
        self.app = {"appId": amplify.create_app(name="shop", description="kept")["app"]["appId"]}
        self.branch = self.app | {"branchName": "main"}
        amplify.create_branch(**self.branch)
        self.root = f"/_site/{self.app['appId']}/main"

    def publish(self, content):
        """Gives the job's last status."""
        job = self.amplify.create_deployment(**self.branch)
        self.http.put(job["zipUploadUrl"], content=content).raise_for_status()
        self.amplify.start_deployment(**self.branch, jobId=job["jobId"])
        return self.amplify.get_job(**self.branch, jobId=job["jobId"])["job"]["summary"]["status"]

    def rules(self, *rules):
        rules = [dict(zip(("source", "target", "status"), rule, strict=True)) for rule in rules]
        self.amplify.update_app(**self.app, customRules=rules)

    def get(self, path):
        """The status, with the place that it redirects to or else the text."""
        reply = self.http.get(self.root + path)
        return reply.status_code, reply.headers.get("location", reply.text).removeprefix(self.root)


@pytest.fixture
def amplify(aws):
    return aws("amplify")


@pytest.fixture
def site(cloud, amplify):
    return Site(cloud, amplify)


def test_app_names_repeat_up_to_the_quota(amplify, pages):
    for _ in range(25):
        amplify.create_app(name="same")
    assert [len(page) for page in pages(amplify, "list_apps", "apps", None)] == [10, 10, 5]
    with refused(BAD, "maximum number of apps"):
        amplify.create_app(name="same")


def test_an_update_keeps_what_it_leaves_out_and_a_delete_takes_the_branches(amplify, site):
    assert amplify.update_app(**site.app, name="new")["app"]["description"] == "kept"
    with refused(BAD, "already exists"):
        amplify.create_branch(**site.branch)
    arn = amplify.get_branch(**site.branch)["branch"]["branchArn"]
    amplify.tag_resource(resourceArn=arn, tags={"a": "1", "b": "2"})
    amplify.untag_resource(resourceArn=arn, tagKeys=["a"])
    assert amplify.list_branches(**site.app)["branches"][0]["tags"] == {"b": "2"}
    with refused(BAD):
        amplify.tag_resource(resourceArn=arn, tags={"with space": "1"})
    site.publish(zipped(FILES))
    amplify.delete_app(**site.app)
    with refused("NotFoundException"):
        amplify.get_branch(**site.branch)
    assert site.get("/")[0] == 404


def test_an_unfinished_job_blocks_the_next_until_it_is_stopped(amplify, site):
    job = amplify.create_deployment(**site.branch)
    with refused(BAD, "not been uploaded"):
        amplify.start_deployment(**site.branch, jobId=job["jobId"])
    with refused(BAD, "was not finished"):
        amplify.create_deployment(**site.branch)
    amplify.stop_job(**site.branch, jobId=job["jobId"])
    assert site.http.put(job["zipUploadUrl"], content=b"late").status_code == 403
    site.publish(zipped(FILES))
    jobs = amplify.list_jobs(**site.branch)["jobSummaries"]
    assert [(job["jobId"], job["status"]) for job in jobs] == [("2", "SUCCEED"), ("1", "CANCELLED")]


def test_an_upload_has_a_length_and_no_signature_of_its_own(cloud, account):
    site = Site(cloud, cloud.client("amplify", account=account))
    url = site.amplify.create_deployment(**site.branch)["zipUploadUrl"]
    assert site.http.put(url, content=iter([b"chunked"])).status_code == 411
    assert site.http.put(url, content=b"zip", headers={"authorization": "Bearer x"}).status_code == 400


def test_the_last_job_that_succeeded_is_served(site):
    assert site.get("/")[0] == 404
    assert site.publish(zipped(FILES)) == "SUCCEED"
    for _ in range(2):
        assert site.publish(b"not a zip") == "FAILED"
    assert site.get("/") == (200, "home")
    assert site.publish(zipped({"dist/index.html": "wrapped"})) == "SUCCEED"
    assert site.get("/")[0] == site.get("/app.mjs")[0] == 404


def test_files_are_served_with_their_types_and_validators(site):
    site.publish(zipped(FILES))
    assert site.get("/a%20b.css") == (200, "style")
    assert site.get("/docs?page=2") == (301, "/docs/?page=2")
    assert site.get("/docs/") == (200, "docs")
    assert site.get("/threads/1")[0] == 404
    script = site.http.get(site.root + "/app.mjs")
    assert "javascript" in script.headers["content-type"]
    assert site.http.get(script.url, headers={"if-none-match": script.headers["etag"]}).status_code == 304


def test_a_rewrite_takes_what_it_matches_even_from_a_file(site):
    site.publish(zipped(FILES))
    site.rules(("</^[^.]+$/>", "/index.html", "200"))
    assert site.get("/threads/1?code=a.b") == (200, "home")
    assert site.get("/app.mjs") == (200, "code")
    assert site.get("/gone.js")[0] == 404
    site.rules((r"</^[^.]+$|\.(?!(css|js)$)([^.]+$)/>", "/index.html", "200"))
    assert site.get("/app.mjs") == (200, "home")
    site.rules(("/<*>", "/index.html", "200"))
    assert site.get("/a%20b.css") == (200, "home")
    site.rules(("/<*>", "/index.html", "404-200"))
    assert (site.get("/app.mjs"), site.get("/gone.js")) == ((200, "code"), (200, "home"))


def test_the_first_rule_that_matches_wins(site):
    site.publish(zipped(FILES))
    site.rules(("/old/<year>/<*>", "/new/<*>/<year>", "301"), ("/old/<*>", "https://example.com/<*>", "302"))
    assert site.get("/old/2020/a/b?q=1") == (301, "/new/a/b/2020?q=1")
    assert site.get("/old/a") == (302, "https://example.com/a")
    with refused(BAD, "status"):
        site.rules(("/a", "/b", "418"))


def test_custom_headers_follow_their_patterns_from_the_next_upload_on(amplify, site):
    site.publish(zipped(FILES))
    headers = "customHeaders:\n- pattern: '*.mjs'\n  headers:\n  - {key: Cache-Control, value: immutable}"
    amplify.update_app(**site.app, customHeaders=headers)
    assert "max-age=0" in site.http.get(site.root + "/app.mjs").headers["cache-control"]
    site.publish(zipped(FILES))
    assert site.http.get(site.root + "/app.mjs").headers["cache-control"] == "immutable"
    assert "max-age=0" in site.http.get(site.root + "/").headers["cache-control"]

    described = amplify.get_app(**site.app)["app"]["customHeaders"]
    assert json.loads(described)[0]["headers"] == [{"key": "Cache-Control", "value": "immutable"}]
    with refused(BAD, "Invalid custom headers"):
        amplify.update_app(**site.app, customHeaders=described)

    site.publish(zipped(FILES | {"customHttp.yml": headers.replace("immutable", "no-store")}))
    assert site.http.get(site.root + "/app.mjs").headers["cache-control"] == "no-store"

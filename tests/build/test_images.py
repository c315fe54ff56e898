"""Images, read by other people's tools, and bases from a real registry."""

import gzip
import hashlib
import io
import json
import os
import subprocess
import tarfile
import time

import httpx
import pytest

from support.artifacts import (
    ARM64,
    SERVER,
    DeployedImage,
    basic_auth,
    deployed_zip,
    machine_of,
    runtime,
    write,
)
from support.dev import free_port
from support.emulator import ACCOUNT, Emulator

FILES = {"agent.py": SERVER, "requirements.txt": "native==1.0\nplain==1.0\n", f"{'long/' * 30}é.txt": "text"}
DOCKER = "application/vnd.docker"
# The password is "secret".
HTPASSWD = "ada:$2b$04$iU1y0C/c84ItOSv5bh1eXurY9AV2l73rVKHxP9Zp8wHA4ar3X4KVS\n"


class Registry:
    def __init__(self, host):
        self.host = host
        self.http = httpx.Client(base_url=f"http://{host}/v2/", auth=("ada", "secret"))

    def blob(self, repository, media_type, data):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        upload = self.http.post(f"{repository}/blobs/uploads/").raise_for_status().headers["location"]
        self.http.put(f"{upload}&digest={digest}", content=data).raise_for_status()
        return {"mediaType": media_type, "digest": digest, "size": len(data)}

    def manifest(self, repository, tag, media_type, **fields):
        text = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields})
        reply = self.http.put(
            f"{repository}/manifests/{tag}", content=text, headers={"content-type": media_type}
        )
        digest = reply.raise_for_status().headers["docker-content-digest"]
        return {"mediaType": media_type, "digest": digest, "size": len(text)}

    def image(self, repository, architecture, release="1", python="3.13.2"):
        tar = io.BytesIO()
        with tarfile.open(fileobj=tar, mode="w") as archive:
            archive.addfile(tarfile.TarInfo(f"base-{architecture}-{release}"))
        config = {
            "os": "linux",
            "architecture": architecture,
            "config": {"Env": ["LANG=C.UTF-8", f"PYTHON_VERSION={python}"], "Entrypoint": ["/start"]},
            "rootfs": {
                "type": "layers",
                "diff_ids": [f"sha256:{hashlib.sha256(tar.getvalue()).hexdigest()}"],
            },
        }
        found = self.manifest(
            repository,
            architecture,
            f"{DOCKER}.distribution.manifest.v2+json",
            config=self.blob(repository, f"{DOCKER}.container.image.v1+json", json.dumps(config).encode()),
            layers=[
                self.blob(
                    repository, f"{DOCKER}.image.rootfs.diff.tar.gzip", gzip.compress(tar.getvalue(), mtime=0)
                )
            ],
        )
        return found | {"platform": {"os": "linux", "architecture": architecture}}

    def index(self, repository, architectures=("amd64", "arm64"), **settings):
        images = [self.image(repository, architecture, **settings) for architecture in architectures]
        self.manifest(repository, "all", f"{DOCKER}.distribution.manifest.list.v2+json", manifests=images)
        return f"{self.host}/{repository}:all"


def copy_to_ecr(registry, name, tag, ecr, repository):
    accept = f"{DOCKER}.distribution.manifest.v2+json, {DOCKER}.distribution.manifest.list.v2+json"
    reply = registry.http.get(f"{name}/manifests/{tag}", headers={"accept": accept}).raise_for_status()
    manifest = reply.json()
    for blob in [manifest["config"], *manifest["layers"]] if "config" in manifest else []:
        data = registry.http.get(f"{name}/blobs/{blob['digest']}").raise_for_status().content
        upload = {"repositoryName": repository}
        upload["uploadId"] = ecr.initiate_layer_upload(**upload)["uploadId"]
        ecr.upload_layer_part(**upload, partFirstByte=0, partLastByte=len(data) - 1, layerPartBlob=data)
        ecr.complete_layer_upload(**upload, layerDigests=[blob["digest"]])
    ecr.put_image(repositoryName=repository, imageTag=tag, imageManifest=reply.text)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    host = f"127.0.0.1:{free_port()}"
    settings = {
        "version": 0.1,
        "storage": {"inmemory": {}},
        "http": {"addr": host},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}},
    }
    login = {"auths": {host: {"auth": basic_auth("ada", "secret")}}}
    write(
        folder, {"registry.yml": json.dumps(settings), "htpasswd": HTPASSWD, "config.json": json.dumps(login)}
    )
    command = ["docker-registry", "serve", folder / "registry.yml"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            registry = Registry(host)
            registry.login = {"DOCKER_CONFIG": str(folder)}
            while True:
                try:
                    registry.http.get("").raise_for_status()
                    break
                except httpx.ConnectError:
                    assert process.poll() is None
                    time.sleep(0.05)
            yield registry
        finally:
            process.kill()


def test_skopeo_and_umoci_read_the_image(bench, emulator, tmp_path):
    bench(FILES).deploy()
    image = DeployedImage(emulator)
    root = image.unpack(tmp_path)
    config = json.loads(
        subprocess.check_output(["skopeo", "inspect", "--config", f"oci:{tmp_path}/layout:agent"])
    )
    assert (config["os"], config["architecture"]) == ("linux", "arm64")
    assert (config["config"]["WorkingDir"], config["config"]["User"]) == ("/app", "1000:1000")
    assert {"PYTHONPATH=/opt/deps", "PYTHON_VERSION=3.13"} <= set(config["config"]["Env"])
    assert sum(not step.get("empty_layer") for step in config["history"]) == len(image.manifest["layers"])
    assert {name: (root / "app" / name).read_text() for name in FILES} == FILES
    assert machine_of((root / "opt/deps/native/fast.so").read_bytes()) == ARM64


@pytest.mark.parametrize("deployment_type", ["docker", "zip"])
def test_two_folders_and_caches_give_the_same_bytes(bench, deployment_type):
    built = []
    for folder in ["one", "a second place"]:
        with Emulator() as emulator:
            bench(FILES, folder=folder, emulator=emulator, deployment_type=deployment_type).deploy()
            is_zip = deployment_type == "zip"
            built.append(deployed_zip(emulator).fp.getvalue() if is_zip else DeployedImage(emulator).digest)
    assert built[0] == built[1]


def test_a_base_comes_through_its_index_and_stays_until_pull(bench, emulator, registry, tmp_path):
    project = bench(base_image=registry.index("moving"))
    assert "docker login" in project.refusal(DOCKER_CONFIG=str(tmp_path))
    project.env |= registry.login

    def base_files(step):
        return [path.name for path in DeployedImage(emulator).unpack(tmp_path / step).glob("base-*")]

    project.deploy()
    assert base_files("first") == ["base-arm64-1"]
    settings = DeployedImage(emulator).config["config"]
    assert "LANG=C.UTF-8" in settings["Env"]
    assert "Entrypoint" not in settings

    registry.index("moving", release="2")
    assert project.changes() == []
    write(project.agent, {"agent.py": SERVER * 2})
    project.deploy(CORELIFT_CACHE_DIR=str(tmp_path / "empty"))
    assert base_files("edited") == ["base-arm64-1"]
    project.deploy("--pull")
    assert base_files("pulled") == ["base-arm64-2"]
    assert project.changes() == []


def test_an_unfit_base_or_image_is_refused(bench, emulator, registry):
    project = bench()
    project.env |= registry.login
    project.deploy()
    index = registry.index("intel", ["amd64"])
    for backend, expected in [
        ({"base_image": index}, "is for linux/amd64"),
        ({"base_image": registry.index("older", python="3.12.9")}, "has Python 3.12.9"),
        ({"base_image": None, "source": None, "image": f"{registry.host}/intel:amd64"}, "is for linux/amd64"),
    ]:
        project.configure(backend=backend)
        assert expected in project.refusal()
    assert runtime(emulator)["agentRuntimeVersion"] == "1"


def test_a_ready_image_is_copied_as_it_is(bench, emulator, registry, tmp_path):
    project = bench()
    project.configure(backend={"source": None, "image": registry.index("ready")})
    project.deploy(**registry.login)
    image = DeployedImage(emulator)
    assert image.config["config"]["Entrypoint"] == ["/start"]
    assert (image.unpack(tmp_path) / "base-arm64-1").exists()


@pytest.mark.slow
def test_local_mode_says_that_an_image_needs_an_engine(bench, registry, bare_machine):
    project = bench({"Dockerfile": "FROM scratch"}, emulator=None)
    project.env |= registry.login | bare_machine
    assert "needs a container engine" in project.refusal()
    project.configure(backend={"source": None, "image": registry.index("local")})
    project.configure(bridge={"source": None})
    project.env.pop("CORELIFT_CACHE_DIR")
    assert "needs a container engine" in project.refusal("deploy", "--yes")


def test_an_image_in_ecr_is_checked_and_used_where_it_lies(bench, emulator, registry):
    ecr = emulator.client("ecr")
    uri = ecr.create_repository(repositoryName="team/agent")["repository"]["repositoryUri"]
    registry.index("theirs")
    registry.index("only-intel", ["amd64"])
    for tag, name in [("amd64", "theirs"), ("arm64", "theirs"), ("all", "only-intel")]:
        copy_to_ecr(registry, name, tag, ecr, "team/agent")
    project = bench()
    for tag, expected in [
        ("amd64", "is for linux/amd64"),
        ("all", "is for linux/amd64"),
        ("v9", "not in ECR"),
    ]:
        project.configure(backend={"source": None, "image": f"{uri}:{tag}"})
        mark = emulator.mark()
        assert expected in project.refusal()
        assert emulator.writes(mark) == []

    project.configure(backend={"image": f"{uri}:amd64"})
    statements = json.loads(project.run("iam-policy").stdout)["Statement"]
    deployer = emulator.assume(emulator.role("deployer", ACCOUNT, statements))
    assert "is for linux/amd64" in project.refusal(**deployer)
    project.configure(backend={"image": f"{uri}:arm64"})
    project.deploy(**deployer)
    assert (
        runtime(emulator)["agentRuntimeArtifact"]["containerConfiguration"]["containerUri"] == f"{uri}:arm64"
    )
    assert len(ecr.describe_repositories()["repositories"]) == 1


@pytest.mark.slow
def test_a_dockerfile_is_built_by_buildah(bench, emulator, tmp_path):
    project = bench(
        {"Dockerfile": 'FROM scratch\nCOPY . /srv/\nCMD ["/srv/run"]\n', "run": "#!/bin/sh", ".env": "A=1"}
    )
    storage = f'[storage]\ndriver = "vfs"\ngraphroot = "{tmp_path}/graph"\nrunroot = "{tmp_path}/run"\n'
    write(tmp_path, {"storage.conf": storage})
    project.env |= {
        "CORELIFT_CONTAINER_ENGINE": "buildah",
        "CONTAINERS_STORAGE_CONF": str(tmp_path / "storage.conf"),
        "BUILDAH_ISOLATION": "chroot",
    }
    project.deploy()
    image = DeployedImage(emulator)
    assert (image.config["architecture"], image.config["config"]["Cmd"]) == ("arm64", ["/srv/run"])
    served = image.unpack(tmp_path) / "srv"
    assert sorted(path.name for path in served.iterdir()) == ["Dockerfile", "run"]
    assert os.access(served / "run", os.X_OK)

    write(project.agent, {"Dockerfile": "FROM scratch\nCOPY absent.txt /\n"})
    assert "absent.txt" in project.refusal()
    assert "needs a container engine" in project.refusal(PATH="")


def test_the_template_is_all_arm64_and_an_edit_uploads_little(bench, emulator, tmp_path):
    project = bench()
    project.env = {}
    project.run("init", str(tmp_path / "new"), "--pattern", "strands", "--name", "new")
    (source,) = (tmp_path / "new").glob("**/agent.py")
    project.configure(backend={"source": str(source.parent)})
    project.deploy()
    first = DeployedImage(emulator)
    with tarfile.open(fileobj=io.BytesIO(first.blob(first.manifest["layers"][-2]["digest"]))) as packages:
        machines = [machine_of(packages.extractfile(entry).read(20)) for entry in packages if entry.isfile()]
    assert set(machines) == {None, ARM64}

    source.write_text(f"{source.read_text()}# {tmp_path}\n")
    before = len(emulator.requests())
    project.deploy(UV_OFFLINE="1", UV_NO_CACHE="1")
    uploads = [call for call in emulator.requests()[before:] if call["operation"] == "CompleteLayerUpload"]
    new = [size for digest, size in DeployedImage(emulator).blobs.items() if digest not in first.blobs]
    assert len(uploads) == len(new) == 2
    assert sum(new) < 100_000

"""What must not leave this machine: secret files, logins to indexes, and the shell's variables."""

import json

import httpx

from support.artifacts import SERVER, deployed_zip, write

BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\n{BODY}\n-----END PRIVATE KEY-----\n"
CERTIFICATE = f"-----BEGIN CERTIFICATE-----\n{BODY}\n-----END CERTIFICATE-----\n"
SECRET_FILES = {
    ".aws/credentials": "x",
    ".env": "x",
    ".envrc": "x",
    ".git-credentials": "x",
    ".netrc": "x",
    "PROD.ENV": "x",
    "certs/client.p12": "x",
    "certs/server.pem": CERTIFICATE + PRIVATE_KEY,
    "deploy/.ssh/config": "x",
    "deploy_key": PRIVATE_KEY.replace("PRIVATE", "OPENSSH PRIVATE"),
    "infra/terraform.tfstate": "x",
    "infra/terraform.tfstate.backup": "x",
    "keys.csv": "\ufeffAccess key ID,Secret access key\r\na,b\r\n",
    "lib/.npmrc": "x",
    "profile.ini": f"[default]\naws_secret_access_key = {'k' * 40}\n",
    "service-account.json": json.dumps({"private_key": PRIVATE_KEY}),
    "windows.pem": PRIVATE_KEY.encode("utf-16"),
}
HARMLESS = {
    "certs/bundle.pem": CERTIFICATE * 2,
    "certs/public.key": CERTIFICATE.replace("CERTIFICATE", "PUBLIC KEY"),
    "certs/truststore.jks": "x",
    "environment.py": "HEADER = '-----BEGIN PRIVATE KEY-----'",
    "links.txt": "see https://ada:example@example.com",
}


def with_site(project, files, **settings):
    write(project.folder / "site", files)
    project.configure(frontend={"enabled": True, "source": "site", **settings})
    return project


def test_secret_files_are_named_and_left_out_unless_asked_for(bench, emulator):
    wanted = {".coreliftignore": "!signing.pem\n!.kube\n", "signing.pem": PRIVATE_KEY, ".kube/config": "x"}
    shipped = {"agent.py": SERVER} | HARMLESS | wanted
    project = bench(shipped | SECRET_FILES, deployment_type="zip")
    (project.agent / "settings.txt").symlink_to(".netrc")
    with_site(project, {"index.html": "home"} | SECRET_FILES)

    warnings = json.loads(project.run("validate", "--json").stdout)["warnings"]
    assert len(warnings) == 2
    assert all(name in warning for name in SECRET_FILES for warning in warnings)
    project.deploy()
    assert set(deployed_zip(emulator).namelist()) == {*shipped, "corelift_launcher.py"}
    url = project.project.outputs()["app_url"]
    for name in SECRET_FILES:
        page = httpx.get(f"{url}/{name}")
        assert page.status_code == 404 or page.text == "home", name

    write(project.agent, {".gitignore": "\n".join([*SECRET_FILES, "settings.txt"])})
    project.configure(frontend={"enabled": False, "source": None})
    assert "left out" not in project.run("validate").stderr


def test_a_login_to_an_index_is_used_and_not_shipped(bench, emulator):
    index = "https://ada:hunter2@127.0.0.1:1/simple"
    files = {
        "agent.py": SERVER,
        "requirements.txt": f"--index-url {index}\n-r base.txt\n".encode("utf-16"),
        "base.txt": "--extra-index-url=https://hunter2@127.0.0.1:1/\n--no-index\nplain==1.0\n",
        "requirements-dev.txt": "-i https://ada:${TOKEN}@127.0.0.1:1/\n",
        "pyproject.toml": f"[[tool.pdm.source]]\nurl = '{index}'\npassword = 'hunter2'\n",
        "pip.conf": f"[global]\nindex-url = {index}\n",
    }
    project = bench(files, deployment_type="zip")
    said = project.deploy().stderr
    assert "the login in base.txt, pip.conf, pyproject.toml, requirements.txt;" in " ".join(said.split())
    archive = deployed_zip(emulator)
    contents = {name: archive.read(name) for name in archive.namelist()}
    assert "plain/__init__.py" in contents
    assert [name for name, data in contents.items() if b"hunter2" in data.replace(b"\0", b"")] == []
    assert contents["requirements.txt"] == b"--index-url https://127.0.0.1:1/simple\n-r base.txt\n"
    assert contents["requirements-dev.txt"].decode() == files["requirements-dev.txt"]


def test_a_build_sees_the_configs_variables_and_not_the_shells(bench):
    command = "mkdir dist && echo $VITE_API,$VITE_STRAY,$REGISTRY_TOKEN,$NO_PROXY > dist/index.html"
    project = with_site(bench(), {".npmrc": "//example.com/:_authToken=${REGISTRY_TOKEN}"})
    shell = {"VITE_API": "shell", "VITE_STRAY": "shell", "REGISTRY_TOKEN": "t", "NO_PROXY": "127.0.0.1"}
    for api in ["staging", 8080]:
        project.configure(frontend={"build_command": command, "environment": {"VITE_API": api}})
        project.deploy(**shell)
        assert httpx.get(project.project.outputs()["app_url"] + "/").text == f"{api},,t,127.0.0.1\n"

    project.configure(frontend={"build_command": None})
    assert "`frontend.environment` is for a build" in project.refusal("validate")

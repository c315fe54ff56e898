"""Runs `corelift emulator` for a test. As a pytest plugin, it provides the fixture `emulator`."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import boto3
import httpx
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from support import inventory

ACCOUNT = "123456789012"
REGION = "us-east-1"
BINARY = os.environ.get("CORELIFT_BIN") or str(Path(__file__).parents[2] / "target/debug/corelift")
# corelift gives AWS ten seconds to spread a permission or to show a log line, and the emulator needs none.
SHORT_PAUSES = {"CORELIFT_TIMEOUT_SCALE": "0.05"}

Json = dict[str, Any]
T = TypeVar("T")


@cache
def _session() -> boto3.Session:
    """One for all clients, because each session parses the API models anew."""
    return boto3.Session(aws_access_key_id="testing", aws_secret_access_key="testing")


def environment(url: str, region: str = REGION, account: str = ACCOUNT) -> dict[str, str]:
    """This process's environment, with every way to real AWS replaced by `url`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return inherited | {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": account,
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_REGION": region,
        "AWS_DEFAULT_REGION": region,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "localhost,127.0.0.1",
    }


class Emulator:
    """`flags` go to the command as they are. With a `data_dir` it can be entered again."""

    def __init__(
        self,
        *flags: str,
        data_dir: Path | None = None,
        port: int = 0,
        timing: str = "instant",
        time_scale: float = 1,
        env: dict[str, str] | None = None,
    ) -> None:
        self.port = port
        self._flags = [*flags, "--timing", timing, "--time-scale", str(time_scale)]
        if data_dir:
            self._flags += ["--data-dir", str(data_dir)]
        self._extra_env = env or {}
        self._clients: dict[tuple[str, ...], Any] = {}
        self._creating_client = threading.Lock()

    def __enter__(self) -> Self:
        self.process = subprocess.Popen(
            [BINARY, "emulator", "--port", str(self.port), *self._flags],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | self._extra_env,
        )
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), f"the emulator did not start: {line!r}"
        self.url = line.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])
        self.env = environment(self.url)
        self.http = httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60)
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()
        for client in self._clients.values():
            client.close()
        self.process.terminate()
        try:
            self.process.communicate(timeout=30)
        finally:
            self.process.kill()

    def client(
        self,
        service: str,
        region: str = REGION,
        account: str = ACCOUNT,
        credentials: dict[str, str] | None = None,
        url: str | None = None,
    ) -> Any:
        """A boto3 client that neither retries nor checks its input, so that the emulator does.

        `credentials` are those of `assume`; `url` is that of a proxy.
        """
        settings = environment(url or self.url, region, account) | (credentials or {})
        key = (service, region, settings["AWS_ACCESS_KEY_ID"], settings["AWS_ENDPOINT_URL"])
        with self._creating_client:
            if key not in self._clients:
                self._clients[key] = _session().client(
                    service,
                    region_name=region,
                    endpoint_url=settings["AWS_ENDPOINT_URL"],
                    aws_access_key_id=settings["AWS_ACCESS_KEY_ID"],
                    aws_secret_access_key=settings["AWS_SECRET_ACCESS_KEY"],
                    aws_session_token=settings.get("AWS_SESSION_TOKEN"),
                    config=Config(
                        retries={"total_max_attempts": 1},
                        parameter_validation=False,
                        proxies={},
                        signature_version="s3v4" if service == "s3" else None,
                    ),
                )
            return self._clients[key]

    def role(self, name: str, trusted: str, statements: list[Json] | None = None, **create: Any) -> str:
        """Creates a role that trusts a service or an account, and gives its ARN."""
        principal = {"Service" if trusted.endswith(".com") else "AWS": trusted}
        trust = policy([{"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"}])
        iam = self.client("iam")
        role = iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust, **create)
        if statements:
            iam.put_role_policy(RoleName=name, PolicyName="inline", PolicyDocument=policy(statements))
        return str(role["Role"]["Arn"])

    def assume(self, role_arn: str, **options: Any) -> dict[str, str]:
        """The role's credentials, as environment variables."""
        sts = self.client("sts")
        issued = sts.assume_role(RoleArn=role_arn, RoleSessionName="test", **options)["Credentials"]
        return {
            "AWS_ACCESS_KEY_ID": issued["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": issued["SecretAccessKey"],
            "AWS_SESSION_TOKEN": issued["SessionToken"],
        }

    def requests(self, after: int = 0) -> list[Json]:
        """The API calls whose `sequence` is above `after`, oldest first."""
        reply = self.http.get("/_emulator/requests", params={"after": after})
        return list(reply.raise_for_status().json()["requests"])

    def mark(self) -> int:
        """The `sequence` of the latest call."""
        return max((request["sequence"] for request in self.requests()), default=0)

    def writes(self, after: int = 0) -> list[Json]:
        return [request for request in self.requests(after) if request["writes"]]

    def faults(self, *rules: Json, seed: int = 0) -> None:
        """Replaces the fault rules; with none, clears them."""
        reply = self.http.put("/_emulator/faults", json={"seed": seed, "rules": rules})
        assert reply.is_success, reply.text

    def leftovers(self, region: str = REGION, account: str = ACCOUNT) -> list[str]:
        """Everything in every service, as sorted `kind: name` lines."""
        return inventory.everything(lambda service: self.client(service, region, account))


def client_of(url: str, service: str) -> Any:
    """A boto3 client for an emulator that something else started, such as `dev`."""
    return Emulator().client(service, url=url)


def policy(statements: list[Json]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


class Refusal(NamedTuple):
    code: str
    message: str
    status: int


def refusal(call: Callable[..., object], **arguments: Any) -> Refusal:
    """What the service says to a boto3 call that has to fail."""
    with pytest.raises(ClientError) as caught:
        call(**arguments)
    reply = caught.value.response
    error = reply["Error"]
    return Refusal(error["Code"], error.get("Message", ""), reply["ResponseMetadata"]["HTTPStatusCode"])


def eventually(check: Callable[[], T], seconds: float = 60) -> T:
    """The first true result of `check`, for which a service's refusal counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
            assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        except ClientError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.05)


@pytest.fixture
def emulator() -> Iterator[Emulator]:
    with Emulator() as running:
        running.env |= SHORT_PAUSES
        yield running

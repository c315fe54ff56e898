"""Small AgentCore and Lambda resources, made with boto3, for tests of the emulator itself."""

import io
import sys
import uuid
import zipfile
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from botocore.exceptions import ClientError

from support.emulator import REGION

AGENTCORE = "bedrock-agentcore.amazonaws.com"
SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
PYTHON = "{}.{}".format(*sys.version_info)


def unique(prefix):
    return prefix + uuid.uuid4().hex[:8]


def allow(actions, resource="*"):
    return {"Effect": "Allow", "Action": actions, "Resource": resource}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@contextmanager
def refused(code, words=""):
    with pytest.raises(ClientError) as caught:
        yield caught
    error = caught.value.response["Error"]
    assert error["Code"] == code and words in error["Message"], error


def logged(emulator, group):
    events = emulator.client("logs").filter_log_events(logGroupName=group)["events"]
    return "\n".join(event["message"] for event in events)


def function(emulator, source, runtime="python3.13", statements=None, **settings):
    """Gives the ARN of a function whose `handler` is in `source`."""
    name = unique("function")
    file = "index.py" if runtime.startswith("python") else "index.js"
    return emulator.client("lambda").create_function(
        FunctionName=name,
        Role=emulator.role(name, "lambda.amazonaws.com", statements),
        Runtime=runtime,
        Code={"ZipFile": zipped({file: source})},
        **{"Handler": "index.handler", "Timeout": 60} | settings,
    )["FunctionArn"]


class Pool:
    """A user pool with one machine client that authorizers admit, and one that they do not."""

    def __init__(self, emulator):
        self.emulator, self.prefix = emulator, unique("pool")
        cognito = emulator.client("cognito-idp")
        self.id = cognito.create_user_pool(PoolName=self.prefix)["UserPool"]["Id"]
        cognito.create_user_pool_domain(UserPoolId=self.id, Domain=self.prefix)
        scopes = [{"ScopeName": "use", "ScopeDescription": "Use it"}]
        cognito.create_resource_server(UserPoolId=self.id, Identifier="api", Name="api", Scopes=scopes)
        self.client, self.stranger = (
            cognito.create_user_pool_client(
                UserPoolId=self.id,
                ClientName=name,
                GenerateSecret=True,
                AllowedOAuthFlowsUserPoolClient=True,
                AllowedOAuthFlows=["client_credentials"],
                AllowedOAuthScopes=["api/use"],
            )["UserPoolClient"]
            for name in ("client", "stranger")
        )
        self.discovery_url = f"{emulator.url}/_cognito-idp/{self.id}/.well-known/openid-configuration"
        admitted = {"discoveryUrl": self.discovery_url, "allowedClients": [self.client["ClientId"]]}
        self.authorizer = {"customJWTAuthorizer": admitted}

    def token(self, client=None, **claims):
        client, http = client or self.client, self.emulator.http
        reply = http.post(
            f"/_login/{REGION}/{self.prefix}/oauth2/token",
            auth=(client["ClientId"], client["ClientSecret"]),
            data={"grant_type": "client_credentials"},
        )
        token = reply.raise_for_status().json()["access_token"]
        if claims:
            token = http.post("/_emulator/tokens", json={"token": token, "claims": claims}).json()["token"]
        return token


class Runtime:
    """An AG-UI runtime behind the pool's authorizer, from `files` as a zip or else from `artifact`."""

    def __init__(self, pool, files=None, statements=(), artifact=None, **settings):
        self.pool, self.emulator, self.name = pool, pool.emulator, unique("agent")
        self.control = self.emulator.client("bedrock-agentcore-control")
        basics = allow(["s3:GetObject", "ecr:*", "logs:CreateLogStream", "logs:PutLogEvents"])
        self.settings = {
            "agentRuntimeArtifact": artifact or self.upload(files),
            "roleArn": self.emulator.role(self.name, AGENTCORE, [basics, *statements]),
            "networkConfiguration": {"networkMode": "PUBLIC"},
            "protocolConfiguration": {"serverProtocol": "AGUI"},
            "authorizerConfiguration": pool.authorizer,
        } | settings
        created = self.control.create_agent_runtime(agentRuntimeName=self.name, **self.settings)
        self.id, self.arn = created["agentRuntimeId"], created["agentRuntimeArn"]
        self.path = f"/runtimes/{quote(self.arn, safe='')}/invocations"
        self.log_group = f"/aws/bedrock-agentcore/runtimes/{self.id}-DEFAULT"

    def upload(self, files):
        s3, bucket = self.emulator.client("s3"), unique("code")
        s3.create_bucket(Bucket=bucket)
        s3.put_object(Bucket=bucket, Key="agent.zip", Body=zipped(files))
        entry = next(iter(files))
        language = "NODE_22" if entry.endswith(".js") else "PYTHON_" + PYTHON.replace(".", "_")
        code = {"s3": {"bucket": bucket, "prefix": "agent.zip"}}
        return {"codeConfiguration": {"code": code, "runtime": language, "entryPoint": [entry]}}

    def describe(self):
        return self.control.get_agent_runtime(agentRuntimeId=self.id)

    def update(self, **changes):
        return self.control.update_agent_runtime(agentRuntimeId=self.id, **self.settings | changes)

    def headers(self, session="one", token=None):
        bearer = f"Bearer {token or self.pool.token()}"
        return {"Authorization": bearer, SESSION_HEADER: session.ljust(33, "-")}

    def invoke(self, body="", session="one", token=None, headers=None):
        headers = self.headers(session, token) | (headers or {})
        return self.emulator.http.post(self.path, content=body, headers=headers)

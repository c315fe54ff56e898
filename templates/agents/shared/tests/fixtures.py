"""What the tests of an agent's behaviour share."""

import pytest

import agent
from shared import features
from shared.gateway import gateway as kept_gateway
from shared.tests.fakes import FakeAws, FakeGateway, of_type
from shared.tests.notes import NOTES


def last_request(aws):
    return aws.calls["ConverseStream"][-1]


def blocks(aws):
    return [block for message in last_request(aws)["messages"] for block in message["content"]]


def said_to_the_model(aws):
    return [block["text"] for block in blocks(aws) if "text" in block]


def tool_results(aws):
    return [block["toolResult"] for block in blocks(aws) if "toolResult" in block]


def statuses(events):
    return [event.get("metadata", {}).get("status") for event in of_type(events, "TOOL_CALL_RESULT")]


class AgentFixtures:
    @pytest.fixture
    def feature(self):
        return NOTES

    @pytest.fixture
    def app(self, monkeypatch, feature):
        monkeypatch.setattr(features, "combined", lambda: feature)
        monkeypatch.setattr(agent, "NEEDS_APPROVAL", [])
        return agent.app

    @pytest.fixture
    def aws(self, monkeypatch):
        return FakeAws(monkeypatch)

    @pytest.fixture
    def gateway(self, aws, monkeypatch):
        monkeypatch.setenv("GATEWAY_CREDENTIAL_PROVIDER_NAME", "demo-runtime-gateway-auth")
        monkeypatch.setattr(kept_gateway, "token", "")
        monkeypatch.setattr(kept_gateway, "listed_at", 0)
        with FakeGateway() as gateway:
            aws.gateway_url = gateway.url
            yield gateway
            gateway.shutdown()

"""InvokeModel in Anthropic's Messages format, through Anthropic's own client."""

import json

import anthropic
import pytest

from support.agentcore import allow, refused, unique
from support.claude import claude
from support.emulator import ACCOUNT, Emulator

MODEL = "global.anthropic.claude-sonnet-5"
WEATHER = {"name": "weather", "description": "Today's", "input_schema": {"type": "object"}}
CALL = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {}}


def user(content):
    return {"role": "user", "content": content}


@pytest.fixture(scope="module")
def emulator():
    with Emulator() as running:
        yield running


@pytest.fixture(params=["whole", "streamed"])
def ask(request, emulator):
    messages = claude(emulator.url).messages

    def send(*said, **settings):
        settings = {"model": MODEL, "max_tokens": 1000, "messages": said} | settings
        if request.param == "whole":
            return messages.create(**settings)
        with messages.stream(**settings) as stream:
            return stream.get_final_message()

    return send


def test_a_turn_with_a_tool_follows_the_script(ask):
    question = user("weather in Oslo")
    first = ask(question, tools=[WEATHER], system="Be brief.")
    (call,) = first.content
    assert (first.stop_reason, call.name, call.input) == ("tool_use", "weather", {"city": "Oslo"})
    assert first.usage.input_tokens > 0 and first.usage.output_tokens > 0

    result = {"type": "tool_result", "tool_use_id": call.id, "content": "snow"}
    last = ask(question, {"role": "assistant", "content": first.content}, user([result]), tools=[WEATHER])
    assert (last.stop_reason, last.content[0].text) == ("end_turn", "The weather in Oslo: snow")


def test_limits_forced_tools_and_filters_end_a_reply_as_claude_does(ask):
    short = ask(user("hello"), max_tokens=2)
    assert (short.stop_reason, short.usage.output_tokens) == ("max_tokens", 2)
    forced = ask(user("hello"), tools=[WEATHER], tool_choice={"type": "tool", "name": "weather"})
    assert forced.content[0].name == "weather"
    assert ask(user("filter on purpose")).stop_reason == "refusal"
    with pytest.raises(anthropic.APIError, match="The script asked for this failure"):
        ask(user("fail on purpose"))


def test_a_tool_search_may_answer_with_a_reference(ask):
    found = [{"type": "tool_reference", "tool_name": "forecast"}]
    result = {"type": "tool_result", "tool_use_id": CALL["id"], "content": found}
    said = [user("weather in Oslo"), {"role": "assistant", "content": [CALL]}, user([result])]
    assert ask(*said, tools=[WEATHER]).content[0].text == "The weather in Oslo: forecast"


def test_a_marked_prefix_is_cached(ask):
    system = [{"type": "text", "text": unique("rule") * 500, "cache_control": {"type": "ephemeral"}}]
    first, second = (ask(user("hello"), system=system).usage for _ in range(2))
    assert first.cache_read_input_tokens == 0
    assert second.cache_read_input_tokens == first.cache_creation_input_tokens > 1024


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"anthropic_version": None}, "anthropic_version: Field required"),
        ({"anthropic_version": "2023-06-01"}, "Invalid API version"),
        ({"anthropic_version": "2026-10-21", "top_k": 1}, "top_k: Extra inputs"),
        ({"max_tokens": None}, "max_tokens: Field required"),
        ({"stream": True}, "stream: Extra inputs are not permitted"),
        ({"temperature": 2}, "temperature"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "must be greater than"),
        ({"messages": [{"role": "system", "content": "hi"}]}, "Unexpected role"),
        ({"messages": [user([{"type": "text", "text": ""}])]}, "must be non-empty"),
        ({"messages": [user([{"type": "text", "text": "hi", "x": 1}])]}, "content.0.text.x: Extra inputs"),
        ({"messages": [user([{"type": "image", "source": {"type": "url", "url": "x"}}])]}, "URL sources"),
        ({"messages": [user("hi"), {"role": "assistant", "content": [CALL]}, user("so?")]}, "toolu_1"),
        ({"messages": [user("hi"), {"role": "assistant", "content": "Well"}]}, "prefill"),
        ({"tools": [WEATHER | {"name": "a.b"}]}, "tools.0.custom.name"),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, "not supported"),
    ],
)
def test_what_bedrock_refuses_is_refused(emulator, change, words):
    body = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 100, "messages": [user("hi")]} | change
    body = {name: value for name, value in body.items() if value is not None}
    with refused("ValidationException", words):
        emulator.client("bedrock-runtime").invoke_model(modelId=MODEL, body=json.dumps(body))


def test_the_current_client_cannot_call_a_model_from_before_its_api_version(ask):
    with pytest.raises(anthropic.BadRequestError, match="Invalid API version"):
        ask(user("hello"), model="global.anthropic.claude-sonnet-4-6")


def test_streaming_is_a_permission_of_its_own_and_a_guardrail_applies(emulator):
    guardrail = emulator.client("bedrock").create_guardrail(
        name=unique("guard"),
        blockedInputMessaging="Not that.",
        blockedOutputsMessaging="Not that.",
        wordPolicyConfig={"wordsConfig": [{"text": "tea"}]},
    )
    role = emulator.role(
        unique("caller"), ACCOUNT, [allow(["bedrock:InvokeModel", "bedrock:ApplyGuardrail"])]
    )
    bedrock = emulator.client("bedrock-runtime", credentials=emulator.assume(role))
    body = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 100, "messages": [user("tea?")]}
    request = {"modelId": MODEL, "body": json.dumps(body)}
    guarded = {"guardrailIdentifier": guardrail["guardrailId"], "guardrailVersion": "DRAFT"}
    reply = json.load(bedrock.invoke_model(**request, **guarded)["body"])
    assert (reply["content"][0]["text"], reply["amazon-bedrock-guardrailAction"]) == (
        "Not that.",
        "INTERVENED",
    )
    with refused("AccessDeniedException", "InvokeModelWithResponseStream"):
        bedrock.invoke_model_with_response_stream(**request)

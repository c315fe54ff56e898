"""Parlant's language services on Bedrock's Converse API, with the runtime's role and model.

Parlant's own Bedrock service wants static keys, one fixed model, and a local embedding model.
"""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import closing
from typing import Any, ClassVar

from botocore.exceptions import ClientError
from parlant.core.engines.alpha.prompt_builder import PromptBuilder
from parlant.core.nlp.embedding import Embedder, NullEmbedder
from parlant.core.nlp.generation import (
    SchematicGenerationResult,
    SchematicGenerator,
    StreamingTextGenerationResult,
    StreamingTextGenerator,
    T,
)
from parlant.core.nlp.generation_info import GenerationInfo, UsageInfo
from parlant.core.nlp.moderation import ModerationService, NoModeration
from parlant.core.nlp.service import NLPService
from parlant.core.nlp.tokenization import EstimatingTokenizer

from shared import aws
from shared.model import BAD_ENDINGS, lower_token_limit, max_tokens
from shared.transcript import NOTICES

CONTEXT_TOKENS = 200_000
CHARACTERS_PER_TOKEN = 4


class RoughTokenizer(EstimatingTokenizer):
    async def estimate_token_count(self, prompt: str) -> int:
        return len(prompt) // CHARACTERS_PER_TOKEN


class Model:
    """What both kinds of generator have in common."""

    @property
    def id(self) -> str:
        return aws.setting("MODEL_ID")

    @property
    def max_tokens(self) -> int:
        return CONTEXT_TOKENS

    @property
    def tokenizer(self) -> EstimatingTokenizer:
        return RoughTokenizer()

    async def call(self, operation: str, prompt: str | PromptBuilder, **request: Any) -> Any:
        text = prompt if isinstance(prompt, str) else prompt.build()
        request |= {"modelId": self.id, "messages": [{"role": "user", "content": [{"text": text}]}]}

        def send(tokens: int) -> Any:
            method = getattr(aws.client("bedrock-runtime"), operation)
            return method(**request, inferenceConfig={"maxTokens": tokens})

        try:
            return await asyncio.to_thread(send, max_tokens())
        except ClientError as error:
            if limit := lower_token_limit(error, max_tokens()):
                return await asyncio.to_thread(send, limit)
            raise

    def info(self, name: str, started: float, usage: Mapping[str, int]) -> GenerationInfo:
        tokens = UsageInfo(usage.get("inputTokens", 0), usage.get("outputTokens", 0))
        return GenerationInfo(name, self.id, time.monotonic() - started, tokens)


class StructuredGenerator(Model, SchematicGenerator[T]):
    """Gets an instance of the schema by making the model call a tool that takes it."""

    may_force: ClassVar[bool] = True
    """The newest models refuse to be forced, and have to be asked."""

    async def generate(
        self, prompt: str | PromptBuilder, hints: Mapping[str, Any] | None = None
    ) -> SchematicGenerationResult[T]:
        started, name = time.monotonic(), self.schema.__name__[:64]
        tool = {
            "name": name,
            "description": "Takes the JSON answer that the prompt asks for.",
            "inputSchema": {"json": self.schema.model_json_schema()},
        }
        response = await self._call_tool(prompt, tool)
        calls = [block["toolUse"] for block in response["output"]["message"]["content"] if "toolUse" in block]
        # After any other stop, the input may have been cut short.
        if not calls or response["stopReason"] in BAD_ENDINGS:
            raise ValueError(f"the model stopped ({response['stopReason']}) without giving a whole {name}")
        content = self.schema.model_validate(calls[0]["input"])
        return SchematicGenerationResult(content, self.info(name, started, response["usage"]))

    async def _call_tool(self, prompt: str | PromptBuilder, tool: dict[str, Any]) -> Any:
        offered = {"tools": [{"toolSpec": tool}]}
        if StructuredGenerator.may_force:
            try:
                forced = {**offered, "toolChoice": {"tool": {"name": tool["name"]}}}
                return await self.call("converse", prompt, toolConfig=forced)
            except ClientError as error:
                if not re.search("tool.?choice|forced tool", str(error), re.IGNORECASE):
                    raise
                StructuredGenerator.may_force = False
        system = [{"text": f"Answer only by calling {tool['name']}, once, with the JSON that is asked for."}]
        return await self.call("converse", prompt, toolConfig=offered, system=system)


class TextGenerator(Model, StreamingTextGenerator):
    def generate(
        self, prompt: str | PromptBuilder, hints: Mapping[str, Any] | None = None
    ) -> StreamingTextGenerationResult:
        started = time.monotonic()
        usage: dict[str, int] = {}

        async def chunks() -> AsyncIterator[str | None]:
            with closing((await self.call("converse_stream", prompt))["stream"]) as stream:
                events = iter(stream)
                while event := await asyncio.to_thread(next, events, None):
                    usage.update(event.get("metadata", {}).get("usage", {}))
                    if text := event.get("contentBlockDelta", {}).get("delta", {}).get("text"):
                        yield text
                    if notice := BAD_ENDINGS.get(event.get("messageStop", {}).get("stopReason")):
                        yield f"\n\n{NOTICES[notice]}"
            yield None

        return StreamingTextGenerationResult(chunks(), lambda: self.info("streaming", started, usage))


class BedrockService(NLPService):
    @property
    def supports_streaming(self) -> bool:
        return True

    async def get_schematic_generator(self, t: type[T], hints: Any = None) -> SchematicGenerator[T]:
        # Parlant reads the schema from the type argument.
        return StructuredGenerator[t]()  # type: ignore[valid-type, misc, unused-ignore]

    async def get_streaming_text_generator(self, hints: Any = None) -> StreamingTextGenerator:
        return TextGenerator()

    async def get_embedder(self, hints: Any = None) -> Embedder:
        """Embeddings only rank glossary terms, journeys and canned responses, and this agent has none."""
        return NullEmbedder()

    async def get_moderation_service(self) -> ModerationService:
        return NoModeration()

"""Keeps users from calling the agent directly, past the bridge's limits and its record of approvals."""

import asyncio
import hmac
import os
from collections.abc import Mapping
from functools import cache

from shared import aws
from shared.caller import Caller

PROOF_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Custom-Bridge-Proof"
REFUSAL = "this agent answers only through its bridge; `backend.direct_calls: true` allows other callers"


async def require_bridge(caller: Caller, headers: Mapping[str, str]) -> None:
    """The bridge signs the user's token with a key that no user can read."""
    secret = os.environ.get("BRIDGE_KEY_SECRET")
    # An operator's token takes AWS credentials to get.
    if not secret or caller.is_operator:
        return
    proof = headers.get(PROOF_HEADER)
    if not proof:
        raise PermissionError(REFUSAL)
    if not await asyncio.to_thread(_is_genuine, proof, caller.token, secret):
        # The key may have changed since it was read.
        _key.cache_clear()
        if not await asyncio.to_thread(_is_genuine, proof, caller.token, secret):
            raise PermissionError(REFUSAL)


def _is_genuine(proof: str, token: str, secret: str) -> bool:
    expected = hmac.new(_key(secret).encode(), token.encode(), "sha256").hexdigest()
    return hmac.compare_digest(proof.encode(), expected.encode())


@cache
def _key(secret: str) -> str:
    key: str = aws.client("secretsmanager").get_secret_value(SecretId=secret)["SecretString"]
    return key

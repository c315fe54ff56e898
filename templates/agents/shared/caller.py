"""Who is calling."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import jwt


@dataclass(frozen=True)
class Caller:
    id: str
    """The `sub` of the user's token. Nothing in the request body is trusted for this."""

    groups: list[str]
    """The user's groups, as they were when the token was issued."""

    is_operator: bool
    """Whether the token is a machine's, as from `corelift invoke`, and so names no user of the pool."""

    token: str = field(repr=False)
    """The user's access token."""

    workload_token: str | None = field(repr=False)
    """What AgentCore gives the agent to fetch other tokens on this caller's behalf."""


def identify(headers: Mapping[str, str]) -> Caller:
    """Reads the caller from a request's headers, which must look names up in any letter case."""
    token = headers.get("Authorization", "").rpartition(" ")[2]
    try:
        # AgentCore checked the signature, issuer and expiry before it passed the request on.
        claims = jwt.decode(token, options={"verify_signature": False, "require": ["sub"]})
    except jwt.InvalidTokenError as error:
        raise PermissionError("the request has no bearer token that names a user") from error
    workload_token = headers.get("WorkloadAccessToken") or headers.get("X-Amz-Bedrock-AgentCore-Identity-WAT")
    is_operator = claims["sub"] == claims.get("client_id")
    return Caller(claims["sub"], claims.get("cognito:groups", []), is_operator, token, workload_token)

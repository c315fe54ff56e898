"""Who is asking, for a target with `pass_user: true`.

The model writes only a tool's arguments. The user comes from a token beside them, which Cognito signed.
"""

import os
from dataclasses import dataclass
from functools import cache
from typing import Any

import jwt


@dataclass(frozen=True)
class User:
    id: str
    """Cognito's `sub`, which never changes. Key the user's data by this."""

    groups: list[str]


def user_of(context: Any) -> User:
    """Takes the handler's `context`. Raises `PermissionError` unless a signed-in user is asking."""
    headers = context.client_context.custom.get("bedrockAgentCorePropagatedHeaders", {})
    token = next((value for name, value in headers.items() if name.lower() == "x-user-token"), None)
    if token is None:
        raise PermissionError("no user's token came with the call; the target needs `pass_user: true`")
    issuer = os.environ["COGNITO_ISSUER"]
    try:
        key = _signing_keys(issuer).get_signing_key_from_jwt(token)
        claims = jwt.decode(
            token, key, ["RS256"], {"require": ["exp", "sub"], "verify_iat": False}, issuer=issuer
        )
    except jwt.PyJWTError as error:
        raise PermissionError(f"the user's token was refused: {error}") from error
    is_this_apps = claims.get("client_id") in os.environ["COGNITO_CLIENT_IDS"].split(",")
    if claims.get("token_use") != "access" or not is_this_apps:
        raise PermissionError("the user's token is not an access token of this app")
    return User(claims["sub"], claims.get("cognito:groups", []))


@cache
def _signing_keys(issuer: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(f"{issuer}/.well-known/jwks.json")

import time
from types import SimpleNamespace

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from user import User, user_of

ISSUER = "https://issuer.example/pool"
POOL_KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
CLAIMS = {"sub": "ada", "iss": ISSUER, "client_id": "web", "token_use": "access", "cognito:groups": ["staff"]}


@pytest.fixture(autouse=True)
def pool(monkeypatch):
    monkeypatch.setenv("COGNITO_ISSUER", ISSUER)
    monkeypatch.setenv("COGNITO_CLIENT_IDS", "web,operator")
    public = jwt.algorithms.RSAAlgorithm.to_jwk(POOL_KEY.public_key(), as_dict=True)
    monkeypatch.setattr(jwt.PyJWKClient, "fetch_data", lambda _: {"keys": [public | {"kid": "1"}]})


def context(key=POOL_KEY, algorithm="RS256", header="X-User-Token", **changed):
    token = jwt.encode(CLAIMS | {"exp": time.time() + 60} | changed, key, algorithm, {"kid": "1"})
    custom = {"bedrockAgentCorePropagatedHeaders": {header: token}}
    return SimpleNamespace(client_context=SimpleNamespace(custom=custom))


@pytest.mark.parametrize("header", ["X-User-Token", "x-user-token"])
def test_the_token_names_the_user(header):
    assert user_of(context(header=header)) == User("ada", ["staff"])


@pytest.mark.parametrize(
    "flaw",
    [
        {"header": "X-Other"},
        {"key": OTHER_KEY},
        {"key": None, "algorithm": "none"},
        {"exp": 1},
        {"iss": "https://issuer.example/other"},
        {"client_id": "another-app"},
        {"token_use": "id"},
    ],
)
def test_any_other_token_is_refused(flaw):
    with pytest.raises(PermissionError):
        user_of(context(**flaw))

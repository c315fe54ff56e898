"""Signing in and out, with every token checked by PyJWT against the published keys."""

import base64
import hashlib
import re

import httpx
import jwt
import pytest

from support.agentcore import refused
from support.emulator import Emulator

HOME = "http://localhost:3000/"
EMAIL, PASSWORD = "ada@example.com", "Passw0rd!"
VERIFIER = "v" * 43


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class App:
    """A pool with a user and a web client, and a browser."""

    def __init__(self, cloud, account, **client):
        self.cognito = cognito = cloud.client("cognito-idp", account=account)
        made = cognito.create_user_pool(PoolName="Shop", UsernameAttributes=["email"])
        self.pool = pool = {"UserPoolId": made["UserPool"]["Id"]}
        cognito.create_user_pool_domain(**pool, Domain=f"shop-{account}", ManagedLoginVersion=2)
        settings = {
            "AllowedOAuthFlowsUserPoolClient": True,
            "AllowedOAuthFlows": ["code"],
            "AllowedOAuthScopes": ["openid", "email", "profile"],
            "CallbackURLs": [HOME],
            "LogoutURLs": [HOME],
            "SupportedIdentityProviders": ["COGNITO"],
            "ExplicitAuthFlows": ["ALLOW_USER_PASSWORD_AUTH", "ALLOW_REFRESH_TOKEN_AUTH"],
            "PreventUserExistenceErrors": "ENABLED",
        }
        self.client = self.add_client(**settings | client)["ClientId"]
        self.style = cognito.create_managed_login_branding(
            **pool, ClientId=self.client, UseCognitoProvidedValues=True
        )["ManagedLoginBranding"]["ManagedLoginBrandingId"]
        verified = [{"Name": "email_verified", "Value": "true"}]
        self.sub = cognito.admin_create_user(**pool, Username=EMAIL, UserAttributes=verified)["User"][
            "Username"
        ]
        cognito.admin_set_user_password(**pool, Username=EMAIL, Password=PASSWORD, Permanent=True)
        self.browser = httpx.Client(base_url=cloud.url, trust_env=False, verify=False)
        self.issuer = f"{cloud.url}/_cognito-idp/{pool['UserPoolId']}"
        self.urls = self.browser.get(f"{self.issuer}/.well-known/openid-configuration").json()

    def add_client(self, **settings):
        return self.cognito.create_user_pool_client(**self.pool, ClientName="app", **settings)[
            "UserPoolClient"
        ]

    def authorize(self, **changes):
        query = {
            "client_id": self.client,
            "redirect_uri": HOME,
            "response_type": "code",
            "scope": "openid email",
            "state": "a&b",
            "nonce": "once",
            "code_challenge": base64url(hashlib.sha256(VERIFIER.encode()).digest()),
            "code_challenge_method": "S256",
        }
        return self.browser.get(self.urls["authorization_endpoint"], params=query | changes)

    def submit(self, **form):
        return self.browser.post(self.authorize(prompt="login").headers["location"], data=form)

    def code(self):
        return callback(self.submit(username=EMAIL, password=PASSWORD))["code"]

    def token(self, **form):
        return self.browser.post(self.urls["token_endpoint"], data={"client_id": self.client} | form)

    def redeem(self, code, **changes):
        form = {"code": code, "redirect_uri": HOME, "code_verifier": VERIFIER} | changes
        return self.token(grant_type="authorization_code", **form)

    def sign_in(self):
        return self.redeem(self.code()).raise_for_status().json()

    def refresh(self, tokens):
        return self.token(grant_type="refresh_token", refresh_token=tokens["refresh_token"])

    def user_info(self, token):
        return self.browser.get(self.urls["userinfo_endpoint"], headers={"authorization": f"Bearer {token}"})

    def claims(self, token, audience=None):
        keys = jwt.PyJWKSet.from_dict(self.browser.get(self.urls["jwks_uri"]).json())
        key = keys[jwt.get_unverified_header(token)["kid"]]
        return jwt.decode(token, key, ["RS256"], issuer=self.issuer, audience=audience)

    def with_password(self, username=EMAIL, password=PASSWORD):
        parameters = {"USERNAME": username, "PASSWORD": password}
        return self.cognito.initiate_auth(
            ClientId=self.client, AuthFlow="USER_PASSWORD_AUTH", AuthParameters=parameters
        )


def callback(reply):
    assert reply.status_code == 302, reply.text
    assert reply.headers["location"].startswith(HOME + "?")
    return dict(httpx.URL(reply.headers["location"]).params)


def error_of(reply):
    assert reply.status_code == 400, reply.text
    return reply.json()["error"]


@pytest.fixture
def app(cloud, account):
    return App(cloud, account)


def test_the_code_flow_gives_tokens_with_cognitos_claims(app):
    page = app.browser.get(app.authorize().headers["location"])
    assert 'name="password"' in page.text
    answer = callback(app.submit(username=EMAIL, password=PASSWORD))
    assert answer["state"] == "a&b"
    reply = app.redeem(answer["code"])
    assert reply.headers["access-control-allow-origin"] == "*"
    tokens = reply.json()

    access = app.claims(tokens["access_token"])
    identity = app.claims(tokens["id_token"], audience=app.client)
    expected = {"token_use": "access", "client_id": app.client, "scope": "openid email", "version": 2}
    assert access.items() >= (expected | {"sub": app.sub, "username": app.sub}).items()
    assert access.keys().isdisjoint({"aud", "email"})
    expected = {"token_use": "id", "email": EMAIL, "email_verified": True, "nonce": "once"}
    assert identity.items() >= (expected | {"sub": app.sub, "cognito:username": app.sub}).items()
    assert "client_id" not in identity
    assert identity["at_hash"] == base64url(hashlib.sha256(tokens["access_token"].encode()).digest()[:16])
    assert access["exp"] - access["iat"] == tokens["expires_in"] == 3600
    assert app.user_info(tokens["access_token"]).json()["email"] == EMAIL
    assert app.user_info(tokens["id_token"]).status_code == 401


def test_a_code_works_once_and_only_with_its_verifier_and_redirect(app):
    assert error_of(app.redeem(app.code(), code_verifier="w" * 43)) == "invalid_grant"
    assert error_of(app.redeem(app.code(), redirect_uri=HOME + "other")) == "invalid_grant"
    without = app.token(grant_type="authorization_code", code=app.code(), redirect_uri=HOME)
    assert error_of(without) == "invalid_request"
    code = app.code()
    assert app.redeem(code).is_success
    assert error_of(app.redeem(code)) == "invalid_grant"


def test_a_bad_request_goes_back_only_to_a_registered_address(app):
    assert callback(app.authorize(code_challenge_method="plain"))["error"] == "invalid_request"
    assert callback(app.authorize(scope="phone"))["error"] == "invalid_scope"
    assert callback(app.authorize(response_type="token"))["error"] == "unauthorized_client"
    assert callback(app.authorize(prompt="none"))["error"] == "login_required"
    for changes in ({"redirect_uri": HOME.rstrip("/")}, {"client_id": "unknown"}):
        reply = app.authorize(**changes)
        assert (reply.status_code, "location" in reply.headers) == (400, False)


def test_a_client_without_a_style_has_no_page(app):
    app.cognito.delete_managed_login_branding(**app.pool, ManagedLoginBrandingId=app.style)
    reply = app.authorize()
    assert (reply.status_code, "Login pages unavailable" in reply.text) == (403, True)


def test_a_wrong_password_and_an_unknown_user_look_alike_and_text_stays_text(app):
    for username in (EMAIL, '"><b>nobody'):
        page = app.submit(username=username, password="wrong")
        assert "Incorrect username or password." in page.text
        assert '"><b>' not in page.text


def test_an_invited_user_must_choose_a_password(app):
    app.cognito.admin_create_user(**app.pool, Username="bob@example.com", TemporaryPassword="Temp0rary!")
    page = app.submit(username="bob@example.com", password="Temp0rary!")
    session = re.search(r'name="session" type="hidden" value="([^"]+)"', page.text)[1]
    assert "do not match" in app.submit(session=session, new_password=PASSWORD, confirmation="other").text
    assert "not long enough" in app.submit(session=session, new_password="a", confirmation="a").text
    answer = callback(app.submit(session=session, new_password=PASSWORD, confirmation=PASSWORD))
    assert app.redeem(answer["code"]).is_success
    assert "AuthenticationResult" in app.with_password("bob@example.com")


def test_the_page_is_skipped_until_the_user_signs_out(app):
    app.sign_in()
    assert "code" in callback(app.authorize())
    logout = app.urls["end_session_endpoint"]
    standard = app.browser.get(logout, params={"client_id": app.client, "post_logout_redirect_uri": HOME})
    assert standard.status_code == 400
    reply = app.browser.get(logout, params={"client_id": app.client, "logout_uri": HOME})
    assert reply.headers["location"] == HOME
    assert "/login?" in app.authorize().headers["location"]


def test_a_refresh_token_works_until_it_is_revoked(app):
    tokens = app.sign_in()
    renewed = app.refresh(tokens).json()
    assert "refresh_token" not in renewed
    before, after = (app.claims(each["access_token"]) for each in (tokens, renewed))
    assert before["jti"] != after["jti"]
    assert (before["origin_jti"], before["auth_time"]) == (after["origin_jti"], after["auth_time"])

    form = {"client_id": app.client, "token": tokens["refresh_token"]}
    assert app.browser.post(app.urls["revocation_endpoint"], data=form).is_success
    assert error_of(app.refresh(tokens)) == "invalid_grant"
    assert app.user_info(renewed["access_token"]).status_code == 401


@pytest.mark.parametrize("action", ["admin_user_global_sign_out", "admin_disable_user", "admin_delete_user"])
def test_an_administrator_ends_a_session(app, action):
    tokens = app.sign_in()
    getattr(app.cognito, action)(**app.pool, Username=EMAIL)
    assert error_of(app.refresh(tokens)) == "invalid_grant"


def test_a_client_sets_its_lifetimes_and_rotation(cloud, account):
    app = App(
        cloud,
        account,
        AccessTokenValidity=5,
        TokenValidityUnits={"AccessToken": "minutes"},
        ExplicitAuthFlows=["ALLOW_USER_SRP_AUTH"],
        RefreshTokenRotation={"Feature": "ENABLED", "RetryGracePeriodSeconds": 0},
    )
    first = app.sign_in()
    claims = app.claims(first["access_token"])
    assert claims["exp"] - claims["iat"] == 300
    second = app.refresh(first).json()
    assert error_of(app.refresh(first)) == "invalid_grant"
    assert app.refresh(second).is_success


def test_client_credentials_give_an_access_token_alone(app):
    scopes = [{"ScopeName": name, "ScopeDescription": name} for name in ("read", "write")]
    app.cognito.create_resource_server(**app.pool, Identifier="api", Name="api", Scopes=scopes)
    client = app.add_client(
        GenerateSecret=True,
        AllowedOAuthFlowsUserPoolClient=True,
        AllowedOAuthFlows=["client_credentials"],
        AllowedOAuthScopes=["api/read", "api/write"],
    )

    def ask(secret=client["ClientSecret"], **form):
        form["grant_type"] = "client_credentials"
        return app.browser.post(app.urls["token_endpoint"], data=form, auth=(client["ClientId"], secret))

    tokens = ask().json()
    assert tokens.keys() == {"access_token", "expires_in", "token_type"}
    claims = app.claims(tokens["access_token"])
    assert claims["sub"] == claims["client_id"] == client["ClientId"]
    assert claims["scope"] == "api/read api/write"
    assert app.claims(ask(scope="api/read").json()["access_token"])["scope"] == "api/read"
    assert error_of(ask(scope="api/delete")) == "invalid_scope"
    assert error_of(ask(secret="wrong")) == "invalid_client"
    assert error_of(app.token(grant_type="client_credentials")) == "unauthorized_client"


def test_a_password_sign_in_has_only_the_admin_scope(app):
    token = app.with_password()["AuthenticationResult"]["AccessToken"]
    assert app.claims(token)["scope"] == "aws.cognito.signin.user.admin"
    assert app.cognito.get_user(AccessToken=token)["Username"] == app.sub
    with refused("NotAuthorizedException", "Incorrect username or password"):
        app.with_password(password="wrong")
    app.cognito.global_sign_out(AccessToken=token)
    with refused("NotAuthorizedException", "revoked"):
        app.cognito.get_user(AccessToken=token)
    app.client = app.add_client()["ClientId"]
    with refused("InvalidParameterException", "flow not enabled"):
        app.with_password()


def test_a_temporary_password_gives_a_challenge(app):
    app.cognito.admin_set_user_password(**app.pool, Username=EMAIL, Password="Temp0rary!")
    challenge = app.with_password(password="Temp0rary!")
    assert "AuthenticationResult" not in challenge
    answer = app.cognito.respond_to_auth_challenge(
        ClientId=app.client,
        ChallengeName=challenge["ChallengeName"],
        Session=challenge["Session"],
        ChallengeResponses={"USERNAME": EMAIL, "NEW_PASSWORD": PASSWORD},
    )
    assert app.claims(answer["AuthenticationResult"]["AccessToken"])["sub"] == app.sub


def test_a_token_can_be_aged_for_a_test(app):
    request = {"token": app.sign_in()["access_token"], "claims": {"exp": 1}}
    expired = app.browser.post("/_emulator/tokens", json=request).json()["token"]
    with pytest.raises(jwt.ExpiredSignatureError):
        app.claims(expired)
    assert app.user_info(expired).status_code == 401


def test_users_sessions_and_keys_outlive_a_restart(tmp_path, account):
    emulator = Emulator(data_dir=tmp_path)
    with emulator:
        app = App(emulator, account)
        tokens = app.sign_in()
    with emulator:
        assert app.claims(tokens["access_token"])["sub"] == app.sub
        assert app.refresh(tokens).is_success
        assert "access_token" in app.sign_in()
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert PASSWORD.encode() not in stored
    assert tokens["refresh_token"].encode() not in stored

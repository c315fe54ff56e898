"""Invitations, groups, sign-up and identity providers, from the config and the command line."""

import socket

import jwt
import pytest

from support.oidc import bare_issuer

ADA, PASSWORD = "ada@example.com", "Correct-horse-1"


def mail(emulator):
    return emulator.http.get("/_emulator/mail").json()["messages"]


def provider(**changes):
    settings = {"issuer": bare_issuer(), "client_id": "shop", "client_secret": {"secret": "acme"}}
    return {"providers": {"Acme": settings | changes}}


def test_an_invitation_links_to_the_app_and_can_be_sent_again(deployed, emulator):
    (first,) = mail(emulator)
    assert "shop" in first["subject"] and f'href="{deployed.outputs()["app_url"]}"' in first["body"]
    assert deployed.json("users", "reset", "admin@example.com")["sent"] == "invitation"
    assert mail(emulator)[-1]["temporary_password"] != first["temporary_password"]

    deployed.add_user(ADA, PASSWORD)
    assert deployed.json("users", "reset", ADA)["sent"] == "code"
    assert (mail(emulator)[-1]["to"], len(mail(emulator)[-1]["code"])) == (ADA, 6)
    assert "reset" in deployed.refusal("token", "--user", ADA, env={"CORELIFT_PASSWORD": PASSWORD})
    assert "no user" in deployed.refusal("users", "reset", "nobody@example.com")


def test_groups_reach_the_token_and_only_an_empty_one_goes_unasked(project, emulator):
    project.change(auth={"groups": ["support", "billing", "spare"]})
    project.deploy()
    mark = emulator.mark()
    assert "no group `suport`" in project.refusal("users", "add", ADA, "--group", "suport")
    assert emulator.writes(mark) == []

    project.run("users", "add", ADA, "--group", "billing", env={"CORELIFT_PASSWORD": PASSWORD})
    assert project.json("users", "groups", ADA, "--add", "support", "--remove", "billing")["groups"] == [
        "support"
    ]
    assert jwt.decode(project.token(ADA, PASSWORD), options={"verify_signature": False})[
        "cognito:groups"
    ] == ["support"]
    assert {"name": "support", "members": [ADA]} in project.json("users", "groups")["groups"]

    project.change(auth={"groups": ["support"]})
    project.deploy()
    project.change(auth=None)
    assert "auth.group.support" in project.refusal("deploy", "--yes")


def test_the_plan_says_that_anyone_can_join_and_a_squatter_gains_nothing(deployed, emulator):
    deployed.change(auth={"sign_up": True, "groups": ["admins"]})
    assert "anyone with an email address can then join" in deployed.deploy().stdout
    cognito = emulator.client("cognito-idp")
    squatter = cognito.sign_up(ClientId=deployed.outputs()["web_client_id"], Username=ADA, Password=PASSWORD)
    assert "not confirmed" in deployed.refusal("users", "groups", ADA, "--add", "admins")
    deployed.run("users", "add", ADA, "--group", "admins")
    assert squatter["UserSub"] not in str(deployed.json("users", "list"))


def test_a_provider_that_cannot_be_used_is_named_before_any_write(project, emulator):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for settings, words in [
            (provider(issuer=f"http://127.0.0.1:{closed.getsockname()[1]}"), "gave no discovery document"),
            (provider(issuer=bare_issuer() + "/tenant"), "exactly as the provider does"),
            (provider(issuer="login.example.com"), "an https:// URL"),
            (provider(), "the secret `acme` does not exist"),
            (provider(client_secret="hunter2"), "client_secret"),
        ]:
            project.change(auth=settings)
            said = project.refusal("deploy", "--yes")
            assert words in said and "hunter2" not in said
    assert emulator.writes() == []


@pytest.mark.parametrize("source", ["secret", "parameter"])
def test_a_providers_new_secret_is_deployed_and_never_shown(project, emulator, source):
    def store(value):
        emulator.client("ssm").put_parameter(Name="acme", Value=value, Type="SecureString", Overwrite=True)
        emulator.client("secretsmanager").put_secret_value(SecretId="acme", SecretString=value)

    emulator.client("secretsmanager").create_secret(Name="acme")
    store("first-s3cret")
    project.change(auth=provider(client_secret={source: "acme"}))
    project.deploy()
    store("second-s3cret")
    assert project.changes() == {"auth.provider.Acme": "update"}
    result = project.deploy("--verbose")
    assert "s3cret" not in result.stdout + result.stderr + str(project.state())
    pool = project.outputs()["user_pool_id"]
    described = emulator.client("cognito-idp").describe_identity_provider(
        UserPoolId=pool, ProviderName="Acme"
    )
    assert described["IdentityProvider"]["ProviderDetails"]["client_secret"] == "second-s3cret"
    project.change(auth=None)
    project.deploy()
    assert project.changes() == {}


def test_a_providers_secret_is_read_in_the_region_of_its_arn(project, emulator):
    elsewhere = emulator.client("secretsmanager", region="eu-west-1")
    arn = elsewhere.create_secret(Name="acme", SecretString="s3cret")["ARN"]
    project.change(auth=provider(client_secret={"secret": arn}))
    project.deploy()
    assert project.changes() == {}

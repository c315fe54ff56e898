"""Cognito's control plane and its users."""

import pytest

from support.agentcore import refused
from support.emulator import Emulator

INVALID = "InvalidParameterException"
WEB = {
    "AllowedOAuthFlowsUserPoolClient": True,
    "AllowedOAuthFlows": ["code"],
    "AllowedOAuthScopes": ["openid"],
    "CallbackURLs": ["https://app.example/"],
    "SupportedIdentityProviders": ["COGNITO"],
}
MACHINE = {"AllowedOAuthFlowsUserPoolClient": True, "AllowedOAuthFlows": ["client_credentials"]}


@pytest.fixture
def cognito(aws):
    return aws("cognito-idp")


@pytest.fixture
def pool(cognito):
    made = cognito.create_user_pool(
        PoolName="users",
        UsernameAttributes=["email"],
        UsernameConfiguration={"CaseSensitive": False},
        AdminCreateUserConfig={"AllowAdminCreateUserOnly": True},
        AutoVerifiedAttributes=["email"],
        UserPoolTags={"team": "a"},
    )
    return {"UserPoolId": made["UserPool"]["Id"]}


def test_an_update_resets_what_it_leaves_out_and_so_opens_sign_up(cognito, pool):
    client = cognito.create_user_pool_client(**pool, ClientName="web")["UserPoolClient"]
    with refused("NotAuthorizedException", "SignUp is not permitted"):
        cognito.sign_up(ClientId=client["ClientId"], Username="eve@example.com", Password="Passw0rd!")

    cognito.update_user_pool(**pool, DeletionProtection="INACTIVE")

    after = cognito.describe_user_pool(**pool)["UserPool"]
    assert after["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"] is False
    assert "AutoVerifiedAttributes" not in after
    assert (after["Name"], after["UsernameAttributes"]) == ("users", ["email"])
    assert after["UserPoolTags"] == {"team": "a"}


def test_a_pools_own_description_cannot_be_sent_back_as_it_is(cognito, pool):
    now = cognito.describe_user_pool(**pool)["UserPool"]
    with refused(INVALID, "UnusedAccountValidityDays"):
        cognito.update_user_pool(
            **pool, Policies=now["Policies"], AdminCreateUserConfig=now["AdminCreateUserConfig"]
        )


def test_mfa_needs_a_second_factor_and_is_lost_by_an_update_without_it(cognito, pool):
    with refused(INVALID, "SMS configuration"):
        cognito.update_user_pool(**pool, MfaConfiguration="ON")
    totp = {"SoftwareTokenMfaConfiguration": {"Enabled": True}}
    cognito.set_user_pool_mfa_config(**pool, MfaConfiguration="OPTIONAL", **totp)
    cognito.update_user_pool(**pool, MfaConfiguration="ON")
    assert cognito.get_user_pool_mfa_config(**pool)["MfaConfiguration"] == "ON"
    cognito.update_user_pool(**pool)
    assert cognito.get_user_pool_mfa_config(**pool)["MfaConfiguration"] == "OFF"


def test_pool_names_repeat_and_lists_have_pages(aws, cognito, pages):
    ids = {cognito.create_user_pool(PoolName="same")["UserPool"]["Id"] for _ in range(5)}
    listed = pages(cognito, "list_user_pools", "UserPools[].Id", 2)
    assert [len(page) for page in listed] == [2, 2, 1]
    assert {id for page in listed for id in page} == ids
    assert aws("cognito-idp", "eu-west-1").list_user_pools(MaxResults=60)["UserPools"] == []
    for arguments in ({}, {"MaxResults": 61}):
        with refused(INVALID):
            cognito.list_user_pools(**arguments)


def test_tags_merge(cognito, pool):
    arn = cognito.describe_user_pool(**pool)["UserPool"]["Arn"]
    cognito.tag_resource(ResourceArn=arn, Tags={"b": "1", "c": "2"})
    cognito.untag_resource(ResourceArn=arn, TagKeys=["b"])
    assert cognito.list_tags_for_resource(ResourceArn=arn)["Tags"] == {"team": "a", "c": "2"}


def test_a_pool_goes_only_after_its_domain_and_its_protection(cognito, pool, account):
    domain = {"Domain": f"app-{account}"}
    cognito.create_user_pool_domain(**pool, **domain)
    with refused(INVALID, "domain configured"):
        cognito.delete_user_pool(**pool)
    cognito.delete_user_pool_domain(**pool, **domain)
    assert cognito.describe_user_pool_domain(**domain)["DomainDescription"] == {}
    with refused(INVALID, "No such domain"):
        cognito.delete_user_pool_domain(**pool, **domain)
    cognito.update_user_pool(**pool, DeletionProtection="ACTIVE")
    with refused(INVALID, "deletion protection"):
        cognito.delete_user_pool(**pool)
    cognito.update_user_pool(**pool)
    cognito.delete_user_pool(**pool)
    with refused("ResourceNotFoundException"):
        cognito.describe_user_pool(**pool)


def test_a_domain_is_unique_among_the_accounts_of_a_region(aws, cognito, pool, account):
    def claim(client, prefix):
        id = client.create_user_pool(PoolName="other")["UserPool"]["Id"]
        client.create_user_pool_domain(UserPoolId=id, Domain=prefix)

    prefix = f"app-{account}"
    cognito.create_user_pool_domain(**pool, Domain=prefix)
    with refused(INVALID, "already associated"):
        claim(aws("cognito-idp", account="999999999999"), prefix)
    claim(aws("cognito-idp", "eu-west-1"), prefix)
    with refused(INVALID, "already has a domain"):
        cognito.create_user_pool_domain(**pool, Domain=f"second-{account}")
    for illegal in ("my-laws", "amazonia", "incognito", "Upper", "-edge"):
        with refused(INVALID):
            claim(cognito, illegal)


def test_managed_login_needs_its_tier_and_one_style_for_each_client(cognito, pool, account):
    lite = cognito.create_user_pool(PoolName="lite", UserPoolTier="LITE")["UserPool"]["Id"]
    with refused("FeatureUnavailableInTierException"):
        cognito.create_user_pool_domain(UserPoolId=lite, Domain=f"lite-{account}", ManagedLoginVersion=2)
    id = cognito.create_user_pool_client(**pool, ClientName="web", **WEB)["UserPoolClient"]["ClientId"]
    with refused("ResourceNotFoundException"):
        cognito.describe_managed_login_branding_by_client(**pool, ClientId=id)
    with refused(INVALID):
        cognito.create_managed_login_branding(**pool, ClientId=id)
    made = cognito.create_managed_login_branding(**pool, ClientId=id, UseCognitoProvidedValues=True)
    with refused("ManagedLoginBrandingExistsException"):
        cognito.create_managed_login_branding(**pool, ClientId=id, UseCognitoProvidedValues=True)
    style = {"ManagedLoginBrandingId": made["ManagedLoginBranding"]["ManagedLoginBrandingId"]}
    found = cognito.describe_managed_login_branding_by_client(**pool, ClientId=id)
    assert found["ManagedLoginBranding"].items() >= style.items()
    cognito.delete_user_pool_client(**pool, ClientId=id)
    with refused("ResourceNotFoundException"):
        cognito.describe_managed_login_branding(**pool, **style)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        (WEB | {"CallbackURLs": ["http://app.example/"]}, INVALID),
        (WEB | {"CallbackURLs": ["https://app.example/#home"]}, INVALID),
        (WEB | {"CallbackURLs": []}, INVALID),
        (WEB | {"DefaultRedirectURI": "https://other.example/"}, INVALID),
        (WEB | {"SupportedIdentityProviders": ["Google"]}, INVALID),
        (WEB | {"AllowedOAuthScopes": ["api/read"]}, "ScopeDoesNotExistException"),
        (WEB | {"AllowedOAuthScopes": []}, "InvalidOAuthFlowException"),
        (MACHINE | {"AllowedOAuthScopes": ["openid"], "GenerateSecret": True}, "InvalidOAuthFlowException"),
        ({"AccessTokenValidity": 25}, INVALID),
        ({"ExplicitAuthFlows": ["USER_PASSWORD_AUTH", "ALLOW_USER_SRP_AUTH"]}, INVALID),
        (
            {
                "ExplicitAuthFlows": ["ALLOW_REFRESH_TOKEN_AUTH"],
                "RefreshTokenRotation": {"Feature": "ENABLED"},
            },
            INVALID,
        ),
    ],
)
def test_a_client_that_cognito_would_refuse(cognito, pool, settings, code):
    with refused(code):
        cognito.create_user_pool_client(**pool, ClientName="client", **settings)
    assert cognito.list_user_pool_clients(**pool)["UserPoolClients"] == []


def test_a_clients_update_keeps_only_its_name_and_secret(cognito, pool):
    made = cognito.create_user_pool_client(
        **pool, ClientName="web", GenerateSecret=True, AccessTokenValidity=2, **WEB
    )["UserPoolClient"]
    cognito.update_user_pool_client(**pool, ClientId=made["ClientId"])
    after = cognito.describe_user_pool_client(**pool, ClientId=made["ClientId"])["UserPoolClient"]
    assert (after["ClientName"], after["ClientSecret"]) == ("web", made["ClientSecret"])
    assert after["AllowedOAuthFlowsUserPoolClient"] is False
    assert after.keys().isdisjoint({"CallbackURLs", "AllowedOAuthScopes", "AccessTokenValidity"})
    assert cognito.list_user_pool_clients(**pool)["UserPoolClients"] == [
        pool | {"ClientId": made["ClientId"], "ClientName": "web"}
    ]


def test_a_resource_servers_update_replaces_its_scopes(cognito, pool):
    server = pool | {"Identifier": "api", "Name": "api"}
    cognito.create_resource_server(**server, Scopes=[{"ScopeName": "read", "ScopeDescription": "Read"}])
    with refused(INVALID, "already exists"):
        cognito.create_resource_server(**server)
    with refused("InvalidOAuthFlowException", "client secret"):
        cognito.create_user_pool_client(**pool, ClientName="m", **MACHINE, AllowedOAuthScopes=["api/read"])
    cognito.update_resource_server(**server)
    assert cognito.list_resource_servers(**pool, MaxResults=10)["ResourceServers"] == [server]


def test_users_are_found_by_address_in_any_case(cognito, pool):
    made = cognito.admin_create_user(**pool, Username="Ada@example.com", MessageAction="SUPPRESS")["User"]
    assert made["UserStatus"] == "FORCE_CHANGE_PASSWORD"
    assert {"Name": "sub", "Value": made["Username"]} in made["Attributes"]
    with refused("UsernameExistsException"):
        cognito.admin_create_user(**pool, Username="ada@EXAMPLE.com")
    with refused(INVALID, "should be an email"):
        cognito.admin_create_user(**pool, Username="ada")
    user = pool | {"Username": "ADA@example.com"}
    for weak in ("Sh0rt!", "n0capital!", "NoDigits!", "N0Symbols"):
        with refused("InvalidPasswordException"):
            cognito.admin_set_user_password(**user, Password=weak, Permanent=True)
    cognito.admin_set_user_password(**user, Password="Passw0rd!", Permanent=True)
    assert cognito.admin_get_user(**user)["UserStatus"] == "CONFIRMED"
    cognito.admin_delete_user(**user)
    with refused("UserNotFoundException"):
        cognito.admin_get_user(**user)


def test_only_an_invitation_by_email_is_mailed(cloud, cognito, pool):
    cognito.admin_create_user(**pool, Username="sms@example.com")
    cognito.admin_create_user(**pool, Username="mail@example.com", DesiredDeliveryMediums=["EMAIL"])
    messages = cloud.http.get("/_emulator/mail").json()["messages"]
    [message] = [message for message in messages if message["user_pool_id"] == pool["UserPoolId"]]
    assert message["to"] == "mail@example.com"
    assert message["temporary_password"] in message["body"]


def test_users_come_sixty_to_a_page(cognito, pool):
    for number in range(61):
        cognito.admin_create_user(**pool, Username=f"user{number}@example.com", MessageAction="SUPPRESS")
    first = cognito.list_users(**pool)
    second = cognito.list_users(**pool, PaginationToken=first["PaginationToken"])
    assert (len(first["Users"]), len(second["Users"]), "PaginationToken" in second) == (60, 1, False)
    assert len(cognito.list_users(**pool, Filter='email ^= "user6"')["Users"]) == 2


def test_a_new_pool_and_domain_take_time_to_answer():
    with Emulator(timing="aws", time_scale=100) as slow:
        cognito = slow.client("cognito-idp")
        id = cognito.create_user_pool(PoolName="users")["UserPool"]["Id"]
        cognito.create_user_pool_domain(UserPoolId=id, Domain="app")
        assert cognito.describe_user_pool_domain(Domain="app")["DomainDescription"]["Status"] == "CREATING"
        assert slow.http.get(f"/_cognito-idp/{id}/.well-known/openid-configuration").status_code == 404
        assert slow.http.post("/_login/us-east-1/app/oauth2/token", data={}).status_code == 404
        cognito.delete_user_pool_domain(UserPoolId=id, Domain="app")
        with refused(INVALID, "domain configured"):
            cognito.delete_user_pool(UserPoolId=id)

"""REST APIs: how they are put together, and what a caller of one gets."""

import io
import uuid
import zipfile
from pathlib import Path

import httpx
import pytest

from support.agentcore import refused

BAD = "BadRequestException"
ORIGIN = "https://app.example"
LAMBDA = "arn:aws:apigateway:us-east-1:lambda:path"
URIS = {
    "BUFFERED": LAMBDA + "/2015-03-31/functions/{}/invocations",
    "STREAM": LAMBDA + "/2021-11-15/functions/{}/response-streaming-invocations",
}


@pytest.fixture(scope="module")
def functions(cloud):
    """ARNs by transfer mode. Any API may invoke these, but none the one under `None`."""
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.write(Path(__file__).with_name("echo_function.cjs"), "index.cjs")
    client, role, arns = cloud.client("lambda"), cloud.role("echo", "lambda.amazonaws.com"), {}
    for mode, handler in {"BUFFERED": "buffered", "STREAM": "streamed", None: "buffered"}.items():
        arns[mode] = client.create_function(
            FunctionName=f"echo-{mode}",
            Role=role,
            Runtime="nodejs24.x",
            Handler=f"index.{handler}",
            Timeout=60,
            Code={"ZipFile": code.getvalue()},
        )["FunctionArn"]
        if mode:
            allowed = {"Action": "lambda:InvokeFunction", "Principal": "apigateway.amazonaws.com"}
            client.add_permission(FunctionName=arns[mode], StatementId="api", **allowed)
    return arns


class Api:
    def __init__(self, cloud, client, functions, endpoint="REGIONAL"):
        self.http, self.client, self.functions = cloud.http, client, functions
        made = client.create_rest_api(name="shop", endpointConfiguration={"types": [endpoint]})
        self.id = {"restApiId": made["id"]}
        self.root = made["rootResourceId"]
        self.url = f"/_api/{made['id']}/prod"
        self.proxy = self.resource("{proxy+}")

    def resource(self, part):
        id = self.client.create_resource(**self.id, parentId=self.root, pathPart=part)["id"]
        return self.id | {"resourceId": id}

    def method(self, verb="ANY", **settings):
        self.client.put_method(**self.proxy, httpMethod=verb, **{"authorizationType": "NONE"} | settings)

    def integrate(self, mode="BUFFERED", verb="ANY", **changes):
        settings = {
            "type": "AWS_PROXY",
            "integrationHttpMethod": "POST",
            "responseTransferMode": mode,
            "uri": URIS[mode].format(self.functions[mode]),
        }
        self.client.put_integration(**self.proxy, httpMethod=verb, **settings | changes)

    def deploy(self):
        return self.client.create_deployment(**self.id, stageName="prod")["id"]

    def serve(self, mode="BUFFERED", **changes):
        self.method()
        self.integrate(mode, **changes)
        self.deploy()

    def get(self, path, **options):
        return self.http.get(self.url + path, **options)


@pytest.fixture
def gateway(aws):
    return aws("apigateway")


@pytest.fixture
def api(cloud, gateway, functions):
    return Api(cloud, gateway, functions)


def pool_with_tokens(cognito):
    pool = cognito.create_user_pool(PoolName="users")["UserPool"]
    id = {"UserPoolId": pool["Id"]}
    client = cognito.create_user_pool_client(
        **id, ClientName="c", ExplicitAuthFlows=["ALLOW_USER_PASSWORD_AUTH"]
    )
    cognito.admin_create_user(**id, Username="ada")
    cognito.admin_set_user_password(**id, Username="ada", Password="Passw0rd!", Permanent=True)
    reply = cognito.initiate_auth(
        ClientId=client["UserPoolClient"]["ClientId"],
        AuthFlow="USER_PASSWORD_AUTH",
        AuthParameters={"USERNAME": "ada", "PASSWORD": "Passw0rd!"},
    )
    return pool["Arn"], reply["AuthenticationResult"]


def guard(api, pool_arn, **method):
    authorizer = api.client.create_authorizer(
        **api.id,
        name="cognito",
        type="COGNITO_USER_POOLS",
        providerARNs=[pool_arn],
        identitySource="method.request.header.Authorization",
    )
    api.method(authorizationType="COGNITO_USER_POOLS", authorizerId=authorizer["id"], **method)
    api.integrate()
    api.deploy()
    return authorizer["id"]


def bearer(token):
    return {"headers": {"authorization": f"Bearer {token}"}}


def test_apis_are_edge_by_default_and_listed_in_pages_with_their_tags(gateway, pages):
    made = [gateway.create_rest_api(name="same", tags={"team": "a"}) for _ in range(26)]
    assert made[0]["endpointConfiguration"]["types"] == ["EDGE"]
    assert [len(page) for page in pages(gateway, "get_rest_apis", "items[].tags.team", None)] == [25, 1]
    id = {"restApiId": made[0]["id"]}
    arn = f"arn:aws:apigateway:us-east-1::/restapis/{made[0]['id']}"
    gateway.tag_resource(resourceArn=arn, tags={"stage": "b"})
    gateway.untag_resource(resourceArn=arn, tagKeys=["team"])
    renamed = gateway.update_rest_api(
        **id, patchOperations=[{"op": "replace", "path": "/name", "value": "new"}]
    )
    assert (renamed["name"], renamed["tags"]) == ("new", {"stage": "b"})
    with refused(BAD, "Invalid patch path"):
        gateway.update_rest_api(**id, patchOperations=[{"op": "replace", "path": "/id", "value": "x"}])
    gateway.delete_rest_api(**id)
    with refused("NotFoundException"):
        gateway.get_rest_api(**id)


def test_parts_that_api_gateway_would_refuse(api, functions):
    with refused("ConflictException"):
        api.resource("{proxy+}")
    with refused(BAD, "variable path part"):
        api.resource("{id}")
    with refused(BAD, "any methods"):
        api.deploy()
    with refused("NotFoundException"):
        api.integrate()
    with refused(BAD, "authorizer"):
        api.method(authorizationType="COGNITO_USER_POOLS")
    api.method()
    with refused("ConflictException"):
        api.method()
    with refused(BAD, "No integration"):
        api.deploy()
    with refused(BAD, "29000"):
        api.integrate(timeoutInMillis=29_001)
    with refused(BAD, "900000"):
        api.integrate("STREAM", timeoutInMillis=900_001)
    with refused(BAD, "ResponseTransferMode"):
        api.integrate("STREAM", uri=URIS["BUFFERED"].format(functions["STREAM"]))
    with refused(BAD, "mapping expression"):
        unquoted = {"gatewayresponse.header.Vary": "Origin"}
        api.client.put_gateway_response(**api.id, responseType="DEFAULT_4XX", responseParameters=unquoted)


def test_methods_are_listed_by_name_unless_embedded(api):
    api.serve("STREAM", timeoutInMillis=900_000)
    assert api.client.get_resource(**api.proxy)["resourceMethods"] == {"ANY": {}}
    embedded = api.client.get_resource(**api.proxy, embed=["methods"])["resourceMethods"]["ANY"]
    assert embedded["methodIntegration"]["timeoutInMillis"] == 900_000
    api.integrate()
    assert api.client.get_integration(**api.proxy, httpMethod="ANY")["timeoutInMillis"] == 29_000


def test_nothing_is_live_until_it_is_deployed(api):
    api.method()
    api.integrate()
    assert api.get("/a").json() == {"message": "Forbidden"}
    first = api.deploy()
    api.integrate("STREAM")
    assert api.get("/a").status_code == 201
    with refused(BAD, "Active stages"):
        api.client.delete_deployment(**api.id, deploymentId=first)
    api.deploy()
    assert api.get("/a").status_code == 202
    back = [{"op": "replace", "path": "/deploymentId", "value": first}]
    api.client.update_stage(**api.id, stageName="prod", patchOperations=back)
    assert api.get("/a").status_code == 201


def test_a_request_becomes_a_proxy_event(api):
    api.serve()
    reply = api.http.post(api.url + "/a/b%20c?x=1&x=2", content="é", **bearer("t"))
    event = reply.json()
    assert (event["httpMethod"], event["path"], event["resource"]) == ("POST", "/a/b%20c", "/{proxy+}")
    assert (event["body"], event["isBase64Encoded"]) == ("é", False)
    assert event["queryStringParameters"] == {"x": "2"}
    assert event["multiValueQueryStringParameters"] == {"x": ["1", "2"]}
    assert event["headers"].keys() >= {"Authorization", "content-length"}
    assert event["requestContext"]["path"] == "/prod/a/b%20c"
    assert "www-authenticate" not in reply.headers
    assert reply.headers["x-amzn-remapped-www-authenticate"] == "Bearer"
    bare = api.get("/a").json()
    assert (bare["body"], bare["queryStringParameters"]) == (None, None)
    assert api.get("/").json() == {"message": "Missing Authentication Token"}


def test_failures_behind_the_gateway(api, functions):
    api.serve()
    assert api.get("/throw").status_code == api.get("/malformed").status_code == 502
    assert api.http.post(api.url + "/a", content=b"x" * (7 << 20)).status_code == 413
    for changes, status in [
        ({"uri": URIS["BUFFERED"].format(functions[None])}, 500),
        ({"integrationHttpMethod": "GET"}, 500),
        ({"timeoutInMillis": 100}, 504),
    ]:
        api.integrate(**changes)
        api.deploy()
        assert api.get("/hang").status_code == status, changes


def test_a_method_with_scopes_takes_only_the_pools_access_tokens(cloud, aws, api):
    pool_arn, tokens = pool_with_tokens(aws("cognito-idp"))
    _, strangers = pool_with_tokens(aws("cognito-idp"))
    access = tokens["AccessToken"]
    authorizer = guard(api, pool_arn, authorizationScopes=["api/read", "aws.cognito.signin.user.admin"])

    def changed(**claims):
        return cloud.http.post("/_emulator/tokens", json={"token": access, "claims": claims}).json()["token"]

    claims = api.get("/a", **bearer(access)).json()["requestContext"]["authorizer"]["claims"]
    assert claims["username"] == "ada"
    assert api.get("/a").status_code == 401
    unsigned = changed(username="eve").rsplit(".", 1)[0] + "." + access.rsplit(".", 1)[1]
    for token in ("text", unsigned, tokens["IdToken"], strangers["AccessToken"], changed(scope="openid")):
        reply = api.get("/a", **bearer(token))
        assert (reply.status_code, reply.json()) == (401, {"message": "Unauthorized"})
    assert api.get("/a", **bearer(changed(exp=1))).json() == {"message": "The incoming token has expired"}
    with refused("ConflictException"):
        api.client.delete_authorizer(**api.id, authorizerId=authorizer)


def test_a_method_without_scopes_takes_only_id_tokens(aws, api):
    pool_arn, tokens = pool_with_tokens(aws("cognito-idp"))
    guard(api, pool_arn)
    assert api.get("/a", **bearer(tokens["IdToken"])).status_code == 201
    assert api.get("/a", **bearer(tokens["AccessToken"])).status_code == 401


def test_a_browser_needs_an_open_preflight_and_a_header_on_the_gateways_own_errors(aws, api):
    guard(api, pool_with_tokens(aws("cognito-idp"))[0])
    assert api.http.options(api.url + "/a").status_code == 401
    assert "access-control-allow-origin" not in api.get("/a").headers

    api.method("OPTIONS")
    options = api.proxy | {"httpMethod": "OPTIONS"}
    api.client.put_integration(**options, type="MOCK")
    header = "method.response.header.Access-Control-Allow-Origin"
    api.client.put_method_response(**options, statusCode="204", responseParameters={header: True})
    api.client.put_integration_response(
        **options, statusCode="204", responseParameters={header: f"'{ORIGIN}'"}
    )
    parameters = {"gatewayresponse.header.Access-Control-Allow-Origin": f"'{ORIGIN}'"}
    api.client.put_gateway_response(**api.id, responseType="DEFAULT_4XX", responseParameters=parameters)
    api.deploy()

    for reply, status in ((api.http.options(api.url + "/a"), 204), (api.get("/a"), 401)):
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (status, ORIGIN)
    listed = api.client.get_gateway_responses(**api.id)["items"]
    assert [item["responseType"] for item in listed if not item["defaultResponse"]] == ["DEFAULT_4XX"]


def test_a_stream_reaches_the_caller_while_the_function_runs(api, tmp_path):
    api.serve("STREAM")
    signal = tmp_path / "go"
    with api.http.stream("GET", api.url + "/wait", params={"for": str(signal)}) as reply:
        assert (reply.status_code, reply.headers["content-type"]) == (202, "text/event-stream")
        assert reply.headers["set-cookie"] == "a=1"
        lines = reply.iter_lines()
        assert next(lines) == "first"
        signal.touch()
        assert list(lines) == ["last"]


def test_a_stream_needs_its_prelude_and_a_streaming_integration(api, functions):
    api.serve("STREAM")
    assert api.get("/bare").status_code == api.get("/unwritten").status_code == 500
    api.integrate(uri=URIS["BUFFERED"].format(functions["STREAM"]))
    api.deploy()
    reply = api.get("/a")
    assert (reply.status_code, reply.text) == (202, "")


def expect_a_cut(api):
    with api.http.stream("GET", api.url + "/wait", params={"for": str(uuid.uuid4())}) as reply:
        lines = reply.iter_lines()
        assert next(lines) == "first"
        with pytest.raises(httpx.RemoteProtocolError):
            next(lines)


def test_a_stream_is_cut_at_the_integrations_timeout(api):
    api.serve("STREAM")
    assert api.get("/warm").status_code == 202
    api.integrate("STREAM", timeoutInMillis=3000)
    api.deploy()
    expect_a_cut(api)


@pytest.mark.slow
def test_an_edge_endpoint_cuts_a_stream_after_half_a_minute_of_silence(cloud, gateway, functions):
    api = Api(cloud, gateway, functions, endpoint="EDGE")
    api.serve("STREAM", timeoutInMillis=900_000)
    api.http = httpx.Client(base_url=cloud.url, trust_env=False, verify=False, timeout=45)
    expect_a_cut(api)

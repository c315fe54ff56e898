"""What a user's next message would reach, found from the REST API inwards with boto3."""

import json
import re
import threading
from urllib.parse import parse_qs, unquote, urlsplit

from support.emulator import ACCOUNT, REGION


def bridge(aws):
    (api,) = aws.apigateway.get_rest_apis()["items"]
    resources = aws.apigateway.get_resources(restApiId=api["id"])["items"]
    (resource,) = (it["id"] for it in resources if it["path"] != "/")
    uri = aws.apigateway.get_integration(restApiId=api["id"], resourceId=resource, httpMethod="ANY")["uri"]
    function = re.search(r"/functions/([^/]+)/", uri)[1]
    return getattr(aws, "lambda").get_function_configuration(FunctionName=function)


def runtime(aws):
    """The version that serves, as GetAgentRuntime describes it."""
    url = urlsplit(bridge(aws)["Environment"]["Variables"]["AGENTCORE_AG_UI_URL"])
    which = {"agentRuntimeId": unquote(url.path).split("/")[-2]}
    (name,) = parse_qs(url.query).get("qualifier", ["DEFAULT"])
    endpoint = aws.agentcore.get_agent_runtime_endpoint(**which, endpointName=name)
    return aws.agentcore.get_agent_runtime(**which, agentRuntimeVersion=endpoint["liveVersion"])


def is_allowed(aws, role_arn, action, resource):
    asked = {"PolicySourceArn": role_arn, "ActionNames": [action], "ResourceArns": [resource]}
    (result,) = aws.iam.simulate_principal_policy(**asked)["EvaluationResults"]
    return result["EvalDecision"] == "allowed"


def model_arn(model):
    return f"arn:aws:bedrock:{REGION}::foundation-model/{model}"


def uses(aws, version):
    """Each action and resource that this version needs. Looks up all that has to exist."""
    variables, artifact = version["environmentVariables"], version["agentRuntimeArtifact"]
    if "codeConfiguration" in artifact:
        code = artifact["codeConfiguration"]["code"]["s3"]
        aws.s3.head_object(Bucket=code["bucket"], Key=code["prefix"])
        yield "s3:GetObject", f"arn:aws:s3:::{code['bucket']}/{code['prefix']}"
    else:
        name, digest = artifact["containerConfiguration"]["containerUri"].split("/")[1].split("@")
        aws.ecr.describe_images(repositoryName=name, imageIds=[{"imageDigest": digest}])
        yield "ecr:BatchGetImage", f"arn:aws:ecr:{REGION}:{ACCOUNT}:repository/{name}"
    group = f"/aws/bedrock-agentcore/runtimes/{version['agentRuntimeId']}-DEFAULT"
    yield "logs:PutLogEvents", f"arn:aws:logs:{REGION}:{ACCOUNT}:log-group:{group}:log-stream:any"
    identity = version["workloadIdentityDetails"]["workloadIdentityArn"]
    yield "bedrock-agentcore:GetWorkloadAccessTokenForJWT", identity
    if variables["MODEL_ID"].startswith("test."):
        yield "bedrock:InvokeModel", model_arn(variables["MODEL_ID"])
    if memory := variables.get("MEMORY_ID"):
        yield "bedrock-agentcore:CreateEvent", aws.agentcore.get_memory(memoryId=memory)["memory"]["arn"]
    for reference in json.loads(variables.get("CORELIFT_SECRETS", "{}")).values():
        yield (
            "secretsmanager:GetSecretValue",
            aws.secretsmanager.describe_secret(SecretId=reference["secret"])["ARN"],
        )
    # The tests name in this variable what their `iam_statements` allow.
    if queue := variables.get("QUEUE_ARN"):
        yield "sqs:SendMessage", queue


def assert_serves(aws):
    version = runtime(aws)
    denied = [use for use in uses(aws, version) if not is_allowed(aws, version["roleArn"], *use)]
    assert not denied, f"{version['agentRuntimeName']} may not {denied}"


class Watch:
    """Lets writes through a proxy one at a time, and asks after each whether the app serves.

    `fail` is called just before the write numbered `fail_at`.
    """

    def __init__(self, stack, proxy):
        self.stack, self.proxy = stack, proxy
        self.faults, self.writes = [], 0
        self.fail_at, self.fail = None, None
        self._turn = threading.Lock()
        proxy.before, proxy.after = self._before, self._after

    def _before(self, _):
        self._turn.acquire()
        self.writes += 1
        if self.writes == self.fail_at:
            self.fail()
        return True

    def _after(self, write):
        try:
            assert_serves(self.stack)
        except Exception as fault:
            self.faults.append(f"after {write.name}: {fault}")
        finally:
            self._turn.release()
        return True

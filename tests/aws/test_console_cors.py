"""API Gateway's console makes responses whose template is null, which the SDK cannot parse."""

import json


def enable_cors(stack, api, resource):
    method = {"restApiId": api, "resourceId": resource, "httpMethod": "OPTIONS"}
    stack.apigateway.put_integration(**method, type="MOCK")
    stack.apigateway.put_method_response(**method, statusCode="200")
    made = stack.apigateway.put_integration_response(
        **method, statusCode="200", responseTemplates={"application/json": ""}
    )
    assert made["responseTemplates"] == {"application/json": None}


def test_a_method_from_the_console_blocks_nothing(deployed):
    api = deployed.resources()["bridge.api"]["id"]
    paths = {it["path"]: it["id"] for it in deployed.apigateway.get_resources(restApiId=api)["items"]}
    deployed.apigateway.put_method(
        restApiId=api, resourceId=paths["/"], httpMethod="OPTIONS", authorizationType="NONE"
    )
    enable_cors(deployed, api, paths["/"])
    assert json.loads(deployed.run("status", "--json").stdout)["healthy"]

    enable_cors(deployed, api, paths["/{proxy+}"])
    assert set(deployed.changes()) == {"bridge.api"}
    deployed.deploy()
    assert deployed.changes() == {}
    deployed.destroy()
    assert deployed.emulator.leftovers() == []

"""Rotates an app client's secret, as a team would."""


def rotate(stack, resource):
    """Gives the new secret, which is then the client's only one."""
    it = stack.resources()[resource]
    client = {"UserPoolId": it["pool_id"], "ClientId": it["id"]}
    older = stack.cognito.list_user_pool_client_secrets(**client)["ClientSecrets"]
    for secret in older[1:]:
        stack.cognito.delete_user_pool_client_secret(**client, ClientSecretId=secret["ClientSecretId"])
    added = stack.cognito.add_user_pool_client_secret(**client)["ClientSecretDescriptor"]
    stack.cognito.delete_user_pool_client_secret(**client, ClientSecretId=older[0]["ClientSecretId"])
    return added["ClientSecretValue"]

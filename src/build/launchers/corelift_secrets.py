"""Added by corelift: puts secrets into the environment, before the agent or the tool is loaded."""

import json
import os

import boto3

for variable, reference in json.loads(os.environ["CORELIFT_SECRETS"]).items():
    ((kind, name),) = reference.items()
    region = name.split(":")[3] if name.startswith("arn:") else None
    try:
        if kind == "secret":
            reply = boto3.client("secretsmanager", region).get_secret_value(SecretId=name)
            os.environ[variable] = reply["SecretString"]
        else:
            reply = boto3.client("ssm", region).get_parameter(Name=name, WithDecryption=True)
            os.environ[variable] = reply["Parameter"]["Value"]
    except Exception as error:
        raise RuntimeError(f"could not read {variable} from the {kind} {name}: {error}") from None

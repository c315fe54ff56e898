"""A stack with every kind of resource, whose sources are small enough to build in no time."""

import json
from pathlib import Path

from support import inventory
from support.emulator import Emulator
from support.oidc import bare_issuer
from support.tiny import TOOLS, Tiny, merged

OWNER_TAG = "corelift:stack"
EVERY_KIND = {
    "tags": {"team": "search"},
    "backend": {"platform_version": "V1", "use_long_term_memory": True, "network_mode": "VPC"},
    "bridge": {"keep_warm": True},
    "frontend": {"domain": "shop.example.net"},
}


class Clients:
    def __init__(self, emulator: Emulator):
        self.emulator = emulator

    def __getattr__(self, service):
        """A boto3 client."""
        aliases = {"agentcore": "bedrock-agentcore-control", "cognito": "cognito-idp"}
        return self.emulator.client(aliases.get(service, service))


class Stack(Clients):
    def __init__(self, folder: Path, emulator: Emulator, **changes):
        super().__init__(emulator)
        self.folder = folder
        self.env = {"CORELIFT_TIMEOUT_SCALE": "0.02"}
        self.vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.subnet = self.new_subnet("use1-az1")
        network = {"backend": {"vpc": {"vpc_id": self.vpc, "subnet_ids": [self.subnet]}}}
        acme = {
            "issuer": bare_issuer(),
            "client_id": "shop",
            "client_secret": {"parameter": inventory.TEAMS_OWN},
        }
        self.ssm.put_parameter(Name=inventory.TEAMS_OWN, Value="s3cret", Type="SecureString", Overwrite=True)
        auth = {"groups": ["support"], "providers": {"Acme": acme}}
        self.project = Tiny(folder, emulator, auth=auth, **merged(EVERY_KIND, network))
        self.configure(**changes)

    def new_subnet(self, zone, vpc=None):
        made = self.ec2.create_subnet(VpcId=vpc or self.vpc, CidrBlock="10.0.1.0/24", AvailabilityZoneId=zone)
        return made["Subnet"]["SubnetId"]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def configure(self, **changes):
        self.project.change(**changes)
        self.config = self.project.config

    def change_everything(self):
        """Gives nearly every resource something to update."""
        for name in ("agent/agent.py", "tools/handler.py", "bridge/index.js", "site/index.html"):
            self.project.edit(name)
        self.write("tools/tools.json", json.dumps([TOOLS[0] | {"description": "Counts them all."}]))
        self.configure(
            tags={"team": None, "cost": "42"},
            log_retention_days=0,
            memory={"expiry_days": 60},
            bridge={"allowed_origins": ["https://shop.example.com"]},
            backend={"ltm_top_k": 5},
        )

    def run(self, *args, check=True):
        return self.project.run(*args, check=check, env=self.env)

    def deploy(self, *flags, check=True):
        return self.run("deploy", "--yes", "--no-verify", *flags, check=check)

    def destroy(self, *flags, check=True):
        return self.run("destroy", "--yes", *flags, check=check)

    def changes(self, *flags):
        plan = json.loads(self.run("plan", "--json", *flags).stdout)
        return {change["id"]: change for change in plan["changes"]}

    def planned_name(self, resource):
        fields = self.changes("--offline")[resource]["fields"]
        return next(field["after"] for field in fields if field["path"] == "name")

    @property
    def bucket(self):
        (bucket,) = self.s3.list_buckets()["Buckets"]
        return bucket["Name"]

    def state_text(self):
        return self.s3.get_object(Bucket=self.bucket, Key="state.json")["Body"].read().decode()

    def resources(self):
        """Each resource's kind, spec and outputs, as one flat record by id."""
        records = json.loads(self.state_text())["resources"]
        return {id: {**it["spec"], **it["outputs"], "kind": it["kind"]} for id, it in records.items()}


def failure(result):
    """What a command that has to fail printed, on one line."""
    assert result.returncode == 1, result.stdout + result.stderr
    return " ".join((result.stdout + result.stderr).split())

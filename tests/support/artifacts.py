"""Small inputs for builds, and ways to read back what was deployed."""

import base64
import io
import json
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx

X86, ARM64 = 62, 183
SERVER = "print('serving')\n"
TINY_BRIDGE = {
    "package.json": json.dumps({"scripts": {"build": "mkdir dist && cp index.js dist"}}),
    "index.js": "exports.handler = async () => ({});\n",
}


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def elf(machine):
    """The start of a shared library for that processor."""
    return b"\x7fELF\x02\x01\x01" + bytes(9) + struct.pack("<HH", 3, machine) + bytes(44)


def machine_of(head):
    return struct.unpack_from("<H", head, 18)[0] if head.startswith(b"\x7fELF") else None


def wheel(folder, name, version="1.0", tag="py3-none-any", files=None):
    info = f"{name}-{version}.dist-info"
    contents = {
        f"{name}/__init__.py": f"VERSION = {version!r}\ndef main(): pass\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        **(files or {}),
    }
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    with zipfile.ZipFile(Path(folder, f"{name}-{version}-{tag}.whl"), "w") as archive:
        for path, content in contents.items():
            archive.writestr(path, content)


def small_config(**backend):
    """A stack in which only the agent takes time to build. It needs TINY_BRIDGE in bridge/."""
    return {
        "stack_name_base": "builds",
        "region": "us-east-1",
        "backend": {"pattern": "custom", "source": "agent", "platform_version": "V1", **backend},
        "memory": {"enabled": False},
        "gateway": {"targets": {}},
        "bridge": {"source": "bridge"},
        "frontend": {"enabled": False},
    }


def runtime(emulator):
    control = emulator.client("bedrock-agentcore-control")
    (summary,) = control.list_agent_runtimes()["agentRuntimes"]
    return control.get_agent_runtime(agentRuntimeId=summary["agentRuntimeId"])


def deployed_zip(emulator):
    place = runtime(emulator)["agentRuntimeArtifact"]["codeConfiguration"]["code"]["s3"]
    body = emulator.client("s3").get_object(Bucket=place["bucket"], Key=place["prefix"])["Body"]
    return zipfile.ZipFile(io.BytesIO(body.read()))


def unzip_deployed(emulator, folder):
    """With the modes that AWS keeps and `extractall` drops."""
    archive = deployed_zip(emulator)
    for entry in archive.infolist():
        Path(archive.extract(entry, folder)).chmod(entry.external_attr >> 16)


def launch(emulator, folder, **env):
    """Runs the deployed zip with none of this machine's packages."""
    unzip_deployed(emulator, folder)
    (entry,) = runtime(emulator)["agentRuntimeArtifact"]["codeConfiguration"]["entryPoint"]
    command = [sys.executable, "-S", folder / entry]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


class DeployedImage:
    """The image that the runtime points to, as ECR serves it."""

    def __init__(self, emulator):
        uri = runtime(emulator)["agentRuntimeArtifact"]["containerConfiguration"]["containerUri"]
        self.repository, self.digest = uri.split("/", 1)[1].split("@")
        self.ecr = emulator.client("ecr")
        found = self.ecr.batch_get_image(
            repositoryName=self.repository, imageIds=[{"imageDigest": self.digest}]
        )
        self.text = found["images"][0]["imageManifest"]
        self.manifest = json.loads(self.text)
        self.blobs = {
            blob["digest"]: blob["size"] for blob in [self.manifest["config"], *self.manifest["layers"]]
        }

    def blob(self, digest):
        found = self.ecr.get_download_url_for_layer(repositoryName=self.repository, layerDigest=digest)
        return httpx.get(found["downloadUrl"], timeout=60).raise_for_status().content

    @property
    def config(self):
        return json.loads(self.blob(self.manifest["config"]["digest"]))

    def layout(self, folder):
        entry = {
            "mediaType": self.manifest["mediaType"],
            "digest": self.digest,
            "size": len(self.text.encode()),
            "annotations": {"org.opencontainers.image.ref.name": "agent"},
        }
        blobs = {digest: self.blob(digest) for digest in self.blobs} | {self.digest: self.text}
        files = {f"blobs/{digest.replace(':', '/')}": content for digest, content in blobs.items()}
        files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": [entry]})
        files["oci-layout"] = json.dumps({"imageLayoutVersion": "1.0.0"})
        return f"{write(folder, files)}:agent"

    def unpack(self, folder):
        """Its root file system, by umoci, which checks every digest on the way."""
        image = self.layout(folder / "layout")
        subprocess.run(["umoci", "unpack", "--rootless", "--image", image, folder / "bundle"], check=True)
        return folder / "bundle" / "rootfs"


def basic_auth(user, password):
    return base64.b64encode(f"{user}:{password}".encode()).decode()

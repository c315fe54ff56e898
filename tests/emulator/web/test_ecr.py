"""ECR's repositories, its layer API, and the stand-in for public base images."""

import hashlib
import json

import pytest

from support.agentcore import refused

REPOSITORY = {"repositoryName": "shop/agent"}
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INVALID = "InvalidParameterException"


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


@pytest.fixture
def ecr(aws):
    client = aws("ecr")
    client.create_repository(**REPOSITORY, tags=[{"Key": "team", "Value": "a"}])
    return client


def start_upload(ecr, *parts):
    upload = REPOSITORY | {"uploadId": ecr.initiate_layer_upload(**REPOSITORY)["uploadId"]}
    first = 0
    for part in parts:
        ecr.upload_layer_part(
            **upload, partFirstByte=first, partLastByte=first + len(part) - 1, layerPartBlob=part
        )
        first += len(part)
    return upload


def push(ecr, *parts):
    ecr.complete_layer_upload(**start_upload(ecr, *parts), layerDigests=[digest(b"".join(parts))])


def manifest(config, *layers, **members):
    config, *layers = ({"digest": digest(blob), "size": len(blob)} for blob in (config, *layers))
    document = {"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers}
    return json.dumps(document | members, indent=3)


def test_repositories(ecr, account, pages):
    with refused("RepositoryAlreadyExistsException"):
        ecr.create_repository(**REPOSITORY)
    for name in ("Upper", "a", "shop//agent"):
        with refused(INVALID):
            ecr.create_repository(repositoryName=name)
    with refused("RepositoryNotFoundException"):
        ecr.describe_repositories(repositoryNames=["shop/agent", "other"])
    other = ecr.create_repository(repositoryName="other")["repository"]
    assert other["repositoryUri"] == f"{account}.dkr.ecr.us-east-1.amazonaws.com/other"
    assert pages(ecr, "describe_repositories", "repositories[].repositoryName", 1) == [
        ["other"],
        ["shop/agent"],
    ]
    arn = other["repositoryArn"].replace("other", "shop/agent")
    ecr.tag_resource(resourceArn=arn, tags=[{"Key": "stage", "Value": "b"}])
    ecr.untag_resource(resourceArn=arn, tagKeys=["team"])
    assert ecr.list_tags_for_resource(resourceArn=arn)["tags"] == [{"Key": "stage", "Value": "b"}]


def test_a_layer_in_parts_comes_back_whole(cloud, ecr):
    parts = (b"a" * (5 << 20), b"tail")
    whole = b"".join(parts)

    def availability():
        reply = ecr.batch_check_layer_availability(**REPOSITORY, layerDigests=[digest(whole)])
        return reply["layers"][0]["layerAvailability"]

    assert availability() == "UNAVAILABLE"
    push(ecr, *parts)
    assert availability() == "AVAILABLE"
    url = ecr.get_download_url_for_layer(**REPOSITORY, layerDigest=digest(whole))["downloadUrl"]
    assert digest(cloud.http.get(url).content) == digest(whole)


def test_uploads_that_ecr_would_refuse(ecr):
    upload = start_upload(ecr, b"four")
    for first, last in ((0, 3), (5, 8), (4, 8)):
        with refused("InvalidLayerPartException"):
            ecr.upload_layer_part(**upload, partFirstByte=first, partLastByte=last, layerPartBlob=b"more")
    with refused("InvalidLayerException"):
        ecr.complete_layer_upload(**upload, layerDigests=[digest(b"else")])
    with refused("UploadNotFoundException"):
        ecr.complete_layer_upload(**upload, layerDigests=[digest(b"four")])
    with refused("LayerPartTooSmallException"):
        push(ecr, b"small", b"parts")
    with refused("EmptyUploadException"):
        push(ecr)
    push(ecr, b"once")
    with refused("LayerAlreadyExistsException"):
        push(ecr, b"once")


def test_an_image_needs_its_layers_and_its_config(ecr):
    text = manifest(b"{}", b"layer")
    push(ecr, b"layer")
    with refused("LayersNotFoundException", digest(b"{}")):
        ecr.put_image(**REPOSITORY, imageManifest=text)
    push(ecr, b"{}")
    with refused(INVALID, "mediaType"):
        ecr.put_image(**REPOSITORY, imageManifest=manifest(b"{}", b"layer", mediaType=None))
    index = {"schemaVersion": 2, "mediaType": "index", "manifests": [{"digest": digest(text.encode())}]}
    with refused("ReferencedImagesNotFoundException"):
        ecr.put_image(**REPOSITORY, imageManifest=json.dumps(index))

    ecr.put_image(**REPOSITORY, imageManifest=text, imageTag="v1")
    with refused("ImageAlreadyExistsException"):
        ecr.put_image(**REPOSITORY, imageManifest=text, imageTag="v1")
    reply = ecr.batch_get_image(**REPOSITORY, imageIds=[{"imageTag": "v1"}, {"imageTag": "v2"}])
    assert reply["images"][0]["imageManifest"] == text
    assert reply["images"][0]["imageId"]["imageDigest"] == digest(text.encode())
    assert [failure["failureCode"] for failure in reply["failures"]] == ["ImageNotFound"]


def test_a_tag_moves_unless_it_is_immutable(ecr, pages):
    def tags():
        return sorted(
            image.get("imageTags", []) for image in ecr.describe_images(**REPOSITORY)["imageDetails"]
        )

    for config in (b"1", b"2"):
        push(ecr, config)
        ecr.put_image(**REPOSITORY, imageManifest=manifest(config), imageTag="latest")
    assert tags() == [[], ["latest"]]
    assert len(pages(ecr, "list_images", "imageIds", 1, **REPOSITORY)) == 2
    ecr.put_image_tag_mutability(**REPOSITORY, imageTagMutability="IMMUTABLE")
    with refused("ImageTagAlreadyExistsException"):
        ecr.put_image(**REPOSITORY, imageManifest=manifest(b"1"), imageTag="latest")
    assert tags() == [[], ["latest"]]
    ecr.batch_delete_image(**REPOSITORY, imageIds=[{"imageTag": "latest"}])
    assert tags() == [[]]


def test_a_repository_with_images_goes_only_by_force_and_takes_its_layers(ecr):
    push(ecr, b"{}")
    ecr.put_image(**REPOSITORY, imageManifest=manifest(b"{}"))
    with refused("RepositoryNotEmptyException"):
        ecr.delete_repository(**REPOSITORY)
    ecr.delete_repository(**REPOSITORY, force=True)
    ecr.create_repository(**REPOSITORY)
    with refused("LayersNotFoundException"):
        ecr.put_image(**REPOSITORY, imageManifest=manifest(b"{}"))


def test_a_lifecycle_policy_is_checked_and_laid_out_anew(ecr):
    def policy(**changes):
        selection = {"tagStatus": "any", "countType": "imageCountMoreThan", "countNumber": 5} | changes
        rule = {"rulePriority": 1, "selection": selection, "action": {"type": "expire"}}
        return json.dumps({"rules": [rule]}, indent=2)

    with refused("LifecyclePolicyNotFoundException"):
        ecr.get_lifecycle_policy(**REPOSITORY)
    for wrong in (policy(countNumber=0), policy(countUnit="days"), policy(tagStatus="tagged")):
        with refused(INVALID, "validation failure"):
            ecr.put_lifecycle_policy(**REPOSITORY, lifecyclePolicyText=wrong)
    ecr.put_lifecycle_policy(**REPOSITORY, lifecyclePolicyText=policy())
    kept = ecr.delete_lifecycle_policy(**REPOSITORY)["lifecyclePolicyText"]
    assert kept != policy()
    assert json.loads(kept) == json.loads(policy())


def test_the_stand_in_base_is_an_index_whose_digests_hold(cloud):
    def fetch(kind, descriptor):
        content = cloud.http.get(f"/v2/docker/library/python/{kind}/{descriptor['digest']}").content
        assert (digest(content), len(content)) == (descriptor["digest"], descriptor["size"])
        return content

    index = cloud.http.get("/v2/docker/library/python/manifests/3.13-slim")
    assert index.headers["docker-content-digest"] == digest(index.content)
    [arm] = [entry for entry in index.json()["manifests"] if entry["platform"]["architecture"] == "arm64"]
    image = json.loads(fetch("manifests", arm))
    assert json.loads(fetch("blobs", image["config"]))["architecture"] == "arm64"
    assert fetch("blobs", image["layers"][0]).startswith(b"\x1f\x8b")
    assert cloud.http.get("/v2/docker/library/ubuntu/manifests/latest").status_code == 404

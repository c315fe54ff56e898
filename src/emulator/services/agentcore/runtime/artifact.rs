//! What AgentCore asks of an image or a zip, and how each is run.

use std::path::PathBuf;

use serde_json::Value;

use crate::emulator::services::agentcore::resources::Resource;
use crate::emulator::services::{ecr, iam, s3};
use crate::emulator::workload::native::{self, Machine};
use crate::emulator::workload::{self, Image, Interpreter, Program, Zip};
use crate::emulator::{Call, Cloud, Error, Fields, Result};

const MAX_IMAGE_BYTES: u64 = 2 << 30;
const MAX_ZIP_BYTES: u64 = 250 << 20;
const MAX_UNZIPPED_BYTES: u128 = 750 << 20;

#[derive(Default)]
pub struct Inspection {
    pub zip: Option<PathBuf>,
    /// What AWS finds wrong only after it has accepted the call.
    pub failure: Option<String>,
}

pub fn inspect(call: &Call) -> Result<Inspection> {
    let artifact = &call.input["agentRuntimeArtifact"];
    match artifact.get("codeConfiguration") {
        Some(code) => refuse_retired(call, code).and_then(|()| inspect_zip(call, code)),
        None => inspect_image(
            call,
            artifact["containerConfiguration"].text("containerUri"),
        )
        .map(|()| Inspection::default()),
    }
}

/// An agent that was built for this machine has this machine's Python, whichever that is.
fn refuse_retired(call: &Call, code: &Value) -> Result<()> {
    let runtime = code.text("runtime");
    let is_retired = ["PYTHON_3_10", "PYTHON_3_11"].contains(&runtime);
    if is_retired
        && call.operation == "UpdateAgentRuntime"
        && !call.cloud.options.accept_host_architecture
    {
        return Err(Error::validation(format!(
            "The runtime {runtime} is deprecated, and can no longer be updated"
        )));
    }
    Ok(())
}

fn inspect_image(call: &Call, uri: &str) -> Result<()> {
    let (cloud, role) = (&call.cloud, call.text("roleArn"));
    let [account, "dkr", "ecr", region, ..] = uri.split('.').collect::<Vec<_>>()[..] else {
        return Ok(());
    };
    if region != call.scope.region {
        return Err(Error::validation(format!(
            "Ecr uri region '{region}' does not match the region of the runtime, '{}'",
            call.scope.region
        )));
    }
    let name = uri
        .split_once('/')
        .and_then(|(_, rest)| rest.split(['@', ':']).next())
        .unwrap_or_default();
    let repository = format!("arn:aws:ecr:{region}:{account}:repository/{name}");
    let needed = [
        ("ecr:GetAuthorizationToken", "*"),
        ("ecr:BatchGetImage", &repository),
        ("ecr:GetDownloadUrlForLayer", &repository),
    ];
    if !needed
        .iter()
        .all(|(action, resource)| iam::role_allows(cloud, role, action, resource))
    {
        return Err(Error::validation(format!(
            "Access denied while validating ECR URI '{uri}'. The execution role requires permissions for ecr:GetAuthorizationToken, ecr:BatchGetImage, and ecr:GetDownloadUrlForLayer operations."
        )));
    }
    let Some(image) = ecr::image(cloud, uri)? else {
        // On a laptop the image may be in the real ECR, from where a container engine can pull it.
        return if cloud.options.is_local_stack {
            Ok(())
        } else {
            Err(Error::validation(format!(
                "The specified image '{uri}' does not exist in the repository"
            )))
        };
    };
    let architecture = image.config.text("architecture");
    if image.config["os"] != "linux"
        || !(architecture == "arm64"
            || (cloud.options.accept_host_architecture
                && architecture == native::host_image_architecture()))
    {
        return Err(Error::validation(format!(
            "Architecture incompatible for uri '{uri}'. Supported architectures: [arm64]"
        )));
    }
    if image.layers.iter().map(|layer| layer.size).sum::<u64>() > MAX_IMAGE_BYTES {
        return Err(Error::new(
            "ServiceQuotaExceededException",
            "The image is larger than 2 GB",
        ));
    }
    Ok(())
}

fn inspect_zip(call: &Call, code: &Value) -> Result<Inspection> {
    let location = &code["code"]["s3"];
    let (bucket, key) = (location.text("bucket"), location.text("prefix"));
    let arn = format!("arn:aws:s3:::{bucket}/{key}");
    // Sources differ on whether the caller or the role reads the object, so both must be able to.
    call.authorize("s3:GetObject", &arn)?;
    if !iam::role_allows(&call.cloud, call.text("roleArn"), "s3:GetObject", &arn) {
        return Err(Error::validation(format!(
            "Access denied while validating the S3 object. The execution role requires s3:GetObject on {arn}"
        )));
    }
    let object = s3::object(&call.cloud, bucket, key, location["versionId"].as_str())?
        .filter(|object| object.scope == call.scope);
    let object = object.ok_or_else(|| {
        Error::validation(format!(
            "S3 object not found in bucket '{bucket}' with key '{key}'"
        ))
    })?;
    let failure = match workload::open_zip(&object.path) {
        Ok(zip)
            if object.size > MAX_ZIP_BYTES
                || zip.decompressed_size() > Some(MAX_UNZIPPED_BYTES) =>
        {
            Some("The artifact is larger than 250 MB, or 750 MB unzipped".to_owned())
        }
        Ok(mut zip) => flaw(&call.cloud, code, &mut zip)?,
        Err(_) => Some("The artifact is not a valid zip file".to_owned()),
    };
    Ok(Inspection {
        zip: Some(object.path),
        failure,
    })
}

fn python_version(code: &Value) -> Option<String> {
    code.text("runtime")
        .strip_prefix("PYTHON_")
        .map(|version| version.replace('_', "."))
}

fn entry_file(code: &Value) -> &str {
    code.texts("entryPoint").pop().unwrap_or_default()
}

fn flaw(cloud: &Cloud, code: &Value, zip: &mut Zip) -> Result<Option<String>> {
    let (entry, python) = (entry_file(code), python_version(code));
    if !entry.ends_with(if python.is_some() { ".py" } else { ".js" }) {
        return Ok(Some(
            "Entrypoint file type does not match your selected runtime".into(),
        ));
    }
    if zip.index_for_name(entry).is_none() {
        return Ok(Some(format!(
            "The specified entrypoint could not be found in your artifact: {entry}"
        )));
    }
    if let Some(version) = python {
        let tag = format!(".cpython-{}.", version.replace('.', ""));
        if zip.file_names().flatten().any(|name| {
            name.contains("__pycache__/") && name.ends_with(".pyc") && !name.contains(&tag)
        }) {
            return Ok(Some("Your artifact contains Python cache files that are incompatible with the target runtime".into()));
        }
    }
    let suits_host = cloud.options.accept_host_architecture
        && native::foreign_library(zip, Machine::HOST)?.is_none();
    let foreign = native::foreign_library(zip, Machine::LINUX_ARM64)?.filter(|_| !suits_host);
    Ok(foreign.map(|(name, _)| {
        format!(
            "Your artifact contains binary files that are incompatible with Linux ARM64: {name}"
        )
    }))
}

pub fn program(cloud: &Cloud, version: &Resource) -> Result<Program> {
    let artifact = &version.body["agentRuntimeArtifact"];
    if let Some(code) = artifact.get("codeConfiguration") {
        // An entry point's first word can only be OpenTelemetry's wrapper, and telemetry is off here.
        return Ok(Program::Zip {
            archive: workload::code_path(cloud, version.private.text("code"))?,
            interpreter: python_version(code).map_or(Interpreter::Node, Interpreter::Python),
            arguments: vec![entry_file(code).to_owned()],
        });
    }
    let uri = artifact["containerConfiguration"].text("containerUri");
    let image = ecr::image(cloud, uri)?.map(|image| Image {
        digest: image.digest,
        config: image.config,
        layers: image
            .layers
            .into_iter()
            .map(|layer| (layer.digest, layer.path))
            .collect(),
    });
    if image.is_none() && uri.contains(".dkr.ecr.") && !cloud.options.is_local_stack {
        return Err(Error::new(
            "RuntimeClientError",
            format!("The image {uri} is no longer in its repository"),
        )
        .status(424));
    }
    Ok(Program::Image {
        uri: uri.to_owned(),
        image,
    })
}

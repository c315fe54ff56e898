//! A runtime's code and network, to and from the API's form.

use aws_sdk_bedrockagentcorecontrol::types::{
    AgentRuntimeArtifact, Code, CodeConfiguration, ContainerConfiguration, NetworkConfiguration,
    NetworkMode, S3Location, VpcConfig,
};

use crate::aws::kinds::prelude::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RuntimeArtifact {
    Image {
        uri: String,
    },
    Zip {
        bucket: String,
        key: String,
        /// Such as `PYTHON_3_13`.
        runtime: String,
        entry_point: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vpc {
    pub subnet_ids: Vec<String>,
    pub security_group_ids: Vec<String>,
}

impl RuntimeArtifact {
    pub(super) fn of(live: Option<&AgentRuntimeArtifact>) -> Self {
        let Some(AgentRuntimeArtifact::CodeConfiguration(zip)) = live else {
            let image = live.and_then(|live| live.as_container_configuration().ok());
            return Self::Image {
                uri: text(image.map(ContainerConfiguration::container_uri)),
            };
        };
        let object = zip.code().and_then(|code| code.as_s3().ok());
        Self::Zip {
            bucket: text(object.map(S3Location::bucket)),
            key: text(object.map(S3Location::prefix)),
            runtime: zip.runtime.to_string(),
            entry_point: zip.entry_point.clone(),
        }
    }

    pub(super) fn request(&self) -> Result<AgentRuntimeArtifact> {
        Ok(match self {
            Self::Image { uri } => AgentRuntimeArtifact::ContainerConfiguration(
                ContainerConfiguration::builder()
                    .container_uri(uri)
                    .build()?,
            ),
            Self::Zip {
                bucket,
                key,
                runtime,
                entry_point,
            } => {
                // Despite its name, `prefix` is the whole key.
                let object = S3Location::builder().bucket(bucket).prefix(key).build()?;
                let zip = CodeConfiguration::builder()
                    .code(Code::S3(object))
                    .runtime(runtime.as_str().into());
                AgentRuntimeArtifact::CodeConfiguration(
                    zip.set_entry_point(Some(entry_point.clone())).build()?,
                )
            }
        })
    }
}

impl Vpc {
    pub(super) fn of(live: Option<&NetworkConfiguration>) -> Option<Self> {
        let vpc = live
            .filter(|live| live.network_mode == NetworkMode::Vpc)?
            .network_mode_config()?;
        Some(Self {
            subnet_ids: vpc.subnets.clone(),
            security_group_ids: vpc.security_groups.clone(),
        })
    }

    pub(super) fn request(vpc: Option<&Self>) -> Result<NetworkConfiguration> {
        let Some(vpc) = vpc else {
            return Ok(NetworkConfiguration::builder()
                .network_mode(NetworkMode::Public)
                .build()?);
        };
        let settings = VpcConfig::builder().set_subnets(Some(vpc.subnet_ids.clone()));
        let settings = settings
            .set_security_groups(Some(vpc.security_group_ids.clone()))
            .build()?;
        Ok(NetworkConfiguration::builder()
            .network_mode(NetworkMode::Vpc)
            .network_mode_config(settings)
            .build()?)
    }
}

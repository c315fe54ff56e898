//! A named endpoint of a runtime. Unlike DEFAULT, it stays on its version until it is moved.

use aws_sdk_bedrockagentcorecontrol::operation::get_agent_runtime_endpoint::GetAgentRuntimeEndpointOutput;

use super::common::{self, SERVICE};
use crate::aws::LogGroup;
use crate::aws::kinds::prelude::*;
use crate::engine::Pending;

/// On V2 it builds a snapshot, unless another endpoint serves the same version.
const WAIT: Wait = Wait::minutes(35, "runtime's endpoint");
/// How AWS may answer for an endpoint whose runtime is gone, or not visible yet.
const NO_RUNTIME: Symptom = ("AccessDenied", "was not found");
/// The runtime or the endpoint is still busy with another change. AWS documents no wording.
const BUSY: Symptom = ("Conflict", "");

/// Outputs: `arn`, `log_group`, and `moved_ms`: when it came to its version, by AWS's clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuntimeEndpoint {
    pub runtime_id: String,
    pub name: String,
    pub version: String,
}

#[async_trait(?Send)]
impl Kind for RuntimeEndpoint {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["runtime_id", "name"],
        replace_on: &[RENAME, ("runtime_id", "it belongs to its runtime")],
        changing_outputs: &["moved_ms"],
        ..Rules::named("runtime_endpoint")
    };

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(now) = self.get(cx).await? else {
            return Ok(None);
        };
        let spec = Self {
            version: text(now.target_version().or(now.live_version())),
            ..self.clone()
        };
        let mut outputs = self.outputs(cx, now.last_updated_at.to_millis()?);
        // The time also moves when the change ends, which is no news.
        if spec == *self {
            outputs.extend(known.clone());
        }
        Ok(Some(Live {
            health: health(&now),
            ..Live::new(spec, outputs)
        }))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .agentcore()
            .create_agent_runtime_endpoint()
            .agent_runtime_id(&self.runtime_id)
            .name(&self.name)
            .agent_runtime_version(&self.version)
            .client_token(new_token());
        create!(self, cx, request, &[BUSY, NO_RUNTIME])
            .await?
            .outputs(|reply| Ok(self.outputs(cx, reply.created_at.to_millis()?)))
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        let request = cx
            .agentcore()
            .update_agent_runtime_endpoint()
            .agent_runtime_id(&self.runtime_id)
            .endpoint_name(&self.name)
            .agent_runtime_version(&self.version)
            .client_token(new_token());
        let reply = send!(request, &[BUSY]).await?;
        Ok(self.outputs(cx, reply.last_updated_at.to_millis()?))
    }

    async fn wait_ready(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        WAIT.ready(|| async {
            let now = self.get(cx).await?;
            Ok(now.map(|now| match health(&now) {
                Health::Ready if now.live_version() != Some(&self.version) => {
                    Health::Busy("UPDATING".into())
                }
                health => health,
            }))
        })
        .await
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        self.retire(cx, outputs).await?;
        // Sessions write logs to the end, which brings back a group that was deleted before them.
        let request = cx.logs().delete_log_group();
        send!(request.log_group_name(self.log_group()))
            .await
            .or_gone()
    }

    /// Leaves its logs.
    async fn retire(&self, cx: &Aws, _outputs: &Outputs) -> Result<Option<Pending>> {
        let look = || async { Ok(self.get(cx).await?.as_ref().map(health)) };
        WAIT.delete(look, delete(cx, &self.runtime_id, &self.name))
            .await?;
        LogGroup::delete_unless_managed(cx, self.log_group()).await?;
        Ok(None)
    }
}

impl RuntimeEndpoint {
    async fn get(&self, cx: &Aws) -> Result<Option<GetAgentRuntimeEndpointOutput>> {
        get(cx, &self.runtime_id, &self.name).await
    }

    fn log_group(&self) -> String {
        common::log_group(&self.runtime_id, &self.name)
    }

    fn outputs(&self, cx: &Aws, moved_ms: i64) -> Outputs {
        let path = format!("runtime/{}/runtime-endpoint/{}", self.runtime_id, self.name);
        outputs([
            ("arn", &cx.place.arn(SERVICE, &path)),
            ("log_group", &self.log_group()),
            ("moved_ms", &moved_ms.to_string()),
        ])
    }
}

pub(super) async fn get(
    cx: &Aws,
    runtime_id: &str,
    name: &str,
) -> Result<Option<GetAgentRuntimeEndpointOutput>> {
    let request = cx
        .agentcore()
        .get_agent_runtime_endpoint()
        .agent_runtime_id(runtime_id)
        .endpoint_name(name);
    let reply = send!(request).await.unless(&[NO_RUNTIME]).found()?;
    Ok(reply.flatten())
}

/// Starts the delete, and does not wait for its end.
pub(super) async fn delete(cx: &Aws, runtime_id: &str, name: &str) -> Result<()> {
    let request = cx
        .agentcore()
        .delete_agent_runtime_endpoint()
        .agent_runtime_id(runtime_id)
        .endpoint_name(name)
        .client_token(new_token());
    let reply = send!(request, &[BUSY]).await;
    reply.unless(&[NO_RUNTIME]).or_gone()
}

pub(super) fn health(endpoint: &GetAgentRuntimeEndpointOutput) -> Health {
    common::health(endpoint.status.as_str(), endpoint.failure_reason())
}

impl Described for RuntimeEndpoint {
    /// The runtime's grants cover its endpoints and their log groups.
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        Vec::new()
    }
}

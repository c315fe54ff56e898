//! A named endpoint of a runtime. Unlike DEFAULT, it stays on its version until it is moved.

use aws_sdk_bedrockagentcorecontrol::operation::get_agent_runtime_endpoint::GetAgentRuntimeEndpointOutput;

use super::common::{self, SERVICE};
use crate::aws::LogGroup;
use crate::aws::kinds::prelude::*;
use crate::engine::Pending;

/// On V2 it builds a snapshot, unless another endpoint serves the same version.
const WAIT: Wait = Wait::minutes(35, "runtime's endpoint");
/// The runtime or the endpoint is still busy with another change.
const NOT_YET: &[Symptom] = &[("Conflict", "try again")];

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
            health: common::health(now.status.as_str(), now.failure_reason()),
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
        create!(self, cx, request, NOT_YET)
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
        let reply = send!(request, NOT_YET).await?;
        Ok(self.outputs(cx, reply.last_updated_at.to_millis()?))
    }

    async fn wait_ready(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let serves_its_version = |now: GetAgentRuntimeEndpointOutput| match common::health(
            now.status.as_str(),
            now.failure_reason(),
        ) {
            Health::Ready if now.live_version() != Some(&self.version) => {
                Health::Busy("UPDATING".into())
            }
            health => health,
        };
        WAIT.ready(|| async { Ok(self.get(cx).await?.map(serves_its_version)) })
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
        let look = || async {
            let now = self.get(cx).await?;
            Ok(now.map(|now| common::health(now.status.as_str(), now.failure_reason())))
        };
        let request = cx
            .agentcore()
            .delete_agent_runtime_endpoint()
            .agent_runtime_id(&self.runtime_id)
            .endpoint_name(&self.name)
            .client_token(new_token());
        WAIT.delete(look, send!(request, NOT_YET)).await?;
        LogGroup::delete_unless_managed(cx, self.log_group()).await?;
        Ok(None)
    }
}

impl RuntimeEndpoint {
    async fn get(&self, cx: &Aws) -> Result<Option<GetAgentRuntimeEndpointOutput>> {
        let request = cx
            .agentcore()
            .get_agent_runtime_endpoint()
            .agent_runtime_id(&self.runtime_id)
            .endpoint_name(&self.name);
        send!(request).await.found()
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

impl Described for RuntimeEndpoint {
    /// The runtime's grants cover its endpoints and their log groups.
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        Vec::new()
    }
}

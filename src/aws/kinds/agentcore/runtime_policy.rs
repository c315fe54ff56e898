//! What callers with a token may ask of a runtime, or of one of its endpoints.
//!
//! AWS keeps one policy for each. Statements that corelift did not write stay as they are.

use super::common::SERVICE;
use crate::aws::fault::shows;
use crate::aws::kinds::prelude::*;
use crate::aws::kinds::{one_or_many, policy_document};

/// As long as the runtime itself may take.
const WAIT: Wait = Wait::minutes(35, "runtime that the policy is for");
/// AWS does not say whether a runtime takes a policy while it is being created.
const NOT_YET: &[Symptom] = &[
    ("NotFound", ""),
    ("Conflict", ""),
    ("Validation", "creating"),
];
const ALLOW: (&str, &str) = ("CoreliftAllow", "Allow");
const DENY: (&str, &str) = ("CoreliftDeny", "Deny");

/// No outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuntimePolicy {
    /// Of the runtime or the endpoint.
    pub resource_arn: String,
    /// Where there is a policy, whatever it does not allow is refused.
    pub allowed: Vec<String>,
    /// Refused whatever other statements allow.
    pub denied: Vec<String>,
}

#[async_trait(?Send)]
impl Kind for RuntimePolicy {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["resource_arn"],
        replace_on: &[("resource_arn", "it belongs to its runtime")],
        ..Rules::named("runtime_policy")
    };

    fn normalize(&mut self) {
        as_set(&mut self.allowed);
        as_set(&mut self.denied);
    }

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let statements = self.statements(cx).await?;
        let spec = Self {
            resource_arn: self.resource_arn.clone(),
            allowed: self.actions_under(ALLOW, &statements),
            denied: self.actions_under(DENY, &statements),
        };
        let exists = statements.iter().any(is_ours);
        Ok(exists.then(|| Live::new(spec, Outputs::new())))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        WAIT.ready(|| async {
            match self.put(cx).await {
                Err(error) if shows(&error, NOT_YET) => Ok(Some(Health::Busy("not ready".into()))),
                result => result.map(|()| Some(Health::Ready)),
            }
        })
        .await?;
        Ok(Outputs::new())
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        self.put(cx).await?;
        Ok(Outputs::new())
    }

    /// It goes with its runtime or endpoint. To delete it first would open the shell meanwhile.
    async fn delete(&self, _cx: &Aws, _outputs: &Outputs) -> Result<()> {
        Ok(())
    }
}

impl RuntimePolicy {
    async fn statements(&self, cx: &Aws) -> Result<Vec<Value>> {
        let request = cx.agentcore().get_resource_policy();
        let reply = send!(request.resource_arn(&self.resource_arn)).await;
        let document = reply.found()?.and_then(|reply| reply.policy);
        let Some(document) = document.filter(|text| !text.trim().is_empty()) else {
            return Ok(Vec::new());
        };
        let policy: Value = serde_json::from_str(&document)?;
        Ok(one_or_many(&policy["Statement"]).to_vec())
    }

    async fn put(&self, cx: &Aws) -> Result<()> {
        let mut statements = self.statements(cx).await?;
        statements.retain(|statement| !is_ours(statement));
        statements.push(self.statement(ALLOW, json!(self.allowed)));
        statements.push(self.statement(DENY, json!(self.denied)));
        let request = cx
            .agentcore()
            .put_resource_policy()
            .resource_arn(&self.resource_arn)
            .policy(policy_document(&statements).to_string());
        send!(request).await.map(drop)
    }

    /// A caller with a token is no IAM principal, so only `*` matches it.
    fn statement(&self, (id, effect): (&str, &str), actions: Value) -> Value {
        json!({
            "Sid": id,
            "Effect": effect,
            "Principal": "*",
            "Action": actions,
            "Resource": self.resource_arn,
        })
    }

    /// A statement that was given a condition or another principal counts for nothing.
    fn actions_under(&self, heading: (&str, &str), statements: &[Value]) -> Vec<String> {
        statements
            .iter()
            .filter(|&found| *found == self.statement(heading, found["Action"].clone()))
            .flat_map(|found| one_or_many(&found["Action"]))
            .map(|action| text(action.as_str()))
            .collect()
    }
}

fn is_ours(statement: &Value) -> bool {
    statement["Sid"] == ALLOW.0 || statement["Sid"] == DENY.0
}

impl Described for RuntimePolicy {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            Grant::on_parent(SERVICE, "runtime")
                .read("GetResourcePolicy")
                .write("PutResourcePolicy"),
        ]
    }
}

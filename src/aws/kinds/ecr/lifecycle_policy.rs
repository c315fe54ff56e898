//! The rule that expires a repository's old images.

use crate::aws::kinds::prelude::*;

/// No outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LifecyclePolicy {
    pub repository: String,
    pub keep_images: u64,
}

#[async_trait]
impl Kind for LifecyclePolicy {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["repository"],
        replace_on: &[("repository", "it belongs to its repository")],
        ..Rules::named("lifecycle_policy")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(reply) = send!(
            cx.ecr()
                .get_lifecycle_policy()
                .repository_name(&self.repository)
        )
        .await
        .found()?
        else {
            return Ok(None);
        };
        let policy: Value = serde_json::from_str(&text(reply.lifecycle_policy_text))?;
        // Rules of any other shape read as keeping nothing, which no spec asks for.
        let (rule, second_rule) = (&policy["rules"][0], &policy["rules"][1]);
        let selection = &rule["selection"];
        let ours = selection["tagStatus"] == "any"
            && selection["countType"] == "imageCountMoreThan"
            && rule["action"]["type"] == "expire"
            && second_rule.is_null();
        let keep_images = selection["countNumber"]
            .as_u64()
            .filter(|_| ours)
            .unwrap_or(0);
        Ok(Some(Live::new(
            Self {
                keep_images,
                ..self.clone()
            },
            Outputs::new(),
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let policy = json!({"rules": [{
            "rulePriority": 1,
            "description": "Keep the newest images",
            "selection": {"tagStatus": "any", "countType": "imageCountMoreThan", "countNumber": self.keep_images},
            "action": {"type": "expire"},
        }]});
        let request = cx
            .ecr()
            .put_lifecycle_policy()
            .repository_name(&self.repository);
        send!(request.lifecycle_policy_text(policy.to_string()), MISSING).await?;
        Ok(Outputs::new())
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        self.create(cx).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        send!(
            cx.ecr()
                .delete_lifecycle_policy()
                .repository_name(&self.repository)
        )
        .await
        .or_gone()
    }
}

impl Described for LifecyclePolicy {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            Grant::on_parent("ecr", "repository")
                .read("GetLifecyclePolicy")
                .write("PutLifecyclePolicy DeleteLifecyclePolicy"),
        ]
    }
}

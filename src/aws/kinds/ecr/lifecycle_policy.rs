//! The rule that expires a repository's old images. A version 1 state may hold one, and a deploy
//! deletes it: it only counts images, and so can expire the one that is served.

use anyhow::bail;

use crate::aws::kinds::prelude::*;

/// No outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LifecyclePolicy {
    pub repository: String,
    pub keep_images: u64,
}

#[async_trait(?Send)]
impl Kind for LifecyclePolicy {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["repository"],
        ..Rules::named("lifecycle_policy")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let request = cx.ecr().get_lifecycle_policy();
        let rule = send!(request.repository_name(&self.repository))
            .await
            .found()?;
        Ok(rule.map(|_| Live::new(self.clone(), Outputs::new())))
    }

    async fn create(&self, _cx: &Aws) -> Result<Outputs> {
        bail!("a lifecycle rule can only be deleted")
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        self.create(cx).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx.ecr().delete_lifecycle_policy();
        send!(request.repository_name(&self.repository))
            .await
            .or_gone()
    }
}

impl Described for LifecyclePolicy {
    /// The repository's grant covers it.
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        Vec::new()
    }
}

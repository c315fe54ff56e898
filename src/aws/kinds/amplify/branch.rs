//! The branch of an Amplify app that the site is uploaded to.

use aws_sdk_amplify::types::{Branch, Stage};

use super::app::in_app;
use crate::aws::kinds::prelude::*;

/// Outputs: `name`, `url` (no trailing slash), `origin`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AmplifyBranch {
    pub app_id: String,
    pub name: String,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for AmplifyBranch {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["app_id", "name"],
        replace_on: &[RENAME, ("app_id", "it belongs to its app")],
        ..Rules::named("amplify_branch")
    };

    /// A branch of our app is ours whatever its tags say.
    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(branch) = get_branch(cx, &self.app_id, &self.name).await? else {
            return Ok(None);
        };
        let tags = Ownership::of(&self.tags, branch.tags.unwrap_or_default()).tags;
        Ok(Some(Live::new(
            Self {
                tags,
                ..self.clone()
            },
            self.outputs(cx),
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .amplify()
            .create_branch()
            .app_id(&self.app_id)
            .branch_name(&self.name);
        create!(
            self,
            cx,
            request
                .stage(Stage::Production)
                .enable_auto_build(false)
                .set_tags(map(&self.tags))
        )
        .await?;
        Ok(self.outputs(cx))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        retag!(
            cx.amplify(),
            branch_arn(cx, &self.app_id, &self.name),
            &live.spec.tags,
            &self.tags
        );
        Ok(self.outputs(cx))
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        send!(
            cx.amplify()
                .delete_branch()
                .app_id(&self.app_id)
                .branch_name(&self.name)
        )
        .await
        .or_gone()
    }
}

impl AmplifyBranch {
    fn outputs(&self, cx: &Aws) -> Outputs {
        let endpoints = &cx.place.endpoints;
        let (url, origin) = (
            endpoints.site(&self.app_id, &self.name),
            endpoints.site_origin(&self.app_id, &self.name),
        );
        outputs([("name", &self.name), ("url", &url), ("origin", &origin)])
    }
}

pub(super) async fn get_branch(cx: &Aws, app_id: &str, name: &str) -> Result<Option<Branch>> {
    let reply = send!(cx.amplify().get_branch().app_id(app_id).branch_name(name))
        .await
        .found()?;
    Ok(reply.and_then(|reply| reply.branch))
}

pub(super) fn branch_arn(cx: &Aws, app_id: &str, name: &str) -> String {
    cx.place
        .arn("amplify", &format!("apps/{app_id}/branches/{name}"))
}

impl Described for AmplifyBranch {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            in_app()
                .read("GetBranch")
                .write("CreateBranch DeleteBranch"),
        ]
    }
}

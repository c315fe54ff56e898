//! An ECR repository.

use aws_sdk_ecr::types::{ImageScanningConfiguration, Tag};

use crate::aws::kinds::prelude::*;

const WAIT: Wait = Wait::minutes(3, "repository");

/// Outputs: `name`, `arn`, `uri`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    pub name: String,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for Repository {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        ..Rules::named("repository")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let request = cx
            .ecr()
            .list_tags_for_resource()
            .resource_arn(self.arn(&cx.place));
        let exists = send!(
            cx.ecr()
                .describe_repositories()
                .repository_names(&self.name)
        );
        let (exists, tags) = tokio::join!(exists, send!(request));
        if exists.found()?.is_none() {
            return Ok(None);
        }
        let Some(reply) = tags.found()? else {
            return Ok(None);
        };
        let tags = reply.tags.into_iter().flatten();
        let ownership = Ownership::of(&self.tags, tags.map(|tag| (tag.key, tag.value)));
        Ok(Some(ownership.live(
            Health::Ready,
            self.outputs(cx),
            |tags| Self {
                tags,
                ..self.clone()
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .ecr()
            .create_repository()
            .repository_name(&self.name)
            .set_tags(tag_list(&self.tags)?);
        let scanning = ImageScanningConfiguration::builder()
            .scan_on_push(true)
            .build();
        create!(self, cx, request.image_scanning_configuration(scanning)).await?;
        Ok(self.outputs(cx))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        retag!(
            cx.ecr(),
            self.arn(&cx.place),
            &live.spec.tags,
            &self.tags,
            tag_list
        );
        Ok(self.outputs(cx))
    }

    /// ECR goes on describing it for a moment, when a new deploy would take it to exist.
    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx.ecr().delete_repository().repository_name(&self.name);
        let look = || async {
            Ok(self
                .read(cx, &Outputs::new())
                .await?
                .map(|live| live.health))
        };
        WAIT.delete(look, send!(request.force(true))).await
    }
}

impl Repository {
    fn arn(&self, place: &Place) -> String {
        place.arn("ecr", &format!("repository/{}", self.name))
    }

    fn outputs(&self, cx: &Aws) -> Outputs {
        outputs([
            ("name", &self.name),
            ("arn", &self.arn(&cx.place)),
            ("uri", &repository_uri(&cx.place, &self.name)),
        ])
    }
}

pub(super) fn repository_uri(place: &Place, name: &str) -> String {
    format!(
        "{}.dkr.ecr.{}.amazonaws.com/{name}",
        place.account, place.region
    )
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    built_list(tags, |key, value| {
        Tag::builder().key(key).value(value).build()
    })
}

impl Described for Repository {
    const CONSOLE_PAGE: Option<&'static str> = Some("ecr/repositories/private/{account}/{name}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        vec![
            Grant::on("ecr", [self.arn(place)])
                .read("DescribeRepositories GetLifecyclePolicy ListTagsForResource")
                .write("CreateRepository TagResource UntagResource DeleteLifecyclePolicy DeleteRepository"),
        ]
    }
}

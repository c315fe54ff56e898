//! A plain SSM parameter.

use aws_sdk_ssm::types::{ParameterType, ResourceTypeForTagging::Parameter as Taggable, Tag};

use crate::aws::kinds::prelude::*;

/// Outputs: `name`, `arn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub value: String,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for Parameter {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        ..Rules::named("parameter")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let tags = send!(
            cx.ssm()
                .list_tags_for_resource()
                .resource_type(Taggable)
                .resource_id(&self.name)
        );
        let (reply, tags) = tokio::join!(send!(cx.ssm().get_parameter().name(&self.name)), tags);
        let Some(reply) = reply.found()? else {
            return Ok(None);
        };
        let value = text(reply.parameter.and_then(|parameter| parameter.value));
        let Some(tagged) = tags.unless(&[("InvalidResourceId", "")])? else {
            return Ok(None);
        };
        let tags = tagged.tag_list.into_iter().flatten();
        let ownership = Ownership::of(&self.tags, tags.map(|tag| (tag.key, tag.value)));
        Ok(Some(ownership.live(
            Health::Ready,
            self.outputs(cx),
            |tags| Self {
                name: self.name.clone(),
                value,
                tags,
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .ssm()
            .put_parameter()
            .name(&self.name)
            .value(&self.value)
            .r#type(ParameterType::String);
        create!(self, cx, request.set_tags(tag_list(&self.tags)?)).await?;
        Ok(self.outputs(cx))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let (ssm, name) = (cx.ssm(), &self.name);
        if self.value != live.spec.value {
            send!(
                ssm.put_parameter()
                    .name(name)
                    .value(&self.value)
                    .r#type(ParameterType::String)
                    .overwrite(true)
            )
            .await?;
        }
        let (set, removed) = tag_changes(&live.spec.tags, &self.tags);
        if let Some(tags) = set {
            send!(
                ssm.add_tags_to_resource()
                    .resource_type(Taggable)
                    .resource_id(name)
                    .set_tags(tag_list(&tags)?)
            )
            .await?;
        }
        if removed.is_some() {
            send!(
                ssm.remove_tags_from_resource()
                    .resource_type(Taggable)
                    .resource_id(name)
                    .set_tag_keys(removed)
            )
            .await?;
        }
        Ok(self.outputs(cx))
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        send!(cx.ssm().delete_parameter().name(&self.name))
            .await
            .or_gone()
    }
}

impl Parameter {
    fn arn(&self, place: &Place) -> String {
        place.arn(
            "ssm",
            &format!("parameter/{}", self.name.trim_start_matches('/')),
        )
    }

    fn outputs(&self, cx: &Aws) -> Outputs {
        outputs([("name", &self.name), ("arn", &self.arn(&cx.place))])
    }
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    built_list(tags, |key, value| {
        Tag::builder().key(key).value(value).build()
    })
}

impl Described for Parameter {
    const CONSOLE_PAGE: Option<&'static str> =
        Some("systems-manager/parameters/{name}/description");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        // The stack's parameters share a folder, and one ARN for it keeps the policy short.
        let folder = self
            .name
            .rsplit_once('/')
            .map_or(self.name.clone(), |(folder, _)| format!("{folder}/*"));
        vec![
            Grant::on(
                "ssm",
                [Self {
                    name: folder,
                    ..self.clone()
                }
                .arn(place)],
            )
            .read("GetParameter ListTagsForResource")
            .write("PutParameter AddTagsToResource RemoveTagsFromResource DeleteParameter"),
        ]
    }
}

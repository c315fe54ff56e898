//! A regional REST API that streams every path from one function, behind a Cognito authorizer.

use aws_sdk_apigateway::types::{EndpointConfiguration, EndpointType, Op};

use super::routes::{Routes, patch};
use crate::aws::kinds::prelude::*;

pub(super) const LARGEST_PAGE: i32 = 500;
/// API Gateway refuses overlapping changes to one API.
pub(super) const BUSY: &[Symptom] = &[("", "concurrent modification")];

/// Outputs: `id`, `url` (with the stage), `source_arn` (for the function's permission).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RestApi {
    pub name: String,
    pub stage: String,
    pub function_arn: String,
    pub user_pool_arn: String,
    /// An access token needs any one of these.
    pub scopes: Vec<String>,
    /// The origin (or `*`) that may read API Gateway's own errors, such as a 401.
    pub allowed_origin: String,
    pub timeout_seconds: i32,
    /// The stage's throttle, and its burst. Without one, only the account's applies.
    #[serde(default)]
    pub requests_per_second: Option<i32>,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for RestApi {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[("stage", "the old stage would stay open")],
        ..Rules::named("rest_api")
    };

    fn normalize(&mut self) {
        as_set(&mut self.scopes);
    }

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some((id, name, ownership)) = self.find(cx, known).await? else {
            return Ok(None);
        };
        let Some((routes, (deployed, requests_per_second))) =
            try_join!(Routes::read(cx, &id), self.deployed(cx, &id)).found()?
        else {
            return Ok(None);
        };
        let spec = routes.spec(
            cx,
            Self {
                name,
                requests_per_second,
                ..self.clone()
            },
        );
        // Nothing is live until it is deployed, and a deploy may have stopped just short of that.
        let health = if deployed == Some(spec.fingerprint()?) {
            Health::Ready
        } else {
            Health::Failed(
                "its stage does not serve its current settings".into(),
                Repair::Update,
            )
        };
        Ok(Some(ownership.live(
            health,
            self.outputs(cx, &id),
            |tags| Self { tags, ..spec },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        // An edge endpoint, the default, cuts a stream that is silent for 30 s.
        let regional = EndpointConfiguration::builder()
            .types(EndpointType::Regional)
            .build();
        let request = cx
            .api_gateway()
            .create_rest_api()
            .name(&self.name)
            .endpoint_configuration(regional);
        match create!(self, cx, request.set_tags(map(&self.tags))).await? {
            Made::Earlier(outputs) => Ok(outputs),
            Made::Now(reply) => {
                let id = present(reply.id, "API id")?;
                self.deploy(cx, &id).await?;
                Ok(self.outputs(cx, &id))
            }
        }
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let (id, was) = (output(&live.outputs, "id")?, &live.spec);
        if self.name != was.name {
            let request = cx.api_gateway().update_rest_api().rest_api_id(id);
            send!(
                request.patch_operations(patch(Op::Replace, "/name", &self.name)),
                BUSY
            )
            .await?;
        }
        let under_its_old_name = Self {
            name: was.name.clone(),
            ..self.clone()
        };
        if needs_write(live, &under_its_old_name) {
            self.deploy(cx, id).await?;
        }
        retag!(
            cx.api_gateway(),
            cx.place.api_gateway_arn(&format!("/restapis/{id}")),
            &was.tags,
            &self.tags
        );
        Ok(self.outputs(cx, id))
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        send!(
            cx.api_gateway()
                .delete_rest_api()
                .rest_api_id(output(outputs, "id")?),
            BUSY
        )
        .await
        .or_gone()
    }
}

impl RestApi {
    /// The API's id, name and tags.
    async fn find(&self, cx: &Aws, known: &Outputs) -> Result<Option<(String, String, Ownership)>> {
        let describe = |id: String, name, tags: Option<HashMap<String, String>>| {
            let ownership =
                Ownership::of(&self.tags, tags.unwrap_or_default()).or_recorded(known, &id);
            (id, text(name), ownership)
        };
        if let Some(id) = known.get("id")
            && let Some(api) = send!(cx.api_gateway().get_rest_api().rest_api_id(id))
                .await
                .found()?
        {
            return Ok(Some(describe(id.clone(), api.name, api.tags)));
        }
        // Names need not be unique, so somebody else's API of this name is not in our way.
        let apis = list!(cx.api_gateway().get_rest_apis().limit(LARGEST_PAGE), items, position => set_position).await?;
        let mut apis = apis
            .into_iter()
            .map(|api| describe(text(api.id), api.name, api.tags));
        Ok(apis.find(|(_, name, ownership)| *name == self.name && !ownership.foreign))
    }

    async fn deploy(&self, cx: &Aws, id: &str) -> Result<()> {
        Routes::write(cx, id, self).await?;
        let request = cx
            .api_gateway()
            .create_deployment()
            .rest_api_id(id)
            .stage_name(&self.stage);
        send!(request.description(self.fingerprint()?), BUSY).await?;
        if let Some(rate) = self.requests_per_second {
            let request = cx.api_gateway().update_stage().rest_api_id(id);
            let limit = |name| {
                patch(
                    Op::Replace,
                    &format!("/*/*/throttling/{name}"),
                    &rate.to_string(),
                )
            };
            let request = request
                .patch_operations(limit("rateLimit"))
                .patch_operations(limit("burstLimit"));
            send!(request.stage_name(&self.stage), BUSY).await?;
        }
        Ok(())
    }

    /// The description of the deployment that the stage serves, and the stage's throttle.
    async fn deployed(&self, cx: &Aws, id: &str) -> Result<(Option<String>, Option<i32>)> {
        let Some(stage) = send!(
            cx.api_gateway()
                .get_stage()
                .rest_api_id(id)
                .stage_name(&self.stage)
        )
        .await
        .found()?
        else {
            return Ok((None, None));
        };
        let all_methods = stage.method_settings().and_then(|it| it.get("*/*"));
        let rate = all_methods.map(|it| it.throttling_rate_limit as i32);
        let Some(deployment_id) = stage.deployment_id else {
            return Ok((None, rate));
        };
        let request = cx
            .api_gateway()
            .get_deployment()
            .rest_api_id(id)
            .deployment_id(deployment_id);
        let reply = send!(request).await.found()?;
        Ok((reply.and_then(|reply| reply.description), rate))
    }

    /// Stands for the settings that a deployment holds.
    fn fingerprint(&self) -> Result<String> {
        let scopes: BTreeSet<_> = self.scopes.iter().collect();
        let settings = (
            &self.function_arn,
            &self.user_pool_arn,
            scopes,
            &self.allowed_origin,
            self.timeout_seconds,
        );
        Ok(format!(
            "corelift {}",
            sha256_hex(&serde_json::to_string(&settings)?)
        ))
    }

    fn outputs(&self, cx: &Aws, id: &str) -> Outputs {
        let (url, source_arn) = (
            cx.place.endpoints.rest_api(id, &self.stage),
            cx.place.arn("execute-api", &format!("{id}/*")),
        );
        outputs([("id", id), ("url", &url), ("source_arn", &source_arn)])
    }
}

impl Described for RestApi {
    const CONSOLE_PAGE: Option<&'static str> = Some("apigateway/main/apis/{id}/resources");

    /// API Gateway's actions are HTTP methods, and its resources are paths.
    fn grants(&self, place: &Place) -> Vec<Grant> {
        let paths = ["/restapis", "/restapis/*", "/tags/*"].map(|path| place.api_gateway_arn(path));
        vec![
            Grant::on("apigateway", paths)
                .read("GET")
                .write("POST PUT PATCH DELETE"),
        ]
    }
}

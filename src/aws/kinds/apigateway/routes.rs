//! The inside of a REST API: its catch-all resource, authorizer and error headers.

use aws_sdk_apigateway::types::{
    Authorizer, AuthorizerType, GatewayResponse, GatewayResponseType, Integration, IntegrationType,
    Method, Op, PatchOperation, Resource, ResponseTransferMode,
};

use super::RestApi;
use super::null_entries::DropNullEntries;
use super::rest_api::{BUSY, LARGEST_PAGE};
use crate::aws::fault::{EXISTS, shows};
use crate::aws::kinds::prelude::*;
use crate::aws::retry::scaled;

const CATCH_ALL: &str = "{proxy+}";
const AUTHORIZER: &str = "cognito";
const TOKEN_HEADER: &str = "method.request.header.Authorization";
const ORIGIN_HEADER: &str = "gatewayresponse.header.Access-Control-Allow-Origin";
const ERROR_RESPONSES: [GatewayResponseType; 2] = [
    GatewayResponseType::Default4Xx,
    GatewayResponseType::Default5Xx,
];
const GUARDED: &str = "ANY";
/// A browser's preflight carries no token.
const OPEN: &str = "OPTIONS";
/// How often the routes are read and written before a clash is reported.
const PASSES: u32 = 6;

pub struct Routes {
    resources: Vec<Resource>,
    authorizer: Option<Authorizer>,
    responses: Vec<GatewayResponse>,
}

impl Routes {
    pub async fn read(cx: &Aws, api: &str) -> Result<Self> {
        let config = cx.api_gateway().config().to_builder();
        let client =
            aws_sdk_apigateway::Client::from_conf(config.interceptor(DropNullEntries).build());
        let resources = client
            .get_resources()
            .rest_api_id(api)
            .embed("methods")
            .limit(LARGEST_PAGE);
        let (resources, authorizers, responses) = try_join!(
            list!(resources, items, position => set_position),
            list!(client.get_authorizers().rest_api_id(api), items, position => set_position),
            list!(client.get_gateway_responses().rest_api_id(api).limit(LARGEST_PAGE), items, position => set_position),
        )?;
        let authorizer = authorizers
            .into_iter()
            .find(|authorizer| authorizer.name() == Some(AUTHORIZER));
        Ok(Self {
            resources,
            authorizer,
            responses,
        })
    }

    /// Fills in what the routes say. A part that is missing or wrong leaves its field empty.
    pub fn spec(&self, cx: &Aws, rest: RestApi) -> RestApi {
        let authorizer = self
            .authorizer
            .as_ref()
            .filter(|it| it.identity_source() == Some(TOKEN_HEADER));
        let guarded = self.method(GUARDED).filter(|method| {
            method.authorization_type() == Some("COGNITO_USER_POOLS")
                && method.authorizer_id() == authorizer.and_then(Authorizer::id)
                && self.method(OPEN).and_then(Method::authorization_type) == Some("NONE")
        });
        let (function_arn, timeout_seconds) =
            agreed([GUARDED, OPEN].map(|verb| self.target(cx, verb)));
        RestApi {
            function_arn,
            timeout_seconds,
            user_pool_arn: authorizer
                .map(|it| it.provider_arns().join(" "))
                .unwrap_or_default(),
            scopes: guarded
                .map(|method| strings(method.authorization_scopes()))
                .unwrap_or_default(),
            allowed_origin: agreed(ERROR_RESPONSES.map(|kind| self.origin(&kind))),
            ..rest
        }
    }

    /// Changes what differs. A create whose reply was lost clashes with itself, and the next
    /// pass sees what it made.
    pub async fn write(cx: &Aws, api: &str, wanted: &RestApi) -> Result<()> {
        let pass = || async { Self::read(cx, api).await?.change(cx, api, wanted).await };
        let unsettled = [EXISTS, MISSING, &[("Conflict", "")]].concat();
        for _ in 1..PASSES {
            match Box::pin(pass()).await {
                Err(error) if shows(&error, &unsettled) => {
                    step::pause(scaled(Duration::from_secs(1))).await?
                }
                result => return result,
            }
        }
        Box::pin(pass()).await
    }

    async fn change(&self, cx: &Aws, api: &str, wanted: &RestApi) -> Result<()> {
        let resource = match self.resource(CATCH_ALL) {
            Some(resource) => resource.id.clone(),
            None => {
                let root = present(self.resource(""), "root resource")?.id.clone();
                let request = cx
                    .api_gateway()
                    .create_resource()
                    .rest_api_id(api)
                    .set_parent_id(root);
                send!(request.path_part(CATCH_ALL), BUSY).await?.id
            }
        };
        let route = Route {
            cx,
            api,
            resource: &present(resource, "resource id")?,
        };
        let authorizer = self.put_authorizer(cx, api, &wanted.user_pool_arn).await?;
        for (verb, guard) in [
            (
                GUARDED,
                Some((authorizer.as_str(), wanted.scopes.as_slice())),
            ),
            (OPEN, None),
        ] {
            let rebuilt = route.put_method(verb, self.method(verb), guard).await?;
            if rebuilt
                || self.target(cx, verb)
                    != Some((wanted.function_arn.clone(), wanted.timeout_seconds))
            {
                let now = self.method(verb).and_then(Method::method_integration);
                route.put_integration(verb, now, wanted).await?;
            }
        }
        for kind in ERROR_RESPONSES {
            if self.origin(&kind).as_ref() != Some(&wanted.allowed_origin) {
                self.put_origin(cx, api, kind, &wanted.allowed_origin)
                    .await?;
            }
        }
        Ok(())
    }

    async fn put_authorizer(&self, cx: &Aws, api: &str, pool_arn: &str) -> Result<String> {
        let Some(now) = &self.authorizer else {
            let request = cx
                .api_gateway()
                .create_authorizer()
                .rest_api_id(api)
                .name(AUTHORIZER);
            let request = request
                .r#type(AuthorizerType::CognitoUserPools)
                .identity_source(TOKEN_HEADER);
            return present(
                send!(request.provider_arns(pool_arn), BUSY).await?.id,
                "authorizer id",
            );
        };
        let (pools, mut patches) = (now.provider_arns(), Vec::new());
        if !pools.iter().any(|arn| arn == pool_arn) {
            patches.push(patch(Op::Add, "/providerARNs", pool_arn));
        }
        patches.extend(
            pools
                .iter()
                .filter(|arn| *arn != pool_arn)
                .map(|arn| patch(Op::Remove, "/providerARNs", arn)),
        );
        if now.identity_source() != Some(TOKEN_HEADER) {
            patches.push(patch(Op::Replace, "/identitySource", TOKEN_HEADER));
        }
        if !patches.is_empty() {
            let request = cx
                .api_gateway()
                .update_authorizer()
                .rest_api_id(api)
                .set_authorizer_id(now.id.clone());
            send!(request.set_patch_operations(Some(patches)), BUSY).await?;
        }
        Ok(text(now.id()))
    }

    /// Without this header, a browser cannot read API Gateway's own 401.
    async fn put_origin(
        &self,
        cx: &Aws,
        api: &str,
        kind: GatewayResponseType,
        origin: &str,
    ) -> Result<()> {
        let now = self
            .response(&kind)
            .cloned()
            .unwrap_or_else(|| GatewayResponse::builder().build());
        let request = cx
            .api_gateway()
            .put_gateway_response()
            .rest_api_id(api)
            .response_type(kind)
            .set_status_code(now.status_code)
            .set_response_templates(now.response_templates)
            .set_response_parameters(now.response_parameters)
            .response_parameters(ORIGIN_HEADER, format!("'{origin}'"));
        send!(request, BUSY).await.map(drop)
    }

    fn resource(&self, part: &str) -> Option<&Resource> {
        self.resources
            .iter()
            .find(|resource| resource.path() == Some(&format!("/{part}")))
    }

    fn method(&self, verb: &str) -> Option<&Method> {
        self.resource(CATCH_ALL)?.resource_methods()?.get(verb)
    }

    /// The function that a method streams from, and its timeout in seconds.
    fn target(&self, cx: &Aws, verb: &str) -> Option<(String, i32)> {
        let streams = |it: &&Integration| {
            it.r#type == Some(IntegrationType::AwsProxy)
                && it.http_method() == Some("POST")
                // A listing may leave the mode out. The URI, which differs by mode, then tells it.
                && it.response_transfer_mode != Some(ResponseTransferMode::Buffered)
        };
        let integration = self.method(verb)?.method_integration().filter(streams)?;
        let (before, after) = streaming_uri(&cx.place);
        let function_arn = integration
            .uri()?
            .strip_prefix(&before)?
            .strip_suffix(after)?;
        Some((function_arn.into(), integration.timeout_in_millis / 1000))
    }

    fn response(&self, kind: &GatewayResponseType) -> Option<&GatewayResponse> {
        self.responses
            .iter()
            .find(|response| response.response_type() == Some(kind))
    }

    fn origin(&self, kind: &GatewayResponseType) -> Option<String> {
        Some(
            self.response(kind)?
                .response_parameters()?
                .get(ORIGIN_HEADER)?
                .trim_matches('\'')
                .into(),
        )
    }
}

struct Route<'a> {
    cx: &'a Aws,
    api: &'a str,
    resource: &'a str,
}

impl Route<'_> {
    /// `guard` is an authorizer's id and scopes. Says whether the method was made anew, which
    /// callers do not notice before the next deployment.
    async fn put_method(
        &self,
        verb: &str,
        now: Option<&Method>,
        guard: Option<(&str, &[String])>,
    ) -> Result<bool> {
        let client = self.cx.api_gateway();
        let authorization = if guard.is_some() {
            "COGNITO_USER_POOLS"
        } else {
            "NONE"
        };
        let mut request = client
            .put_method()
            .rest_api_id(self.api)
            .resource_id(self.resource)
            .http_method(verb)
            .authorization_type(authorization)
            .set_authorizer_id(guard.map(|(id, _)| id.into()))
            .set_authorization_scopes(guard.map(|(_, scopes)| scopes.to_vec()));
        if let Some(now) = now {
            let same_guard = guard.is_none_or(|(id, scopes)| {
                now.authorizer_id() == Some(id)
                    && BTreeSet::from_iter(now.authorization_scopes())
                        == BTreeSet::from_iter(scopes)
            });
            if same_guard && now.authorization_type() == Some(authorization) {
                return Ok(false);
            }
            request = request
                .set_api_key_required(now.api_key_required)
                .set_operation_name(now.operation_name.clone())
                .set_request_models(now.request_models.clone())
                .set_request_parameters(now.request_parameters.clone())
                .set_request_validator_id(now.request_validator_id.clone());
            let delete = client
                .delete_method()
                .rest_api_id(self.api)
                .resource_id(self.resource);
            send!(delete.http_method(verb), BUSY).await.or_gone()?;
        }
        send!(request, BUSY).await.map(|_| true)
    }

    /// PutIntegration resets whatever it is not sent.
    async fn put_integration(
        &self,
        verb: &str,
        now: Option<&Integration>,
        wanted: &RestApi,
    ) -> Result<()> {
        let now = now.filter(|now| now.r#type == Some(IntegrationType::AwsProxy));
        let now = now
            .cloned()
            .unwrap_or_else(|| Integration::builder().build());
        let (before, after) = streaming_uri(&self.cx.place);
        let request = self
            .cx
            .api_gateway()
            .put_integration()
            .rest_api_id(self.api)
            .resource_id(self.resource)
            .http_method(verb)
            .r#type(IntegrationType::AwsProxy)
            .set_credentials(now.credentials)
            .set_request_parameters(now.request_parameters)
            .integration_http_method("POST")
            .response_transfer_mode(ResponseTransferMode::Stream)
            .uri(format!("{before}{}{after}", wanted.function_arn))
            .timeout_in_millis(wanted.timeout_seconds * 1000);
        send!(request, BUSY).await.map(drop)
    }
}

/// What stands before and after a function's ARN in the URI that streams from it.
fn streaming_uri(place: &Place) -> (String, &'static str) {
    let before = format!(
        "arn:{}:apigateway:{}:lambda:path/2021-11-15/functions/",
        place.partition, place.region
    );
    (before, "/response-streaming-invocations")
}

/// A setting that is kept in two places, if both agree.
fn agreed<T: PartialEq + Default>([first, second]: [Option<T>; 2]) -> T {
    if first == second {
        first.unwrap_or_default()
    } else {
        T::default()
    }
}

pub fn patch(op: Op, path: &str, value: &str) -> PatchOperation {
    PatchOperation::builder()
        .op(op)
        .path(path)
        .value(value)
        .build()
}

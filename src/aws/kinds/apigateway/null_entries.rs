//! API Gateway lists a response with no template as `"application/json": null`, and the SDK
//! refuses a null in a map (awslabs/aws-sdk-rust#1443).

use aws_sdk_apigateway::config::interceptors::BeforeDeserializationInterceptorContextMut;
use aws_sdk_apigateway::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_apigateway::error::BoxError;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use serde_json::Value;

/// Takes the nulls out of a reply before the SDK reads it.
#[derive(Debug)]
pub struct DropNullEntries;

impl Intercept for DropNullEntries {
    fn name(&self) -> &'static str {
        "DropNullEntries"
    }

    fn modify_before_deserialization(
        &self,
        context: &mut BeforeDeserializationInterceptorContextMut<'_>,
        _components: &RuntimeComponents,
        _config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let response = context.response_mut();
        let received = ByteStream::new(response.take_body());
        let cleaned = futures::stream::once(async move {
            let body = received.collect().await;
            body.map(|body| without_nulls(body.to_vec()))
        });
        *response.body_mut() = SdkBody::from_body_1_x(reqwest::Body::wrap_stream(cleaned));
        Ok(())
    }
}

fn without_nulls(body: Vec<u8>) -> Vec<u8> {
    let Ok(mut document) = serde_json::from_slice::<Value>(&body) else {
        return body;
    };
    drop_nulls(&mut document);
    let mut cleaned = document.to_string().into_bytes();
    // The SDK checks the length against the header.
    cleaned.resize(body.len().max(cleaned.len()), b' ');
    cleaned
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(entries) => {
            entries.retain(|_, entry| !entry.is_null());
            entries.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

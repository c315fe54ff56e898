//! Whether the secrets and parameters that an agent reads are there. No secret's value is read.

use anyhow::Result;
use aws_config::Region;

use crate::aws::Aws;
use crate::aws::fault::Tolerant;
use crate::aws::retry::Backoff;

/// One that is scheduled for deletion cannot be read, and so counts as missing.
pub async fn secret_exists(cx: &Aws, id: &str) -> Result<bool> {
    let config = aws_sdk_secretsmanager::Config::builder().region(region_of(cx, id));
    let send = || {
        let request = cx.secrets().describe_secret().secret_id(id);
        request.customize().config_override(config.clone()).send()
    };
    let secret = Backoff::new(&[]).run(send).await.found()?;
    Ok(secret.is_some_and(|secret| secret.deleted_date.is_none()))
}

pub async fn parameter_exists(cx: &Aws, name: &str) -> Result<bool> {
    let config = aws_sdk_ssm::Config::builder().region(region_of(cx, name));
    let send = || {
        let request = cx.ssm().get_parameter().name(name).with_decryption(false);
        request.customize().config_override(config.clone()).send()
    };
    Ok(Backoff::new(&[]).run(send).await.found()?.is_some())
}

fn region_of(cx: &Aws, name: &str) -> Region {
    let in_arn = name
        .strip_prefix("arn:")
        .and_then(|rest| rest.split(':').nth(2));
    Region::new(in_arn.unwrap_or(&cx.place.region).to_owned())
}

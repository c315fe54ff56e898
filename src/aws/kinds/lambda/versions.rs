//! A function's published versions, each of which freezes its code and settings.

use aws_sdk_lambda::types::FunctionConfiguration;

use crate::aws::kinds::prelude::*;
use crate::engine::Mentions;

/// The function as it is now, which an update changes in place.
pub const LATEST: &str = "$LATEST";

/// `None` if there is no such version.
pub async fn get(cx: &Aws, function: &str, version: &str) -> Result<Option<FunctionConfiguration>> {
    let request = cx.lambda().get_function().function_name(function);
    let reply = send!(request.qualifier(version)).await.found()?;
    Ok(reply.and_then(|reply| reply.configuration))
}

/// The version that `known` names, or else the newest.
pub(super) async fn last_published(
    cx: &Aws,
    function: &str,
    known: &Outputs,
) -> Result<Option<FunctionConfiguration>> {
    match known.get("version") {
        Some(version) => get(cx, function, version).await,
        None => Ok(list(cx, function).await.found()?.unwrap_or_default().pop()),
    }
}

/// Lambda keeps versions for ever, and they count towards the region's code storage.
pub(super) async fn prune(cx: &Aws, function: &str, in_use: &Mentions) -> Result<()> {
    let mut versions = list(cx, function).await?;
    versions.pop();
    versions.retain(|version| !in_use.include(&text(version.function_arn())));
    for version in versions {
        // With no qualifier, this call would delete the whole function.
        let number = present(version.version, "version")?;
        let request = cx.lambda().delete_function().function_name(function);
        // Lambda refuses while an alias, which may be somebody else's, points at the version.
        send!(request.qualifier(number))
            .await
            .unless(&[("ResourceConflict", "")])
            .or_gone()?;
    }
    Ok(())
}

/// Oldest first.
async fn list(cx: &Aws, function: &str) -> Result<Vec<FunctionConfiguration>> {
    let request = cx
        .lambda()
        .list_versions_by_function()
        .function_name(function);
    let mut versions = list!(request, versions, next_marker => set_marker).await?;
    let number = |it: &FunctionConfiguration| it.version()?.parse::<u64>().ok();
    versions.retain(|it| number(it).is_some());
    versions.sort_by_key(number);
    Ok(versions)
}

//! A Lambda function with all that it needs: its code, its log group and its role.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::iam::{RoleRequest, allow};
use super::{Address, Code, LIVE, Stack, WorkloadId};
use crate::aws::{Alias, CodeObject, Function, FunctionCode, LogGroup};
use crate::config::RoleName;
use crate::engine::reference::Handle;
use crate::hint::problem;

const DEFAULT_RETENTION_DAYS: i32 = 30;
/// Of a function and of a runtime alike.
const MAX_ENVIRONMENT_BYTES: usize = 4096;

pub(super) struct Lambda<'a> {
    pub workload: &'a WorkloadId,
    pub handler: &'a str,
    pub memory_mb: i32,
    pub timeout_seconds: i32,
    pub environment: BTreeMap<String, String>,
    pub existing_role: Option<&'a RoleName>,
    pub statements: Vec<Value>,
}

impl Stack<'_> {
    /// Gives the alias that callers use.
    pub(super) fn lambda(&mut self, bucket: &Handle, lambda: Lambda) -> Result<Handle> {
        let (owner, built) = (&lambda.workload.address(), self.code(lambda.workload)?);
        // Lambda measures them as one JSON object, with its quotes and escapes.
        let size = serde_json::to_string(&lambda.environment)?.len();
        check_environment_size(owner.id(), size)?;
        let name = self.names.of(&owner.hyphenated());
        let group = format!("/aws/lambda/{name}");
        // Without `CreateLogGroup`, a late log line cannot bring the group back after a destroy.
        let streams = self.place.arn("logs", &format!("log-group:{group}:*"));
        let mut statements = vec![allow(
            &["logs:CreateLogStream", "logs:PutLogEvents"],
            [streams],
        )];
        statements.extend(lambda.statements);
        let role = self.role(RoleRequest {
            owner,
            existing: lambda.existing_role,
            service: "lambda",
            trust_condition: None,
            statements,
        })?;
        let logs = self.log_group(owner, group, false)?;
        let code = self.code_object(owner, bucket, built)?;
        let function = Function {
            name,
            role_arn: role.arn,
            runtime: built.runtime.clone(),
            handler: lambda.handler.into(),
            architecture: if self.inputs.arm64 { "arm64" } else { "x86_64" }.into(),
            memory_mb: lambda.memory_mb,
            timeout_seconds: lambda.timeout_seconds,
            environment: lambda.environment,
            log_group: logs.get("name"),
            code: FunctionCode {
                bucket: code.get("bucket"),
                key: code.get("key"),
                sha256: code.get("sha256"),
            },
            publish: !self.inputs.slots.chosen.is_empty(),
            tags: self.tags(),
        };
        let function = self.add(owner.child("function"), function)?;
        let alias = Alias {
            function_name: function.get("name"),
            name: LIVE.into(),
            version: function.when_ready("version"),
        };
        self.add(owner.child("alias"), alias)
    }

    pub(super) fn code_object(
        &mut self,
        owner: &Address,
        bucket: &Handle,
        code: &Code,
    ) -> Result<Handle> {
        let object = CodeObject {
            bucket: bucket.get("name"),
            name: owner.hyphenated(),
            source_hash: code.hash.clone(),
            extension: None,
        };
        self.add(owner.child("code"), object)
    }

    pub(super) fn log_group(
        &mut self,
        owner: &Address,
        name: String,
        made_by_service: bool,
    ) -> Result<Handle> {
        let days = self
            .config
            .log_retention_days
            .unwrap_or(DEFAULT_RETENTION_DAYS);
        let group = LogGroup {
            name,
            retention_days: Some(days).filter(|&days| days > 0),
            made_by_service,
            tags: self.tags(),
        };
        self.add(owner.child("logs"), group)
    }
}

pub(super) fn check_environment_size(id: &str, size: usize) -> Result<()> {
    if size <= MAX_ENVIRONMENT_BYTES {
        return Ok(());
    }
    Err(problem(
        format!(
            "the `environment` of `{id}` takes {size} bytes, corelift's own included, and AWS allows {MAX_ENVIRONMENT_BYTES}"
        ),
        "keep long values in a file beside the code, or in an SSM parameter",
    ))
}

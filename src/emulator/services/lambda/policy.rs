//! The resource policies of a function, and of each of its versions and aliases.

use serde_json::{Value, json};

use super::{Function, Functions, LATEST, conflict, invalid, missing, split};
use crate::emulator::core::ids::Arn;
use crate::emulator::{Call, Error, Fields, Result, Scope};

const MAX_POLICY_BYTES: usize = 20_480;

impl Function {
    pub(super) fn policy(&self) -> Value {
        json!({"Version": "2012-10-17", "Id": "default", "Statement": self.statements})
    }

    /// A role of another account needs the function's consent too.
    pub(super) fn trusts(&self, own: &Scope, role: &str) -> bool {
        let account = Arn::parse(role).map(|arn| arn.scope.account);
        let account = account.unwrap_or_default();
        let root = format!("arn:aws:iam::{account}:root");
        let admits = |statement: &Value| {
            let principal = &statement["Principal"];
            (principal == "*" || [role, &root].contains(&principal.text("AWS")))
                && ["lambda:InvokeFunction", "lambda:*", "*"].contains(&statement.text("Action"))
        };
        account == own.account || self.statements.iter().any(admits)
    }
}

/// Starts a change to the policy of exactly this ARN.
fn statements<'a>(
    call: &Call,
    functions: &'a mut Functions,
    arn: &str,
) -> Result<&'a mut Vec<Value>> {
    let (function_arn, qualifier) = split(arn);
    let function = functions.get_mut(function_arn)?;
    function.revise(call)?;
    let found = match qualifier.parse::<u32>() {
        Ok(number) => function
            .versions
            .get_mut(&number)
            .map(|it| &mut it.statements),
        Err(_) if qualifier == LATEST => Some(&mut function.statements),
        Err(_) => function
            .aliases
            .get_mut(qualifier)
            .map(|it| &mut it.statements),
    };
    found.ok_or_else(|| missing(arn))
}

fn statement(call: &Call, arn: &str) -> Result<Value> {
    let principal = match call.text("Principal") {
        "*" => json!("*"),
        service if service.ends_with(".amazonaws.com") => json!({ "Service": service }),
        role if role.starts_with("arn:") => json!({ "AWS": role }),
        account if account.len() == 12 && account.parse::<u64>().is_ok() => {
            json!({"AWS": format!("arn:aws:iam::{account}:root")})
        }
        _ => {
            return Err(invalid(
                "The provided principal was invalid. Please check the principal and try again.",
            ));
        }
    };
    let mut statement = json!({"Sid": call.text("StatementId"), "Effect": "Allow", "Principal": principal, "Action": call.text("Action"), "Resource": arn});
    for (member, operator, key) in [
        ("SourceArn", "ArnLike", "AWS:SourceArn"),
        ("SourceAccount", "StringEquals", "AWS:SourceAccount"),
        ("PrincipalOrgID", "StringEquals", "aws:PrincipalOrgID"),
    ] {
        if let Some(value) = call.optional(member) {
            statement["Condition"][operator][key] = value.into();
        }
    }
    Ok(statement)
}

pub fn add(call: &Call, arn: &str) -> Result<Value> {
    let (id, statement) = (call.text("StatementId"), statement(call, arn)?);
    call.update(|functions: &mut Functions| {
        let statements = statements(call, functions, arn)?;
        if statements.iter().any(|other| other.text("Sid") == id) {
            return Err(conflict(format!("The statement id ({id}) provided already exists. Please provide a new statement id, or remove the existing statement.")));
        }
        statements.push(statement.clone());
        if functions.resolve(arn)?.policy().to_string().len() > MAX_POLICY_BYTES {
            return Err(Error::new("PolicyLengthExceededException", format!("The final policy size is bigger than the limit ({MAX_POLICY_BYTES}).")));
        }
        Ok(json!({"Statement": statement.to_string()}))
    })
}

pub fn remove(call: &Call, arn: &str) -> Result<Value> {
    let id = call.text("StatementId");
    call.update(|functions: &mut Functions| {
        let statements = statements(call, functions, arn)?;
        let index = statements
            .iter()
            .position(|statement| statement.text("Sid") == id);
        statements.remove(index.ok_or_else(|| {
            Error::not_found(format!("Statement {id} is not found in resource policy."))
        })?);
        Ok(json!({}))
    })
}

pub fn get(call: &Call, arn: &str) -> Result<Value> {
    let functions = call.state::<Functions>()?;
    let function = functions.resolve(arn)?;
    if function.statements.is_empty() {
        return Err(Error::not_found(
            "The resource you requested does not exist.",
        ));
    }
    Ok(
        json!({"Policy": function.policy().to_string(), "RevisionId": function.configuration["RevisionId"]}),
    )
}

//! Resource servers, which define custom scopes.

use serde_json::{Value, json};

use super::invalid;
use super::pools::Pool;
use crate::emulator::{Call, Error, Fields, Result};

impl Pool {
    pub fn defines_scope(&self, scope: &str) -> bool {
        let (identifier, name) = scope.rsplit_once('/').unwrap_or_default();
        let server = self.resource_servers.get(identifier);
        server.is_some_and(|server| {
            server
                .list("Scopes")
                .iter()
                .any(|scope| scope["ScopeName"] == name)
        })
    }
}

fn missing(call: &Call) -> Error {
    Error::not_found(format!(
        "{} does not exist in user pool {}.",
        call.text("Identifier"),
        call.text("UserPoolId")
    ))
}

pub fn create(call: &Call) -> Result<Value> {
    let identifier = call.text("Identifier");
    Pool::change(call, |pool| {
        match pool
            .resource_servers
            .insert(identifier.to_owned(), call.input.clone())
        {
            Some(_) => Err(invalid(format!(
                "{identifier} already exists in user pool {}.",
                pool.id()
            ))),
            None => Ok(json!({"ResourceServer": call.input})),
        }
    })
}

pub fn describe(call: &Call) -> Result<Value> {
    let server = Pool::of(call)?
        .resource_servers
        .remove(call.text("Identifier"));
    Ok(json!({"ResourceServer": server.ok_or_else(|| missing(call))?}))
}

pub fn update(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        let server = pool.resource_servers.get_mut(call.text("Identifier"));
        *server.ok_or_else(|| missing(call))? = call.input.clone();
        Ok(json!({"ResourceServer": call.input}))
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        pool.resource_servers
            .remove(call.text("Identifier"))
            .ok_or_else(|| missing(call))?;
        Ok(json!({}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    let page = call.page(
        Pool::of(call)?.resource_servers,
        "NextToken",
        "MaxResults",
        50,
    )?;
    Ok(json!({"ResourceServers": page.items, "NextToken": page.next}))
}

//! Rotating an app client's secret. Only the original is ever described.

use serde_json::{Value, json};

use super::clients::{self, ADDED_SECRETS, Client};
use super::invalid;
use super::pools::Pool;
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Error, Fields, Result};

const MOST_SECRETS: usize = 2;

fn descriptor(client: Client, created: f64) -> Value {
    let id = format!("{}--{}", client.id(), (created * 1000.0) as u64);
    json!({"ClientSecretId": id, "ClientSecretCreateDate": created})
}

fn original(client: Client) -> Option<Value> {
    let created = client.0["CreationDate"].as_f64()?;
    client
        .0
        .has("ClientSecret")
        .then(|| descriptor(client, created))
}

fn change(call: &Call, edit: impl FnOnce(&mut Value) -> Result<Value>) -> Result<Value> {
    let id = call.text("ClientId");
    Pool::change(call, |pool| {
        edit(
            pool.clients
                .get_mut(id)
                .ok_or_else(|| clients::missing(id))?,
        )
    })
}

pub fn add(call: &Call) -> Result<Value> {
    change(call, |client| {
        match Client(client).secrets().len() {
            0 => return Err(invalid("Only a confidential client can have secrets")),
            MOST_SECRETS.. => {
                let message = "An app client can have at most 2 secrets";
                return Err(Error::new("LimitExceededException", message));
            }
            _ => {}
        }
        let given = call.optional("ClientSecret");
        let value = given.map_or_else(|| ids::random(ids::LOWER, 51), str::to_owned);
        let described = descriptor(Client(client), now());
        let secret = described.merged(json!({"ClientSecretValue": value}));
        let earlier = client.list(ADDED_SECRETS).to_vec();
        client[ADDED_SECRETS] = earlier.into_iter().chain([secret.clone()]).collect();
        Ok(json!({"ClientSecretDescriptor": if given.is_some() { described } else { secret }}))
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    let is_named = |secret: &Value| secret["ClientSecretId"] == call.text("ClientSecretId");
    change(call, |client| {
        let added = client.list(ADDED_SECRETS).to_vec();
        if original(Client(client)).is_some_and(|secret| is_named(&secret)) {
            client["ClientSecret"] = Value::Null;
        } else if added.iter().any(is_named) {
            client[ADDED_SECRETS] = added
                .into_iter()
                .filter(|secret| !is_named(secret))
                .collect();
        } else {
            return Err(Error::not_found("The client has no such secret"));
        }
        if Client(client).secrets().is_empty() {
            return Err(invalid(
                "The last secret of an app client cannot be deleted",
            ));
        }
        Ok(json!({}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    let pool = Pool::of(call)?;
    let client = pool.client(call.text("ClientId"))?;
    let added = client.0.list(ADDED_SECRETS).iter();
    let added = added.map(|secret| secret.pick(&["ClientSecretId", "ClientSecretCreateDate"]));
    let secrets: Value = original(client).into_iter().chain(added).collect();
    Ok(json!({"ClientSecrets": secrets}))
}

//! Managed login styles. A client without one has no sign-in page.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::invalid;
use super::pools::Pool;
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Error, Fields, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Branding {
    pub client_id: String,
    description: Value,
}

impl Branding {
    fn reply(&self) -> Value {
        json!({"ManagedLoginBranding": self.description})
    }

    fn apply(&mut self, input: &Value) -> Result<Value> {
        let styled = input.has("Settings") || !input.list("Assets").is_empty();
        if input.flag("UseCognitoProvidedValues") == styled {
            return Err(invalid(
                "Either useCognitoProvidedValues or settings and assets must be specified, and not both",
            ));
        }
        let lasting = self
            .description
            .pick(&["ManagedLoginBrandingId", "CreationDate"]);
        let defaults =
            json!({"UseCognitoProvidedValues": false, "Assets": [], "LastModifiedDate": now()});
        self.description = defaults.merged(lasting).merged(input.clone());
        Ok(self.reply())
    }
}

impl Pool {
    pub fn branding_of(&self, client_id: &str) -> Option<&Branding> {
        self.brandings
            .values()
            .find(|branding| branding.client_id == client_id)
    }
}

fn missing() -> Error {
    Error::not_found("ManagedLoginBranding does not exist.")
}

pub fn create(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        let client_id = pool.client(call.text("ClientId"))?.id().to_owned();
        if pool.branding_of(&client_id).is_some() {
            let message = format!("A ManagedLoginBranding already exists for client {client_id}");
            return Err(Error::new("ManagedLoginBrandingExistsException", message));
        }
        let id = ids::uuid();
        let description = json!({"ManagedLoginBrandingId": id, "CreationDate": now()});
        pool.brandings
            .entry(id)
            .or_insert(Branding {
                client_id,
                description,
            })
            .apply(&call.input)
    })
}

pub fn describe(call: &Call) -> Result<Value> {
    Pool::of(call)?
        .brandings
        .get(call.text("ManagedLoginBrandingId"))
        .map(Branding::reply)
        .ok_or_else(missing)
}

pub fn describe_by_client(call: &Call) -> Result<Value> {
    let pool = Pool::of(call)?;
    pool.branding_of(pool.client(call.text("ClientId"))?.id())
        .map(Branding::reply)
        .ok_or_else(missing)
}

pub fn update(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        pool.brandings
            .get_mut(call.text("ManagedLoginBrandingId"))
            .ok_or_else(missing)?
            .apply(&call.input)
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        pool.brandings
            .remove(call.text("ManagedLoginBrandingId"))
            .ok_or_else(missing)?;
        Ok(json!({}))
    })
}

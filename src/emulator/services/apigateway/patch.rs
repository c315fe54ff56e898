//! The patch operations of the Update calls. They look like JSON Patch, but every value is a
//! string and a list's element is named by its value.

use serde_json::{Value, json};

use super::{bad_request, throttle};
use crate::emulator::{Call, Fields, Result};

const LISTS: [&str; 3] = ["providerARNs", "authorizationScopes", "binaryMediaTypes"];
const NOT_TEXT: [&str; 6] = [
    "apiKeyRequired",
    "authorizerResultTtlInSeconds",
    "disableExecuteApiEndpoint",
    "minimumCompressionSize",
    "timeoutInMillis",
    "tracingEnabled",
];

/// `members` are those that may be changed.
pub fn apply(call: &Call, target: &mut Value, members: &[&str]) -> Result<()> {
    for operation in call.input.list("patchOperations") {
        let (path, text) = (operation.text("path"), operation.text("value"));
        if members.contains(&"methodSettings") && throttle::patch(target, path, text)? {
            continue;
        }
        let invalid = || {
            bad_request(format!(
                "Invalid patch path '{path}' specified for op '{}'",
                operation.text("op")
            ))
        };
        let mut steps = path.splitn(3, '/').skip(1);
        let member = steps
            .next()
            .filter(|member| members.contains(member))
            .ok_or_else(invalid)?;
        let key = steps
            .next()
            .map(|key| key.replace("~1", "/").replace("~0", "~"));
        target[member] = match (operation.text("op"), key, LISTS.contains(&member)) {
            (op @ ("add" | "remove"), key, true) => {
                let (element, mut list) = (key.as_deref().unwrap_or(text), target.texts(member));
                list.retain(|&other| other != element);
                list.extend((op == "add").then_some(element));
                json!(list)
            }
            ("add" | "replace", Some(key), false) => target[member].merged(json!({key: text})),
            ("remove", Some(key), false) => {
                let mut map = target[member].as_object().cloned().unwrap_or_default();
                map.remove(&key).ok_or_else(invalid)?;
                map.into()
            }
            ("replace", None, false) if NOT_TEXT.contains(&member) => {
                serde_json::from_str(text).map_err(|_| invalid())?
            }
            ("replace", None, false) => text.into(),
            _ => return Err(invalid()),
        };
    }
    Ok(())
}

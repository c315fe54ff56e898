//! X-Ray: only the setting that says whether Transaction Search is on.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::emulator::{Call, Reply, Result, State};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Tracing {
    destination: Option<String>,
}

impl State for Tracing {
    const NAME: &'static str = "xray";
}

pub fn handle(call: &Call) -> Result<Reply> {
    match call.operation {
        "GetTraceSegmentDestination" => {}
        "UpdateTraceSegmentDestination" => call.update(|tracing: &mut Tracing| {
            tracing.destination = call.optional("Destination").map(str::to_owned);
            Ok(())
        })?,
        _ => return Err(call.unsupported()),
    }
    let tracing = call.state::<Tracing>()?;
    Ok(json!({"Destination": tracing.destination.as_deref().unwrap_or("XRay"), "Status": "ACTIVE"}).into())
}

//! How the bridge and the gateway find this release's agents.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Slot, Stack, WorkloadId};
use crate::aws::Endpoints;
use crate::config::Protocol;

const DEFAULT_URL: &str = "AGENTCORE_AG_UI_URL";
const DEFAULT_RELEASE: &str = "RELEASE";
const OTHERS: &str = "AGENTS";
const URL_TEMPLATE: &str = "AGENT_URL_TEMPLATE";

/// A runtime's id, its endpoint and its release. A list and no URL, to fit Lambda's 4 KB.
#[derive(Serialize, Deserialize)]
struct Route(String, String, String);

impl Stack<'_> {
    /// The bridge's variables. It mixes an agent's release into session ids, as a session keeps its old code.
    pub(super) fn bridge_routes(&self) -> Result<Vec<(&'static str, String)>> {
        let (mut variables, mut others) = (Vec::new(), BTreeMap::new());
        for agent in self.config.agents().filter(|it| it.speaks(Protocol::Agui)) {
            let staged = &self.agents[agent.name];
            let (runtime, endpoint) = (&staged.runtime, staged.endpoint_name());
            let release = match staged.slot {
                Some(_) => runtime.get("version"),
                // A session keeps the list of tools that it read, and a saved tool should show at once.
                None => self.tools_digest(),
            };
            if agent.is_default() {
                let url = format!("{}?qualifier={endpoint}", runtime.get("invocations_url"));
                variables.extend([(DEFAULT_URL, url), (DEFAULT_RELEASE, release)]);
            } else {
                others.insert(
                    agent.name,
                    Route(runtime.get("id"), endpoint.into(), release),
                );
            }
        }
        if !others.is_empty() {
            let template = self.runtime_url(&self.place.endpoints, "{id}", "{qualifier}");
            variables.extend([
                (OTHERS, serde_json::to_string(&others)?),
                (URL_TEMPLATE, template),
            ]);
        }
        Ok(variables)
    }

    /// The gateway is inside AWS, and so uses AWS's own host wherever corelift sends its calls.
    pub(super) fn gateway_route(&self, agent: &str) -> String {
        let (staged, hosts) = (&self.agents[agent], Endpoints::aws(&self.place.region));
        let url = self.runtime_url(&hosts, &staged.runtime.get("id"), staged.endpoint_name());
        match staged.slot {
            Some(_) => url,
            // A gateway lists a server's tools again only when its target changes.
            None => format!("{url}#version-{}", staged.runtime.when_ready("version")),
        }
    }

    fn runtime_url(&self, hosts: &Endpoints, id: &str, endpoint: &str) -> String {
        let runtimes = hosts.runtime(&self.agentcore_arn("runtime/"));
        format!("{runtimes}{id}/invocations?qualifier={endpoint}")
    }

    fn tools_digest(&self) -> String {
        let mut digest = Sha256::new();
        for (name, target) in &self.inputs.targets {
            let server = target.config.agent.clone().map(WorkloadId::Agent);
            let server = server.and_then(|it| self.inputs.code.get(&it));
            let offered = (
                name,
                &target.tools,
                &target.openapi,
                &target.config.mcp_url,
                server,
            );
            digest.update(format!("{offered:?}"));
        }
        format!("dev-{}", hex::encode(&digest.finalize()[..4]))
    }
}

fn other_routes(bridge: &Value) -> BTreeMap<String, Route> {
    let text = bridge["environment"][OTHERS].as_str().unwrap_or_default();
    serde_json::from_str(text).unwrap_or_default()
}

/// Whether the spec of the bridge's function, or of a gateway's target, leads to this slot.
pub fn leads_to(spec: &Value, runtime_id: &str, slot: &Slot) -> bool {
    let ending = format!("{runtime_id}/invocations?qualifier={}", slot.name());
    let urls = [&spec["environment"][DEFAULT_URL], &spec["backend"]["url"]];
    let mut urls = urls.into_iter().filter_map(Value::as_str);
    let is_this = |Route(id, endpoint, _): &Route| id == runtime_id && *endpoint == slot.name();
    urls.any(|url| url.ends_with(&ending)) || other_routes(spec).values().any(is_this)
}

/// Gives the `live` spec of the bridge's function the `wanted` route to each agent that `exists`,
/// if it has a route to that agent now.
pub fn adopt_routes(
    live: &mut Value,
    wanted: &Value,
    exists: impl Fn(&WorkloadId) -> bool,
) -> Result<()> {
    let has_default = |spec: &Value| spec["environment"].get(DEFAULT_URL).is_some();
    if has_default(live) && has_default(wanted) && exists(&WorkloadId::default_agent()) {
        for name in [DEFAULT_URL, DEFAULT_RELEASE] {
            live["environment"][name] = wanted["environment"][name].clone();
        }
    }
    let mut routes = other_routes(live);
    for (name, route) in other_routes(wanted) {
        if routes.contains_key(&name) && exists(&WorkloadId::Agent(name.clone())) {
            routes.insert(name, route);
        }
    }
    if !routes.is_empty() {
        live["environment"][OTHERS] = serde_json::to_string(&routes)?.into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn bridge(endpoint: &str, others: &[&str]) -> Value {
        let route = |name: &&str| {
            (
                name.to_string(),
                json!([format!("{name}-1"), endpoint, "1"]),
            )
        };
        let others: Value = others.iter().map(route).collect();
        let url = format!("https://aws.example/runtime%2Fagent-1/invocations?qualifier={endpoint}");
        json!({"environment": {DEFAULT_URL: url, DEFAULT_RELEASE: "1", OTHERS: others.to_string()}})
    }

    #[test]
    fn a_route_leads_to_one_slot_of_one_runtime() {
        let first = Slot::first(WorkloadId::default_agent());
        for (endpoint, runtime, leads) in [
            ("slot_1", "agent-1", true),
            ("slot_1", "billing-1", true),
            ("slot_1", "other-1", false),
            ("slot_2", "agent-1", false),
            ("slot_2", "billing-1", false),
        ] {
            let spec = bridge(endpoint, &["billing"]);
            assert_eq!(
                leads_to(&spec, runtime, &first),
                leads,
                "{endpoint} {runtime}"
            );
        }
    }

    #[test]
    fn adoption_adds_no_route_that_users_do_not_have() {
        let mut live = bridge("DEFAULT", &["billing"]);
        adopt_routes(&mut live, &bridge("slot_1", &["billing", "new"]), |_| true).unwrap();
        assert_eq!(live, bridge("slot_1", &["billing"]));
    }
}

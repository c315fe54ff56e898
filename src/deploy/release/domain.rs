//! A rollback leaves the site's domain as it is, so the restored release has to suit today's.

use crate::engine::{Graph, Observed};
use crate::stack::{ALLOWED_ORIGINS, address};

/// Says whether that changes the bridge's function, whose kept version then will not do.
pub(super) fn suit_domain(graph: &mut Graph, observed: &Observed) -> bool {
    let output = |id: &str, name: &str| observed.get(id)?.outputs.get(name);
    let (domain, branch) = (address::SITE_DOMAIN, address::SITE_BRANCH);
    if let Some(url) = output(domain.id(), "url").or(output(branch.id(), "url")) {
        serve_page_at(graph, url);
    }
    output(domain.id(), "name").is_some_and(|name| admit(graph, &format!("https://{name}")))
}

fn serve_page_at(graph: &mut Graph, url: &str) {
    if let Some(app_url) = graph.outputs.get_mut("app_url") {
        *app_url = url.to_owned();
    }
    if let Some(site) = graph.get_mut(address::SITE.id()) {
        site.needs.remove(address::SITE_DOMAIN.id());
        for name in ["redirect_uri", "post_logout_redirect_uri"] {
            site.spec["settings"][name] = format!("{url}/").into();
        }
    }
}

/// Says whether the bridge did not admit that origin already.
fn admit(graph: &mut Graph, origin: &str) -> bool {
    let Some(bridge) = graph.get_mut(address::BRIDGE_FUNCTION.id()) else {
        return false;
    };
    let origins = &mut bridge.spec["environment"][ALLOWED_ORIGINS];
    let admitted = origins.as_str().unwrap_or_default();
    if admitted.split(',').any(|it| it == origin) {
        return false;
    }
    *origins = format!("{admitted},{origin}").into();
    if let Some(api) = graph.get_mut(address::API.id()) {
        api.spec["allowed_origin"] = "*".into();
    }
    true
}

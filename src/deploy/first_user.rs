//! `admin_user_email` invites a user once. The account is then theirs, whatever becomes of the key.

use crate::engine::{Graph, Observed, State};
use crate::stack::address;

/// Takes a user whom the config no longer names out of the planner's sight, so nothing is deleted.
pub(super) fn let_go(graph: &Graph, saved: &mut State, observed: &mut Observed) {
    let address = address::FIRST_USER;
    let named = graph.get(address.id()).map(|node| &node.spec["email"]);
    let recorded = saved.resources.get(address.id());
    if recorded.is_some_and(|record| Some(&record.spec["email"]) != named) {
        saved.resources.remove(address.id());
        observed.remove(address.id());
    }
}

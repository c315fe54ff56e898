use serde_json::json;

use super::*;
use crate::aws::DELETION_PROTECTION;
use crate::engine::{Change, Live, Plan};
use crate::hint::explain;

fn change(action: &str, data_loss: Option<&str>) -> Change {
    let change = json!({
        "id": "auth.pool", "kind": "user_pool", "action": action, "data_loss": data_loss, "drift": false, "fields": [],
    });
    serde_json::from_value(change).unwrap()
}

/// The hint of a refusal, or nothing.
fn hint(verdict: Result<()>) -> String {
    verdict
        .err()
        .map(|error| explain(&error).hints.concat())
        .unwrap_or_default()
}

#[test]
fn a_loss_needs_its_flag_and_no_protection() {
    let losing = [change("delete", Some("every user"))];
    assert!(hint(data_loss::check(&losing, false, false)).contains("--allow-data-loss"));
    assert!(hint(data_loss::check(&losing, true, true)).contains("protect: false"));
    assert!(data_loss::check(&losing, false, true).is_ok());
    assert!(data_loss::check(&[change("update", None)], true, false).is_ok());
}

#[test]
fn a_recorded_protection_outlasts_the_config_that_set_it() {
    assert!(hint(protection::check_destroy("shop", false, true)).contains("deploy once"));
    assert!(hint(protection::check_destroy("shop", true, false)).contains("in the config"));
    assert!(protection::check_destroy("shop", false, false).is_ok());
}

#[test]
fn nothing_is_deleted_if_aws_would_refuse_one_delete() {
    for (action, protection, passes) in [
        ("delete", "true", false),
        ("delete", "false", true),
        ("update", "true", true),
    ] {
        let mut plan = Plan::default();
        let outputs = [(DELETION_PROTECTION.to_owned(), protection.to_owned())];
        plan.observed
            .insert("auth.pool".into(), Live::new(json!({}), outputs.into()));
        plan.changes.push(change(action, None));
        assert_eq!(protection::check_deletes(&plan).is_ok(), passes);
    }
}

#[test]
fn another_projects_stack_needs_a_take_over() {
    assert!(hint(ownership::check("app", Some("`project_id: a`"), false)).contains("--take-over"));
    assert!(ownership::check("app", Some("`project_id: a`"), true).is_ok());
    assert!(ownership::check("app", None, false).is_ok());
}

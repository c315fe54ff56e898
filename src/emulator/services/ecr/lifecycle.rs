//! Lifecycle policies. They are checked and kept; ECR applies one within a day, and we never do.

use itertools::Itertools;
use serde_json::{Value, json};

use super::invalid;
use super::repositories::Repository;
use crate::emulator::{Call, Error, Fields, Result};

fn check(policy: &Value) -> Result<(), &'static str> {
    let rules = policy.list("rules");
    let priority = |rule: &Value| {
        rule["rulePriority"]
            .as_u64()
            .filter(|&priority| priority > 0)
    };
    if rules.is_empty()
        || !rules.iter().all(|rule| priority(rule).is_some())
        || !rules.iter().map(priority).all_unique()
    {
        return Err("there must be rules, each with a rulePriority of its own");
    }
    for rule in rules {
        let selection = &rule["selection"];
        let tag_filters = ["tagPrefixList", "tagPatternList"]
            .iter()
            .filter(|list| selection.has(list))
            .count();
        match (selection.text("tagStatus"), tag_filters) {
            ("any", 0) if priority(rule) != rules.iter().filter_map(priority).max() => {
                return Err("a rule with tagStatus any must have the highest rulePriority");
            }
            ("tagged", 1) | ("untagged" | "any", 0) => {}
            _ => {
                return Err(
                    "tagStatus must be untagged, any, or tagged with one of tagPrefixList and tagPatternList",
                );
            }
        }
        match (selection.text("countType"), selection.text("countUnit")) {
            _ if selection["countNumber"]
                .as_u64()
                .is_none_or(|count| count == 0) =>
            {
                return Err("countNumber must be a positive integer");
            }
            ("imageCountMoreThan", "")
            | ("sinceImagePushed" | "sinceImagePulled" | "sinceImageTransitioned", "days") => {}
            _ => return Err("countType and countUnit do not go together"),
        }
        if !matches!(rule["action"].text("type"), "expire" | "transition") {
            return Err("action.type must be expire or transition");
        }
    }
    Ok(())
}

fn reply(policy: Option<String>) -> Result<Value> {
    let missing = || {
        Error::new(
            "LifecyclePolicyNotFoundException",
            "Lifecycle policy does not exist for the repository",
        )
    };
    Ok(json!({"lifecyclePolicyText": policy.ok_or_else(missing)?, "lastEvaluatedAt": 0}))
}

pub fn put(call: &Call) -> Result<Value> {
    let policy: Value = serde_json::from_str(call.text("lifecyclePolicyText")).unwrap_or_default();
    check(&policy)
        .map_err(|problem| invalid(format!("Lifecycle policy validation failure: {problem}")))?;
    Repository::change(call, |repository| {
        // ECR hands the policy back in a layout of its own.
        repository.lifecycle_policy = Some(policy.to_string());
        reply(repository.lifecycle_policy.clone())
    })
}

pub fn get(call: &Call) -> Result<Value> {
    reply(Repository::of(call)?.lifecycle_policy)
}

pub fn delete(call: &Call) -> Result<Value> {
    Repository::change(call, |repository| reply(repository.lifecycle_policy.take()))
}

//! A file in `checks/`: conversations, and what is expected of the agent in each.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::conform::conform;
use crate::document;
use crate::document::problem::{Position, Problem, Problems};

/// The tools that a page offers to the agent, by name.
pub type Offer = BTreeMap<String, Option<PageTool>>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CheckFile {
    #[schemars(extend("enum" = [1]))]
    pub version: Option<u32>,
    /// Default: the starter page's tools.
    pub offer: Option<Offer>,
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "Vec<Case>")]
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PageTool {
    pub description: Option<String>,
    pub parameters: Option<Value>,
    /// What the page answers at once. Without it, the call waits for a turn with `answer`.
    pub result: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Case {
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "String")]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    #[schemars(with = "Vec<Turn>")]
    pub turns: Vec<Turn>,
}

/// Has exactly one of `say`, `answer` and `approve`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Turn {
    pub say: Option<String>,
    pub answer: Option<String>,
    pub approve: Option<bool>,
    /// Further tools, from this turn on.
    pub offer: Option<Offer>,
    pub expect: Expectation,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Expectation {
    pub text: Option<String>,
    pub tools: Option<Vec<String>>,
    pub not_tools: Option<Vec<String>>,
    pub arguments: Option<BTreeMap<String, Value>>,
    pub results: Option<BTreeMap<String, String>>,
    pub waits_for: Option<String>,
    pub state: Option<Value>,
}

/// A key with nothing after it is as good as none.
fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub fn pattern(text: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(text).case_insensitive(true).build()
}

impl CheckFile {
    pub fn read(file: &Path) -> Result<Self> {
        let text = document::read(file)?;
        let checks = Self::parse(file, &text)?;
        anyhow::ensure!(
            !checks.cases.is_empty(),
            "{} has no `cases`",
            file.display()
        );
        Ok(checks)
    }

    pub fn parse(file: &Path, text: &str) -> Result<Self> {
        let refusal = |problems| Problems::new(file, text, problems);
        let (tree, mut problems) = document::parse(text).map_err(|it| refusal(vec![it]))?;
        let conformed = conform(&tree, &schemars::schema_for!(Self).to_value());
        problems.extend(conformed.problems);
        if !problems.is_empty() {
            return Err(refusal(problems).into());
        }
        let checks: Self = or_default(conformed.value)?;
        checks.find_mistakes(|key, message, hint| {
            let at = conformed.positions.get(&key).copied();
            problems.push(Problem::new(
                at.unwrap_or(Position::START),
                &key,
                message,
                hint,
            ));
        });
        if !problems.is_empty() {
            return Err(refusal(problems).into());
        }
        Ok(checks)
    }

    fn find_mistakes(&self, mut report: impl FnMut(String, &str, &str)) {
        let mut names = HashSet::new();
        for (index, case) in self.cases.iter().enumerate() {
            let key = format!("cases.{index}");
            if case.name.is_empty() || !names.insert(&case.name) {
                report(
                    key.clone(),
                    "needs a name of its own",
                    "add or change its `name`",
                );
            }
            if case.turns.is_empty() {
                report(
                    key.clone(),
                    "has no turns",
                    "add `turns`, such as `- say: hello`",
                );
            }
            for (index, turn) in case.turns.iter().enumerate() {
                let key = format!("{key}.turns.{index}");
                let actions = [
                    turn.say.is_some(),
                    turn.answer.is_some(),
                    turn.approve.is_some(),
                ];
                if actions.into_iter().filter(|given| *given).count() != 1 {
                    let hint = "give it one of `say`, `answer` and `approve`";
                    report(key.clone(), "a turn does exactly one thing", hint);
                }
                let text = turn.expect.text.iter().map(|text| ("text".into(), text));
                let results = turn.expect.results.iter().flatten();
                let results = results.map(|(tool, text)| (format!("results.{tool}"), text));
                for (name, text) in text.chain(results) {
                    if pattern(text).is_err() {
                        let hint = r"put `\` before a bracket or sign that stands for itself";
                        report(
                            format!("{key}.expect.{name}"),
                            "not a regular expression",
                            hint,
                        );
                    }
                }
            }
        }
    }
}

//! Values that are never stored or shown, such as a user's variables.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Rules;

/// Stands where a private value would.
pub const CONCEALED: &str = "(sensitive)";

/// Which of a resource's values are private.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Private {
    /// A field that is a map keeps its names.
    fields: BTreeSet<String>,
    /// The entries of those maps that are corelift's own, and so no secret.
    disclosed: BTreeSet<String>,
}

impl Private {
    pub(super) fn of(rules: &Rules) -> Self {
        Self {
            fields: rules.private.iter().map(|it| it.to_string()).collect(),
            disclosed: BTreeSet::new(),
        }
    }

    /// What a recorded spec was concealed by.
    pub(super) fn as_recorded(rules: &Rules, recorded: &Value) -> Self {
        let mut private = Self::of(rules);
        private.disclose(recorded, |_, value| value != CONCEALED);
        private
    }

    /// What a state of format 1 must lose. It held each variable whose name did not look secret.
    pub(super) fn of_format_1() -> Self {
        Self {
            fields: ["environment".to_owned()].into(),
            disclosed: BTreeSet::new(),
        }
    }

    pub(super) fn disclose(&mut self, spec: &Value, is_own: impl Fn(&str, &Value) -> bool) {
        let maps = self.fields.iter().filter_map(|it| spec[it].as_object());
        let own = maps.flatten().filter(|(name, value)| is_own(name, value));
        self.disclosed.extend(own.map(|(name, _)| name.clone()));
    }

    /// A spec as it may be stored or shown.
    pub fn conceal(&self, spec: &Value) -> Value {
        self.conceal_unless(spec, |_, _, _| true)
    }

    /// A live spec as it may be shown. Anybody may have put anything there, under any name, so a
    /// value is shown only if it is the one that corelift applied.
    pub(super) fn conceal_live(&self, live: &Value, applied: Option<&Value>) -> Value {
        self.conceal_unless(live, |field, name, value| {
            applied.is_some_and(|applied| applied[field][name] == *value)
        })
    }

    fn conceal_unless(&self, spec: &Value, is_known: impl Fn(&str, &str, &Value) -> bool) -> Value {
        let mut spec = spec.clone();
        for field in &self.fields {
            match spec.get_mut(field) {
                None | Some(Value::Null) => {}
                Some(Value::Object(entries)) => {
                    for (name, value) in entries {
                        if !(self.disclosed.contains(name) && is_known(field, name, value)) {
                            *value = CONCEALED.into();
                        }
                    }
                }
                Some(value) => *value = CONCEALED.into(),
            }
        }
        spec
    }
}

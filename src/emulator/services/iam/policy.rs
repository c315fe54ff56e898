//! Evaluates policy documents that [`super::grammar`] has accepted.

use serde_json::Value;
use wildmatch::WildMatch;

use crate::emulator::{Fields, Permission};

/// In rising order of strength.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    ImplicitDeny,
    Allow,
    ExplicitDeny,
}

/// Who asks, for a policy that names principals: its kind (`AWS`, `Service`) and its names.
pub type Principal<'a> = (&'a str, &'a [&'a str]);

/// Wherever a policy takes a list, it takes one item too.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub fn evaluate(policy: &Value, request: &Permission, principal: Option<Principal>) -> Decision {
    let statements = one_or_many(&policy["Statement"]).iter();
    let effects = statements
        .filter(|statement| applies(statement, request, principal))
        .map(|statement| match statement.text("Effect") {
            "Allow" => Decision::Allow,
            _ => Decision::ExplicitDeny,
        });
    effects.max().unwrap_or(Decision::ImplicitDeny)
}

fn applies(statement: &Value, request: &Permission, principal: Option<Principal>) -> bool {
    // A statement has an element, its `Not` form or, as with a trust policy's Resource, neither.
    let element = |name: &str, fits: &dyn Fn(&Value) -> bool| {
        let negated = &statement[format!("Not{name}")];
        (!statement.has(name) || fits(&statement[name])) && (negated.is_null() || !fits(negated))
    };
    let mut conditions = statement["Condition"].as_object().into_iter().flatten();
    element("Action", &|actions| {
        texts(actions)
            .any(|action| WildMatch::new_case_insensitive(&action).matches(&request.action))
    }) && element("Resource", &|resources| {
        texts(resources)
            .any(|resource| WildMatch::new(&expand(&resource, request)).matches(&request.resource))
    }) && element("Principal", &|named| {
        principal.is_some_and(|principal| names(named, principal))
    }) && conditions.all(|(operator, keys)| {
        let mut keys = keys.as_object().into_iter().flatten();
        keys.all(|(key, wanted)| {
            Operator::parse(operator).is_some_and(|operator| operator.holds(key, wanted, request))
        })
    })
}

fn names(named: &Value, (kind, names): Principal) -> bool {
    named == "*"
        || named["AWS"] == "*"
        || texts(&named[kind]).any(|name| names.contains(&name.as_str()))
}

fn texts(value: &Value) -> impl Iterator<Item = String> {
    one_or_many(value).iter().map(|item| {
        item.as_str()
            .map_or_else(|| item.to_string(), str::to_owned)
    })
}

/// Fills in policy variables such as `${aws:PrincipalAccount}`.
fn expand(text: &str, request: &Permission) -> String {
    let variables = request.context.iter().filter(|_| text.contains("${"));
    variables.fold(text.to_owned(), |text, (key, value)| {
        text.replace(&format!("${{{key}}}"), value)
    })
}

type Comparison = fn(given: &str, wanted: &str) -> bool;

pub struct Operator {
    /// None for the operator `Null`.
    compare: Option<Comparison>,
    negated: bool,
    if_exists: bool,
    for_all: Option<bool>,
}

impl Operator {
    pub fn parse(name: &str) -> Option<Self> {
        let (for_all, name) = match name.split_once(':') {
            Some(("ForAllValues", name)) => (Some(true), name),
            Some(("ForAnyValue", name)) => (Some(false), name),
            _ => (None, name),
        };
        let base = name.strip_suffix("IfExists").unwrap_or(name);
        let compare: Option<Comparison> = match base {
            "StringEquals" | "StringNotEquals" => Some(|given, wanted| given == wanted),
            "StringEqualsIgnoreCase" | "StringNotEqualsIgnoreCase" | "Bool" => {
                Some(str::eq_ignore_ascii_case)
            }
            "StringLike" | "StringNotLike" | "ArnLike" | "ArnNotLike" | "ArnEquals"
            | "ArnNotEquals" => Some(|given, wanted| WildMatch::new(wanted).matches(given)),
            "Null" => None,
            _ => return None,
        };
        Some(Self {
            compare,
            negated: base.contains("Not"),
            if_exists: base != name,
            for_all,
        })
    }

    fn holds(&self, key: &str, wanted: &Value, request: &Permission) -> bool {
        let context = request
            .context
            .iter()
            .filter(|(name, _)| name.eq_ignore_ascii_case(key));
        let given: Vec<&str> = context.map(|(_, value)| value.as_str()).collect();
        let Some(compare) = self.compare else {
            return texts(wanted).any(|absent| (absent == "true") == given.is_empty());
        };
        let passes = |given: &&str| {
            texts(wanted).any(|wanted| compare(given, &expand(&wanted, request))) != self.negated
        };
        // A key that is absent passes `all` and fails `any`, just as IAM has it.
        if self.for_all.unwrap_or(self.negated) {
            given.iter().all(passes)
        } else {
            given.iter().any(passes) || (self.if_exists && given.is_empty())
        }
    }
}

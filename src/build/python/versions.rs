//! Which versions a requirement allows, as PEP 440 or Poetry writes it.
//!
//! Only plain releases are judged. Pre-releases, epochs and the like are left to the installer.
//! `pep440_rs` would not do instead: it lacks Poetry's `^`, `~` and `||`, which are most of this.

use std::cmp::Ordering;
use std::fmt;

#[derive(Clone)]
pub struct VersionRange(String);

impl VersionRange {
    /// `None` if it allows any version.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_matches(['(', ')', ' ']);
        (!text.is_empty() && text != "*").then(|| Self(text.to_owned()))
    }

    pub fn allows(&self, version: &str) -> bool {
        let Some(version) = numbers(version) else {
            return true;
        };
        let mut alternatives = self.0.split('|').filter(|part| !part.is_empty());
        alternatives.any(|all| {
            all.split(',')
                .all(|clause| holds(clause, &version) != Some(false))
        })
    }

    /// Whether it allows some release of `minor`, such as `3.13`. AWS chooses which.
    pub fn allows_python(&self, minor: &str) -> bool {
        (0..40).any(|patch| self.allows(&format!("{minor}.{patch}")))
    }

    /// The version, if it allows only one.
    pub fn exact(&self) -> Option<&str> {
        let version = self.0.strip_prefix("==")?.trim_start_matches(['=', ' ']);
        (!version.contains(['*', ',', '|'])).then_some(version)
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.split('.').map(|part| part.parse().ok()).collect()
}

fn holds(clause: &str, version: &[u64]) -> Option<bool> {
    let (operator, named) = clause.split_at(clause.find(|next: char| next.is_ascii_digit())?);
    let named = named.trim();
    let bound = numbers(named.trim_end_matches(".*"))?;
    let at = |numbers: &[u64], index: usize| numbers.get(index).copied().unwrap_or(0);
    let compare = |length: usize| {
        (0..length)
            .map(|index| at(version, index))
            .cmp((0..length).map(|index| at(&bound, index)))
    };
    let order = compare(version.len().max(bound.len()));
    let starts_alike = |length: usize| compare(length) == Ordering::Equal;
    let is_equal = order.is_eq() || (named.ends_with(".*") && starts_alike(bound.len()));
    Some(match operator.trim() {
        "" | "==" => is_equal,
        "!=" => !is_equal,
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "~=" => order.is_ge() && starts_alike(bound.len() - 1),
        "~" => order.is_ge() && starts_alike(bound.len().min(2)),
        "^" => {
            let leading = bound.iter().position(|&number| number != 0);
            order.is_ge() && starts_alike(leading.map_or(bound.len(), |index| index + 1))
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_has_its_bounds() {
        for (range, inside, outside) in [
            ("^1.2.3", "1.9", "2.0"),
            ("^0.2.3", "0.2.9", "0.3"),
            ("^0.0", "0.0.7", "0.1"),
            ("~1.15", "1.15.3", "1.16"),
            ("~1", "1.9", "2"),
            ("~=1.15", "1.16", "2.0"),
            ("1.2.*", "1.2.5", "1.3"),
            ("==1.0", "1.0.0", "1.0.1"),
            ("!=3.1.*", "3.10", "3.1.4"),
            ("(>=1, <2)", "1.5", "2"),
            ("^1 || ^3", "3.1", "2"),
            (">1,<=2", "3.0rc1", "1"),
        ] {
            let parsed = VersionRange::parse(range).unwrap();
            assert!(parsed.allows(inside) && !parsed.allows(outside), "{range}");
        }
        assert!(
            VersionRange::parse(">=3.13.2")
                .unwrap()
                .allows_python("3.13")
        );
        assert!(!VersionRange::parse("<3.13").unwrap().allows_python("3.13"));
    }
}

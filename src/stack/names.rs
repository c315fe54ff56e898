//! One stack's name, made legal and unique for each service.
//!
//! These names are how resources are found again: changing a rule would orphan deployed stacks.

use itertools::Itertools;
use sha2::{Digest, Sha256};

/// Cognito refuses a domain that holds one of these anywhere.
const RESERVED_WORDS: [&str; 3] = ["aws", "amazon", "cognito"];
/// Keeps clear of the prefixes that S3 reserves.
pub const BUCKET_PREFIX: &str = "cl-";
const READABLE_CHARACTERS: usize = 20;
const HASH_CHARACTERS: usize = 8;

#[derive(Clone, Debug)]
pub struct Names {
    /// As shown to people: `shop`, or `shop-prod`.
    pub display: String,
    /// The ownership tag's value: `shop`, or `shop.prod`, which no other base can spell.
    pub owner: String,
    /// Lower case and hyphens, ending in a hash, so that `my-app` and `My-App` differ and no
    /// stack's names start with another's.
    pub slug: String,
}

impl Names {
    pub fn new(base: &str, environment: Option<&str>) -> Self {
        let joined = |separator| {
            [Some(base), environment]
                .into_iter()
                .flatten()
                .join(separator)
        };
        let (display, owner) = (joined("-"), joined("."));
        let mut readable = display.to_lowercase();
        while let Some(word) = RESERVED_WORDS.iter().find(|word| readable.contains(*word)) {
            readable = readable.replace(word, "");
        }
        let mut readable = readable
            .split(['-', '_'])
            .filter(|word| !word.is_empty())
            .join("-");
        if !readable.starts_with(|first: char| first.is_ascii_lowercase()) {
            readable.insert(0, 's');
        }
        readable.truncate(READABLE_CHARACTERS);
        let slug = format!("{}-{}", readable.trim_end_matches('-'), hash(&owner));
        Self {
            display,
            owner,
            slug,
        }
    }

    /// The environment in an ownership tag's value.
    pub fn environment_of(owner: &str) -> Option<&str> {
        Some(owner.split_once('.')?.1)
    }

    /// For a policy: patterns for the names of every stack whose environment starts with `start`.
    pub fn matching(base: &str, start: &str) -> Self {
        let example = Self::new(base, Some(&format!("{start}0"))).slug;
        let readable = &example[..example.len() - HASH_CHARACTERS - 1];
        let display = format!("{base}-{start}*");
        Self {
            owner: display.clone(),
            display,
            slug: format!("{}*", readable.strip_suffix('0').unwrap_or(readable)),
        }
    }

    /// What an agent reads as `STACK_NAME`. Agents written for FAST refuse a dot in it, and SSM
    /// keeps paths that start with `aws` or `ssm`.
    pub fn stack_name(&self) -> String {
        let name = if self.owner == self.display {
            self.display.clone()
        } else {
            format!("{}-{}", self.display, hash(&self.owner))
        };
        let lower = name.to_lowercase();
        if lower.starts_with("aws") || lower.starts_with("ssm") {
            format!("_{name}")
        } else {
            name
        }
    }

    /// An SSM parameter or a secret, where agents written for FAST look for it.
    pub fn path(&self, name: &str) -> String {
        format!("/{}/{name}", self.stack_name())
    }

    pub fn of(&self, purpose: &str) -> String {
        fit(format!("{}-{purpose}", self.slug), 64)
    }

    /// The credential provider from which the agent gets its token for the gateway.
    pub fn gateway_provider(&self) -> String {
        self.of("runtime-gateway-auth")
    }

    /// Roles are shared by an account's regions.
    pub fn role(&self, region: &str, purpose: &str) -> String {
        self.of(&format!("{region}-{purpose}"))
    }

    /// Domains are shared by a region's accounts.
    pub fn domain(&self, account: &str) -> String {
        format!("{}-{account}", self.slug)
    }

    pub fn bucket_prefix(&self) -> String {
        format!("{BUCKET_PREFIX}{}", self.slug)
    }

    pub fn store_table(&self, store: &str) -> String {
        self.of(&format!("store-{}", store.to_lowercase().replace('_', "-")))
    }

    /// With the account and the region after it, a bucket's name has no room for the slug.
    pub fn store_bucket(&self, store: &str) -> String {
        let store = store.to_lowercase().replace('_', "-");
        fit(format!("cs-{}-{store}", hash(&self.owner)), 32)
    }

    /// Runtimes and memories take no hyphen.
    pub fn agentcore(&self, purpose: &str) -> String {
        fit(format!("{}-{purpose}", self.slug), 48).replace('-', "_")
    }
}

fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..HASH_CHARACTERS / 2])
}

/// Cuts an ASCII name to `limit`, keeping it distinct.
fn fit(name: String, limit: usize) -> String {
    if name.len() <= limit {
        name
    } else {
        format!("{}-{}", &name[..limit - HASH_CHARACTERS - 1], hash(&name))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use regex::Regex;

    use super::*;

    /// A name that the config accepts, rich in what one service or another refuses.
    fn awkward_name(rng: &mut Rng, longest: usize) -> String {
        const STARTS: [&str; 7] = ["aws", "AWS", "ssm", "xn--", "amazon", "cognito", "7"];
        const PARTS: [&str; 7] = ["aws", "a", "w", "s", "-", "_", "cognito"];
        let mut name = String::new();
        for index in 0..rng.usize(1..30) {
            let pieces = if index == 0 { STARTS } else { PARTS };
            if rng.bool() {
                name.push_str(rng.choice(pieces).unwrap())
            } else {
                name.push(rng.alphanumeric())
            }
        }
        name.truncate(longest);
        name
    }

    /// Each service's name beside that service's rule.
    fn per_service(names: &Names) -> Vec<(String, &'static str)> {
        let long = "x".repeat(48);
        vec![
            (names.agentcore(&long), "[a-zA-Z][a-zA-Z0-9_]{0,47}"),
            (names.agentcore("memory"), "[a-zA-Z][a-zA-Z0-9_]{0,47}"),
            (names.slug.clone(), "([0-9a-z]-?){1,47}[0-9a-z]"),
            (names.of(&format!("tool-{long}")), "[a-zA-Z0-9_-]{1,64}"),
            (names.of("agent"), "[a-z][a-z0-9]*([._-][a-z0-9]+)*"),
            (
                names.role("ap-southeast-2", &long).to_lowercase(),
                "[a-z0-9_+=,.@-]{1,64}",
            ),
            (
                names.domain("123456789012"),
                "[a-z0-9][a-z0-9-]{0,61}[a-z0-9]",
            ),
            (names.bucket_prefix(), "[a-z0-9][a-z0-9-]{1,30}[a-z0-9]"),
            (names.path("gateway_url"), "(/[a-zA-Z0-9_.-]+){2}"),
            (names.stack_name(), "[a-zA-Z0-9_-]+"),
        ]
    }

    fn assert_legal(names: &Names) {
        static RULES: std::sync::OnceLock<Vec<Regex>> = std::sync::OnceLock::new();
        let all = per_service(names);
        let compile = |(_, rule): &(String, &str)| Regex::new(&format!("^{rule}$")).unwrap();
        let rules = RULES.get_or_init(|| all.iter().map(compile).collect());
        for ((name, _), rule) in all.iter().zip(rules) {
            assert!(rule.is_match(name), "{name} breaks {rule}");
        }
        let (domain, path) = (names.domain("1"), names.path("x").to_lowercase());
        assert!(
            RESERVED_WORDS.iter().all(|word| !domain.contains(word)),
            "{domain}"
        );
        assert!(
            !path.starts_with("/aws") && !path.starts_with("/ssm"),
            "{path}"
        );
    }

    #[test]
    fn names_are_legal_and_distinct_from_lookalikes() {
        let mut rng = Rng::with_seed(7);
        for _ in 0..500 {
            let (base, environment) = (awkward_name(&mut rng, 35), awkward_name(&mut rng, 30));
            let stacks = [
                Names::new(&base, None),
                Names::new(&base, Some(&environment)),
                Names::new(&format!("{base}-{environment}"), None),
                Names::new(&format!("{base}-2"), None),
                Names::new(&base.to_uppercase(), None),
                Names::new(&base.replace('-', "_"), None),
            ];
            stacks.iter().for_each(assert_legal);
            for (index, one) in stacks.iter().enumerate() {
                for other in stacks[..index]
                    .iter()
                    .filter(|other| other.owner != one.owner)
                {
                    for (ours, theirs) in per_service(one).iter().zip(per_service(other)) {
                        assert_ne!(ours.0, theirs.0);
                    }
                }
            }
        }
    }

    #[test]
    fn released_names_stay_the_same() {
        assert_eq!(Names::new("FAST-stack", None).slug, "fast-stack-228517e8");
        assert_eq!(
            Names::new("my-aws-app", Some("prod")).slug,
            "my-app-prod-5d00a214"
        );
    }
}

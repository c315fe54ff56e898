//! The checks of stores, of secrets, and of the values that apply only on this machine.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{Rules, only};
use crate::config::conform::join;
use crate::config::{Config, Store, StoreType, Variable};

const MAX_STORES: usize = 50;
const MAX_STORE_NAME: usize = 32;

impl Rules<'_> {
    pub(super) fn own_data(&mut self, config: &Config) {
        self.stores(&config.stores);
        for agent in config.agents() {
            let settings = agent.settings;
            self.links(
                &agent.section(),
                &settings.stores,
                &settings.environment,
                config,
            );
        }
        for (name, target) in config.gateway.targets.iter().flatten() {
            let key = join("gateway.targets", name);
            self.links(&key, &target.stores, &target.environment, config);
        }
        self.links("local", &[], &config.local.environment, config);
        for (name, value) in &config.local.environment {
            self.agent_variable(&join("local.environment", name), name, value, "backend");
        }
        for (name, variable) in &config.local.secrets {
            let starts_with_digit = variable.starts_with(|first: char| first.is_ascii_digit());
            self.refuse(
                variable.is_empty() || starts_with_digit || !only(variable, "_"),
                &join("local.secrets", name),
                "not a variable's name",
                "name the environment variable that holds the value, such as SHOP_API_KEY, with no `$`",
            );
        }
    }

    fn stores(&mut self, stores: &BTreeMap<String, Store>) {
        let hint = format!("keep at most {MAX_STORES}");
        self.refuse(
            stores.len() > MAX_STORES,
            "stores",
            "too many stores",
            &hint,
        );
        let mut variables = HashSet::new();
        for (name, store) in stores {
            let key = join("stores", name);
            let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
            self.refuse(
                !(starts_well && only(name, "-_") && name.len() <= MAX_STORE_NAME),
                &key,
                "not a store's name",
                &format!("use up to {MAX_STORE_NAME} letters, digits, hyphens and underscores, starting with a letter"),
            );
            let variable = Store::variable(name);
            let message = format!("would arrive as {variable}, as another store does");
            self.refuse(!variables.insert(variable), &key, &message, "rename it");
            self.store(&key, store);
        }
    }

    fn store(&mut self, path: &str, store: &Store) {
        let key = |name| join(path, name);
        let (partition_key, sort_key) = (&store.partition_key, &store.sort_key);
        match store.r#type {
            None => self.refuse(true, &key("type"), "is missing", "use `table` or `bucket`"),
            Some(StoreType::Table) => {
                let hint = "name the attribute that identifies an item, such as `id`";
                self.refuse(
                    partition_key.is_none(),
                    &key("partition_key"),
                    "is missing",
                    hint,
                );
                self.refuse(
                    sort_key.is_some() && sort_key == partition_key,
                    &key("sort_key"),
                    "is the partition key too",
                    "name another attribute, or remove it",
                );
            }
            Some(StoreType::Bucket) => {
                for (name, value) in [("partition_key", partition_key), ("sort_key", sort_key)] {
                    let message = "only goes with `type: table`";
                    self.refuse(value.is_some(), &key(name), message, "remove it");
                }
            }
        }
    }

    /// A workload's `stores`, and the secrets in its `environment`.
    fn links(
        &mut self,
        path: &str,
        stores: &[String],
        environment: &BTreeMap<String, Variable>,
        config: &Config,
    ) {
        let hint = match config.stores.keys().take(MAX_STORES).join(", ") {
            none if none.is_empty() => "declare it under `stores`".to_owned(),
            known => format!("declare it under `stores`, or use one of {known}"),
        };
        for (index, name) in stores.iter().enumerate() {
            let key = join(&join(path, "stores"), &index.to_string());
            let is_unknown = !config.stores.contains_key(name);
            self.refuse(is_unknown, &key, "there is no such store", &hint);
        }
        let variables: HashSet<String> = stores.iter().map(|it| Store::variable(it)).collect();
        for (name, value) in environment {
            let key = join(&join(path, "environment"), name);
            self.refuse(
                variables.contains(name)
                    || name.starts_with("CORELIFT_SECRETS")
                    || name == "CORELIFT_ESCAPED",
                &key,
                "corelift sets this variable",
                "remove it",
            );
            self.refuse(
                matches!(value, Variable::Reference(it) if it.secret.is_some() == it.parameter.is_some()),
                &key,
                "must name one secret or one parameter",
                "write `{secret: ID}` or `{parameter: NAME}`, or put JSON in quotes",
            );
        }
    }
}

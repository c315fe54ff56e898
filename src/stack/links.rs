//! The user's own stores and secrets, and what a workload gets when it names one.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::iam::allow;
use super::{Part, Stack, WorkloadId, WorkloadSettings, is_own_setting, workloads};
use crate::aws::{SecretId, SecretLink, StoreBucket, StoreTable, TableProtection};
use crate::config::{Config, Reference, Store, StoreType, Variable};
use crate::hint::problem;

const TABLE_ACTIONS: [&str; 10] = [
    "dynamodb:GetItem",
    "dynamodb:PutItem",
    "dynamodb:UpdateItem",
    "dynamodb:DeleteItem",
    "dynamodb:Query",
    "dynamodb:Scan",
    "dynamodb:BatchGetItem",
    "dynamodb:BatchWriteItem",
    "dynamodb:ConditionCheckItem",
    "dynamodb:DescribeTable",
];
/// Without `ListBucket`, S3 answers 403 for a key that is not there.
const BUCKET_ACTIONS: [&str; 5] = [
    "s3:ListBucket",
    "s3:GetObject",
    "s3:PutObject",
    "s3:DeleteObject",
    "s3:AbortMultipartUpload",
];

/// What a workload's stores and secrets add to it.
#[derive(Default)]
pub(super) struct Links {
    /// With the plain text in its `environment`.
    pub variables: BTreeMap<String, String>,
    pub statements: Vec<Value>,
}

/// A variable of a workload whose value is a secret.
pub struct SecretUse {
    pub workload: WorkloadId,
    pub variable: String,
    pub id: SecretId,
}

pub fn secret_uses(config: &Config) -> Vec<SecretUse> {
    let mut uses = Vec::new();
    for workload in workloads(config) {
        let environment = match &workload.settings {
            WorkloadSettings::Agent(backend) => &backend.environment,
            WorkloadSettings::Tool(target) => &target.environment,
            WorkloadSettings::Bridge | WorkloadSettings::Site => continue,
        };
        uses.extend(secrets_in(environment).map(|(variable, id)| SecretUse {
            workload: workload.id.clone(),
            variable: variable.clone(),
            id,
        }));
    }
    uses
}

fn secrets_in(
    environment: &BTreeMap<String, Variable>,
) -> impl Iterator<Item = (&String, SecretId)> {
    environment.iter().filter_map(|(name, value)| match value {
        Variable::Reference(reference) => Some((name, secret_id(reference))),
        Variable::Text(_) => None,
    })
}

/// The config has checked that it names one secret or one parameter.
pub fn secret_id(reference: &Reference) -> SecretId {
    match reference.secret.clone() {
        Some(id) => SecretId::Secret(id),
        None => SecretId::Parameter(reference.parameter.clone().unwrap_or_default()),
    }
}

/// The stack's output that holds a store's name on AWS.
fn store_output(name: &str) -> String {
    Store::variable(name).to_lowercase()
}

impl Stack<'_> {
    pub(super) fn stores(&mut self) -> Result<()> {
        if self.inputs.mode.borrowed().is_some() {
            return Ok(());
        }
        for (name, store) in &self.config.stores {
            let address = Part::Stores.resource(name);
            let handle = if store.r#type == Some(StoreType::Table) {
                let table = StoreTable {
                    name: self.names.store_table(name),
                    partition_key: store.partition_key.clone().unwrap_or_default(),
                    sort_key: store.sort_key.clone(),
                    protection: TableProtection::new(self.config.is_protected()),
                    tags: self.tags(),
                };
                self.add(address.child("table"), table)?
            } else {
                let prefix = self.names.store_bucket(name);
                let bucket = StoreBucket::new(&prefix, self.place, self.tags());
                self.add(address.child("bucket"), bucket)?
            };
            self.output(&store_output(name), handle.get("name"));
            self.stores.insert(name.clone(), handle);
        }
        Ok(())
    }

    pub(super) fn links(
        &mut self,
        workload: &WorkloadId,
        stores: &[String],
        environment: &BTreeMap<String, Variable>,
    ) -> Result<Links> {
        let mut links = Links::default();
        for (name, value) in environment {
            links
                .variables
                .extend(value.text().map(|text| (name.clone(), text.to_owned())));
        }
        self.link_stores(stores, &mut links)?;
        self.link_secrets(workload, secrets_in(environment).collect(), &mut links)?;
        Ok(links)
    }

    fn link_stores(&self, stores: &[String], links: &mut Links) -> Result<()> {
        let (mut tables, mut buckets) = (Vec::new(), Vec::new());
        for name in stores.iter().unique() {
            let Some(store) = self.stores.get(name) else {
                links
                    .variables
                    .insert(Store::variable(name), self.deployed_store(name)?);
                continue;
            };
            links
                .variables
                .insert(Store::variable(name), store.when_ready("name"));
            let arn = store.get("arn");
            if self.config.stores[name].r#type == Some(StoreType::Table) {
                tables.extend([format!("{arn}/index/*"), arn]);
            } else {
                buckets.extend([format!("{arn}/*"), arn]);
            }
        }
        links.statements.push(allow(&TABLE_ACTIONS, tables));
        links.statements.push(allow(&BUCKET_ACTIONS, buckets));
        Ok(())
    }

    /// Under `dev --remote`, the agent uses the deployed stack's stores.
    fn deployed_store(&self, name: &str) -> Result<String> {
        let deployed = self.inputs.mode.borrowed();
        let found = deployed.and_then(|it| it.outputs.get(&store_output(name)));
        found.cloned().ok_or_else(|| {
            problem(
                format!("the deployed stack has no store `{name}`"),
                "deploy it first, then start `dev --remote` again",
            )
        })
    }

    fn link_secrets(
        &mut self,
        workload: &WorkloadId,
        secrets: BTreeMap<&String, SecretId>,
        links: &mut Links,
    ) -> Result<()> {
        if secrets.is_empty() {
            return Ok(());
        }
        let arns = |are_secrets: bool| {
            let ids = secrets
                .values()
                .filter(move |id| matches!(id, SecretId::Secret(_)) == are_secrets);
            ids.flat_map(|id| id.arns(self.place))
                .unique()
                .collect_vec()
        };
        links.statements.extend([
            allow(&["secretsmanager:GetSecretValue"], arns(true)),
            allow(&["ssm:GetParameter"], arns(false)),
        ]);
        links
            .variables
            .insert("CORELIFT_SECRETS".into(), serde_json::to_string(&secrets)?);
        // On this machine no snapshot holds on to an old value.
        if self.inputs.mode.is_local() {
            return Ok(());
        }
        let mut versions = String::new();
        for (variable, to) in secrets {
            if is_own_setting(self.names, &to) {
                continue;
            }
            let address = workload.address().child("secret").child(variable);
            versions += &self.add(address, SecretLink { to })?.get("version");
        }
        links
            .variables
            .insert("CORELIFT_SECRETS_VERSION".into(), versions);
        Ok(())
    }
}

//! A [`Kind`] with its spec as JSON, so that one planner and one scheduler serve every kind.

use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use serde_json::Value;

use super::{Kind, Live, Mentions, Outputs, Pending, Rules};
use crate::hint::problem;

#[async_trait(?Send)]
pub trait Operations<C>: Send + Sync {
    fn normalize(&self, spec: &Value) -> Result<Value>;
    fn artifact(&self, spec: &Value) -> Result<Option<String>>;
    fn widened(&self, spec: &Value, live: &Value) -> Result<Option<Value>>;
    async fn read(&self, cx: &C, spec: &Value, known: &Outputs) -> Result<Option<Live<Value>>>;
    async fn create(&self, cx: &C, spec: &Value) -> Result<Outputs>;
    async fn update(&self, cx: &C, spec: &Value, live: &Live<Value>) -> Result<Outputs>;
    async fn wait_ready(&self, cx: &C, spec: &Value, outputs: &Outputs) -> Result<()>;
    async fn delete(&self, cx: &C, spec: &Value, outputs: &Outputs) -> Result<()>;
    async fn retire(&self, cx: &C, spec: &Value, outputs: &Outputs) -> Result<Option<Pending>>;
    async fn prune(&self, cx: &C, spec: &Value, in_use: &Mentions) -> Result<()>;
}

pub struct KindOps<C> {
    pub rules: Rules,
    pub(super) run: Arc<dyn Operations<C>>,
}

impl<C> KindOps<C> {
    pub fn of<K: Kind<Context = C>>() -> Self {
        Self {
            rules: K::RULES,
            run: Arc::new(Typed::<K>(PhantomData)),
        }
    }
}

/// Finds a kind by the name that a graph or a state gives it.
pub(super) fn find<'a, C>(kinds: &'a [KindOps<C>], name: &str) -> Result<&'a KindOps<C>> {
    let found = kinds.iter().find(|kind| kind.rules.name == name);
    found.ok_or_else(|| {
        problem(
            format!("the state holds a resource of the unknown kind `{name}`"),
            "a newer corelift deployed this stack: upgrade corelift",
        )
    })
}

impl super::Node {
    /// The hash of what its spec builds now.
    pub fn built_by<C>(&self, kinds: &[KindOps<C>]) -> Option<String> {
        artifact(kinds, self.kind, &self.spec)
    }
}

fn artifact<C>(kinds: &[KindOps<C>], kind: &str, spec: &Value) -> Option<String> {
    find(kinds, kind).ok()?.run.artifact(spec).ok()?
}

impl super::Record {
    /// The hash of the artifact that it holds.
    pub fn artifact<C>(&self, kinds: &[KindOps<C>]) -> Option<String> {
        artifact(kinds, &self.kind, &self.spec)
    }
}

struct Typed<K>(PhantomData<fn() -> K>);

fn typed<K: Kind>(spec: &Value) -> Result<K> {
    K::deserialize(spec).with_context(|| format!("not a valid `{}` record", K::RULES.name))
}

fn untyped<K: Kind>(mut spec: K) -> Result<Value> {
    spec.normalize();
    Ok(serde_json::to_value(spec)?)
}

#[async_trait(?Send)]
impl<K: Kind> Operations<K::Context> for Typed<K> {
    fn normalize(&self, spec: &Value) -> Result<Value> {
        untyped(typed::<K>(spec)?)
    }

    fn artifact(&self, spec: &Value) -> Result<Option<String>> {
        Ok(typed::<K>(spec)?.artifact().map(str::to_owned))
    }

    fn widened(&self, spec: &Value, live: &Value) -> Result<Option<Value>> {
        let widened = typed::<K>(spec)?.widened(&typed(live)?)?;
        widened.map(untyped).transpose()
    }

    async fn read(
        &self,
        cx: &K::Context,
        spec: &Value,
        known: &Outputs,
    ) -> Result<Option<Live<Value>>> {
        let Some(live) = typed::<K>(spec)?.read(cx, known).await? else {
            return Ok(None);
        };
        let mut erased = live.with_spec(Value::Null);
        erased.spec = untyped(live.spec)?;
        Ok(Some(erased))
    }

    async fn create(&self, cx: &K::Context, spec: &Value) -> Result<Outputs> {
        typed::<K>(spec)?.create(cx).await
    }

    async fn update(&self, cx: &K::Context, spec: &Value, live: &Live<Value>) -> Result<Outputs> {
        let live = live.with_spec(typed::<K>(&live.spec)?);
        typed::<K>(spec)?.update(cx, &live).await
    }

    async fn wait_ready(&self, cx: &K::Context, spec: &Value, outputs: &Outputs) -> Result<()> {
        typed::<K>(spec)?.wait_ready(cx, outputs).await
    }

    async fn delete(&self, cx: &K::Context, spec: &Value, outputs: &Outputs) -> Result<()> {
        typed::<K>(spec)?.delete(cx, outputs).await
    }

    async fn retire(
        &self,
        cx: &K::Context,
        spec: &Value,
        outputs: &Outputs,
    ) -> Result<Option<Pending>> {
        typed::<K>(spec)?.retire(cx, outputs).await
    }

    async fn prune(&self, cx: &K::Context, spec: &Value, in_use: &Mentions) -> Result<()> {
        typed::<K>(spec)?.prune(cx, in_use).await
    }
}

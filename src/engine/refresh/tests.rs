use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::*;
use crate::engine::{Kind, KindOps, Record, Rules};

#[derive(Clone, Copy)]
enum Answer {
    Ours,
    Foreign,
    Missing,
    Fault,
}
use Answer::*;

/// By name, the answers still to be given. A read that was not expected panics.
type Script = Mutex<BTreeMap<&'static str, Vec<Answer>>>;

#[derive(Clone, Serialize, Deserialize)]
struct Thing {
    name: String,
    parent: String,
}

#[async_trait(?Send)]
impl Kind for Thing {
    type Context = Script;

    const RULES: Rules = Rules {
        found_by: &["name", "parent"],
        ..Rules::named("thing")
    };

    async fn read(&self, script: &Script, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let live = Live::new(
            self.clone(),
            [("id".into(), format!("{}-1", self.name))].into(),
        );
        let answer = script.lock().get_mut(self.name.as_str()).unwrap().remove(0);
        match answer {
            Ours => Ok(Some(live)),
            Foreign => Ok(Some(Live {
                foreign: true,
                ..live
            })),
            Missing => Ok(None),
            Fault => anyhow::bail!("denied"),
        }
    }

    async fn create(&self, _: &Script) -> Result<Outputs> {
        unreachable!("a refresh writes nothing")
    }

    async fn update(&self, _: &Script, _: &Live<Self>) -> Result<Outputs> {
        unreachable!("a refresh writes nothing")
    }

    async fn delete(&self, _: &Script, _: &Outputs) -> Result<()> {
        unreachable!("a refresh writes nothing")
    }
}

/// Refreshes a pool with a client in it, of which `recorded` are in the state.
async fn refresh(recorded: &[&str], pool: &[Answer], client: &[Answer]) -> Result<Refreshed> {
    let thing = |name: &str, parent| Thing {
        name: name.into(),
        parent,
    };
    let mut graph = Graph::default();
    let parent = graph.add("pool", thing("pool", String::new()))?;
    graph.add("client", thing("client", parent.get("id")))?;
    let mut state = State::default();
    for &id in recorded {
        let (node, outputs) = (graph.get(id).unwrap(), [("id".into(), format!("{id}-1"))]);
        let record = Record::new(node, &node.spec, outputs.into(), true);
        state.resources.insert(id.into(), record);
    }
    let engine = Engine {
        kinds: vec![KindOps::of::<Thing>()],
        context: Script::new([("pool", pool.to_vec()), ("client", client.to_vec())].into()),
        read_lag: Duration::ZERO,
    };
    engine.refresh(&graph, &state).await
}

#[tokio::test]
async fn a_child_is_looked_for_only_in_a_parent_of_ours() {
    let found = refresh(&[], &[Ours], &[Ours]).await.unwrap().observed;
    assert_eq!(found["client"].spec["parent"], "pool-1");
    for parent in [Missing, Foreign] {
        let found = refresh(&[], &[parent], &[]).await.unwrap().observed;
        assert!(!found.contains_key("client"));
    }
}

#[tokio::test]
async fn a_recorded_resource_is_gone_only_after_a_second_look() {
    for (second, count) in [(Ours, 2), (Missing, 1)] {
        let refreshed = refresh(&["pool", "client"], &[Ours], &[Missing, second]).await;
        assert_eq!(refreshed.unwrap().observed.len(), count);
    }
}

#[tokio::test]
async fn one_unreadable_resource_is_taken_as_recorded() {
    let refreshed = refresh(&["pool", "client"], &[Fault], &[Ours])
        .await
        .unwrap();
    assert_eq!(Vec::from_iter(refreshed.unreadable.keys()), ["pool"]);
    assert_eq!(refreshed.observed["pool"].outputs["id"], "pool-1");
}

#[tokio::test]
async fn a_fault_is_an_error_if_nothing_can_be_read_or_nothing_is_recorded_of_the_resource() {
    assert!(
        refresh(&["pool", "client"], &[Fault], &[Fault])
            .await
            .is_err()
    );
    assert!(refresh(&["pool"], &[Ours], &[Fault]).await.is_err());
}

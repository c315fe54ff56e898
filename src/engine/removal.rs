//! What a deploy does with the records that the graph no longer has.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;

use super::erased::find;
use super::identity::{Mentions, identities};
use super::plan::Planner;

impl<C> Planner<'_, C> {
    /// `untouched` are the resources that this deploy leaves as they are.
    pub(super) fn remove_the_rest(
        &mut self,
        untouched: &BTreeSet<String>,
        now: Timestamp,
    ) -> Result<()> {
        let recorded = self.plan.state.resources.keys();
        let removed: BTreeSet<String> = recorded
            .filter(|id| self.graph.get(id).is_none() && !untouched.contains(*id))
            .cloned()
            .collect();
        if removed.is_empty() {
            return Ok(());
        }
        self.plan.spared = self.still_in_use(&removed, untouched)?;
        for id in removed {
            if self.plan.spared.contains_key(&id) {
                continue;
            }
            let record = &self.plan.state.resources[&id];
            match (&record.pending, &record.replaced_by) {
                (Some(pending), _) if pending.is_due(now) => {
                    self.plan.retried.insert(id);
                }
                (Some(_), _) => {}
                (None, Some(new)) => self.delete(&id, Some(format!("replaced by `{new}`")))?,
                (None, None) => self.delete(&id, Some("no longer in the config".into()))?,
            }
        }
        Ok(())
    }

    /// Those of `removed` that must stay, each with the reason.
    fn still_in_use(
        &self,
        removed: &BTreeSet<String>,
        untouched: &BTreeSet<String>,
    ) -> Result<BTreeMap<String, String>> {
        let records = &self.plan.state.resources;
        let desired = Mentions::of(self.graph.nodes().iter().map(|node| &node.spec));
        let staying = untouched.iter().filter_map(|id| records.get(id));
        let staying = Mentions::of(staying.map(|record| &record.spec));
        let mut spared = BTreeMap::new();
        for id in removed {
            let record = &records[id];
            let rules = &find(self.kinds, &record.kind)?.rules;
            let reason = if desired.include_resource(rules, &record.outputs) {
                "the config names it"
            } else if staying.include_resource(rules, &record.outputs) {
                "a part that is skipped names it"
            } else if self.graph.kept_artifacts.contains_key(id) {
                "a kept release uses it"
            } else {
                continue;
            };
            spared.insert(id.clone(), reason.to_owned());
        }
        // What lives inside a named resource may be what is meant, such as an image.
        let named: BTreeSet<String> = spared.keys().cloned().collect();
        for id in removed {
            if let Some(parent) = records[id].parents.intersection(&named).next()
                && !identities(&records[id].outputs).is_empty()
            {
                let reason = format!("it belongs to `{parent}`");
                spared.entry(id.clone()).or_insert(reason);
            }
        }
        let mut unvisited: Vec<String> = spared.keys().cloned().collect();
        let left_graph = |id: &&String| records.contains_key(*id) && self.graph.get(id).is_none();
        unvisited.extend(untouched.iter().filter(left_graph).cloned());
        while let Some(id) = unvisited.pop() {
            for needed in records[&id].needs.intersection(removed) {
                if !spared.contains_key(needed) {
                    spared.insert(needed.clone(), format!("`{id}` needs it"));
                    unvisited.push(needed.clone());
                }
            }
        }
        Ok(spared)
    }
}

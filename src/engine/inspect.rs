//! What has become of the resources in a state. Needs no config and no sources.

use anyhow::Result;

use super::erased::find;
use super::private::Private;
use super::{Engine, FieldChange, Graph, Health, Outputs, Refreshed, State, diff};

pub struct Inspection {
    pub id: String,
    pub kind: String,
    /// `None` if it is gone.
    pub health: Option<Health>,
    /// Why it could not be read. The rest is then as it was recorded.
    pub unreadable: Option<anyhow::Error>,
    /// `before` is the live value, and `after` the one that was deployed.
    pub drift: Vec<FieldChange>,
    pub outputs: Outputs,
    /// The hash of the artifact that was deployed.
    pub artifact: Option<String>,
}

impl<C: Send + Sync> Engine<C> {
    pub async fn inspect(&self, state: &State) -> Result<Vec<Inspection>> {
        let Refreshed {
            mut observed,
            mut unreadable,
        } = self.refresh(&Graph::default(), state).await?;
        let mut inspections = Vec::new();
        for (id, record) in &state.resources {
            let kind = find(&self.kinds, &record.kind)?;
            let live = observed.remove(id);
            let drift = live.as_ref().map(|live| {
                let private = Private::as_recorded(&kind.rules, &record.spec);
                diff::compare(
                    &kind.rules,
                    &private,
                    &private.conceal(&live.spec),
                    &record.spec,
                    Some(&record.spec),
                )
            });
            let (health, outputs) = live.map(|live| (live.health, live.outputs)).unzip();
            inspections.push(Inspection {
                id: id.clone(),
                kind: record.kind.clone(),
                health,
                unreadable: unreadable.remove(id),
                drift: drift.unwrap_or_default(),
                outputs: outputs.unwrap_or_default(),
                artifact: kind.run.artifact(&record.spec)?,
            });
        }
        Ok(inspections)
    }
}

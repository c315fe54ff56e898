//! Whose a workload's variables are.

use super::{Stack, WorkloadId, WorkloadSettings, workloads};

impl Stack<'_> {
    /// Every variable is private until it is known not to be the user's.
    pub(super) fn disclose_own_variables(&mut self) {
        let workloads = workloads(self.config);
        self.graph.disclose(|resource, name| {
            let owner = WorkloadId::owning(resource);
            let owner = workloads.iter().find(|it| Some(&it.id) == owner.as_ref());
            owner.is_some_and(|owner| match &owner.settings {
                WorkloadSettings::Agent(backend) => !backend.environment.contains_key(name),
                WorkloadSettings::Tool(target) => !target.environment.contains_key(name),
                WorkloadSettings::Bridge | WorkloadSettings::Site => true,
            })
        });
    }
}

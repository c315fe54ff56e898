//! What `protect` turns on for a table.

use aws_sdk_dynamodb::types::{PointInTimeRecoverySpecification, PointInTimeRecoveryStatus};

use crate::aws::kinds::prelude::*;

const BUSY: &[Symptom] = &[("ResourceInUse", ""), ("ContinuousBackupsUnavailable", "")];

/// Only what corelift turned on: the team's own settings are neither seen nor changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableProtection {
    pub against_deletion: bool,
    pub point_in_time_recovery: bool,
}

impl TableProtection {
    pub fn new(protected: bool) -> Self {
        Self {
            against_deletion: protected,
            point_in_time_recovery: protected,
        }
    }

    /// How much of it the table has.
    pub(super) async fn read(self, cx: &Aws, table: &str, refuses_deletion: bool) -> Result<Self> {
        Ok(Self {
            against_deletion: self.against_deletion && refuses_deletion,
            point_in_time_recovery: self.point_in_time_recovery && has_recovery(cx, table).await?,
        })
    }

    pub(super) async fn write(self, cx: &Aws, table: &str, was: Self) -> Result<()> {
        if self.point_in_time_recovery != was.point_in_time_recovery {
            let recovery = PointInTimeRecoverySpecification::builder()
                .point_in_time_recovery_enabled(self.point_in_time_recovery)
                .build()?;
            let request = cx.dynamodb().update_continuous_backups().table_name(table);
            send!(request.point_in_time_recovery_specification(recovery), BUSY).await?;
        }
        if self.against_deletion != was.against_deletion {
            // A second change within 15 seconds is answered as a throttle, and so waited out.
            let request = cx.dynamodb().update_table().table_name(table);
            let request = request.deletion_protection_enabled(self.against_deletion);
            send!(request, BUSY).await?;
        }
        Ok(())
    }
}

/// `ContinuousBackupsStatus` says ENABLED for every table.
async fn has_recovery(cx: &Aws, table: &str) -> Result<bool> {
    let reply = send!(
        cx.dynamodb()
            .describe_continuous_backups()
            .table_name(table)
    )
    .await?;
    let backups = reply.continuous_backups_description;
    let status = backups.and_then(|it| {
        it.point_in_time_recovery_description?
            .point_in_time_recovery_status
    });
    Ok(status == Some(PointInTimeRecoveryStatus::Enabled))
}

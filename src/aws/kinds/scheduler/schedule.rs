//! An EventBridge schedule that invokes a function at a fixed rate.

use std::time::SystemTime;

use aws_sdk_scheduler::operation::get_schedule::GetScheduleOutput;
use aws_sdk_scheduler::types::{FlexibleTimeWindow, FlexibleTimeWindowMode, Target};

use crate::aws::OWNER_TAG;
use crate::aws::kinds::prelude::*;

const ROLE_NOT_YET: &[Symptom] = &[("Validation", "assume the role")];

/// No outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub name: String,
    /// The ownership tag's value. A schedule takes no tags, so its description holds this.
    pub owner: String,
    /// Such as `rate(5 minutes)`.
    pub expression: String,
    pub function_arn: String,
    /// Trusts `scheduler.amazonaws.com` and may invoke the function.
    pub role_arn: String,
    /// The event, as JSON text.
    pub input: String,
}

#[async_trait(?Send)]
impl Kind for Schedule {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        ..Rules::named("schedule")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(now) = self.get(cx).await? else {
            return Ok(None);
        };
        let target = present(now.target(), "schedule target")?;
        let spec = Self {
            expression: text(now.schedule_expression()),
            function_arn: target.arn.clone(),
            role_arn: target.role_arn.clone(),
            input: text(target.input()),
            ..self.clone()
        };
        Ok(Some(Live {
            foreign: now.description != Some(self.description()),
            ..Live::new(spec, Outputs::new())
        }))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let target = Target::builder()
            .arn(&self.function_arn)
            .role_arn(&self.role_arn)
            .input(&self.input);
        let request = cx
            .scheduler()
            .create_schedule()
            .name(&self.name)
            .client_token(new_token())
            .description(self.description())
            .schedule_expression(&self.expression)
            .flexible_time_window(
                FlexibleTimeWindow::builder()
                    .mode(FlexibleTimeWindowMode::Off)
                    .build()?,
            )
            .target(target.build()?);
        create!(self, cx, request, ROLE_NOT_YET).await?;
        Ok(Outputs::new())
    }

    /// UpdateSchedule resets whatever it is not sent, and would switch a paused schedule back on.
    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        let now = present(self.get(cx).await?, "schedule")?;
        let mut target = present(now.target, "schedule target")?;
        target.arn.clone_from(&self.function_arn);
        target.role_arn.clone_from(&self.role_arn);
        target.input = Some(self.input.clone());
        let request = cx
            .scheduler()
            .update_schedule()
            .name(&self.name)
            .client_token(new_token())
            .schedule_expression(&self.expression)
            .target(target)
            .set_action_after_completion(now.action_after_completion)
            .set_description(now.description)
            .set_end_date(now.end_date)
            .set_flexible_time_window(now.flexible_time_window)
            .set_kms_key_arn(now.kms_key_arn)
            .set_schedule_expression_timezone(now.schedule_expression_timezone)
            // One that has passed is refused, and no longer matters.
            .set_start_date(
                now.start_date
                    .filter(|date| *date > SystemTime::now().into()),
            )
            .set_state(now.state);
        send!(request, ROLE_NOT_YET).await?;
        Ok(Outputs::new())
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        send!(cx.scheduler().delete_schedule().name(&self.name))
            .await
            .or_gone()
    }
}

impl Schedule {
    async fn get(&self, cx: &Aws) -> Result<Option<GetScheduleOutput>> {
        send!(cx.scheduler().get_schedule().name(&self.name))
            .await
            .found()
    }

    fn description(&self) -> String {
        format!("{OWNER_TAG}={}", self.owner)
    }
}

impl Described for Schedule {
    fn grants(&self, place: &Place) -> Vec<Grant> {
        vec![
            Grant::on(
                "scheduler",
                [place.arn("scheduler", &format!("schedule/default/{}", self.name))],
            )
            .read("GetSchedule")
            .write("CreateSchedule UpdateSchedule DeleteSchedule"),
            Grant::pass_role(&self.role_arn),
        ]
    }
}

//! The sums of the line that the bridge logs for each run.

use std::fmt;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::Value;

use super::logs::LogSource;
use crate::deploy::Deployed;

const EVENT: &str = "run_ended";

#[derive(Default, Serialize)]
pub struct RunTotals {
    pub runs: u64,
    pub failures: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl RunTotals {
    /// Lambda puts a time, a request id and a level before what was logged.
    fn add(&mut self, message: &str) {
        let json = message.find('{').map_or("", |start| &message[start..]);
        let line: Value = serde_json::from_str(json).unwrap_or_default();
        if line["event"] == EVENT {
            self.runs += 1;
            self.failures += u64::from(line["outcome"] == "failed");
            self.input_tokens += line["inputTokens"].as_u64().unwrap_or_default();
            self.output_tokens += line["outputTokens"].as_u64().unwrap_or_default();
        }
    }
}

impl fmt::Display for RunTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} runs, {} failed; {} tokens in, {} out",
            self.runs, self.failures, self.input_tokens, self.output_tokens
        )
    }
}

impl Deployed {
    pub async fn last_day_runs(&self) -> Result<RunTotals> {
        let since = Timestamp::now() - SignedDuration::from_hours(24);
        let filter = Some(EVENT.to_owned());
        let mut lines = self.logs(&[LogSource::Bridge], since.as_millisecond(), filter);
        let mut totals = RunTotals::default();
        while let Some(line) = lines.next().await? {
            totals.add(&line.message);
        }
        Ok(totals)
    }
}

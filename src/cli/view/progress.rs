//! Draws the engine's events: a spinner for each running step, or plain lines without a terminal.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::{Output, duration, printable};
use crate::engine::{Event, Listener, Step, Verb};

const TICK: Duration = Duration::from_millis(120);
/// CI systems end a job that stays silent for long, and people suspect a hang much sooner.
const SILENCE: Duration = Duration::from_secs(15);
const SLOW: Duration = Duration::from_secs(5);

pub struct Progress {
    board: Arc<Board>,
    _ticker: AbortOnDropHandle<()>,
}

struct Board {
    out: Output,
    /// A step that takes less leaves no line.
    worth_a_line: Duration,
    /// AWS's usual waits say nothing of a local stack.
    is_local: bool,
    /// By resource, and whether it is the build: that runs beside the resource's other steps.
    running: Mutex<BTreeMap<(String, bool), Activity>>,
}

/// A resource's write together with the wait that follows it.
struct Activity {
    verb: Verb,
    started: Instant,
    last_shown: Instant,
    usual_wait: Option<Duration>,
    status: Option<String>,
    bar: ProgressBar,
}

impl Progress {
    pub fn start(out: &Output, is_local: bool) -> Self {
        Self::with_threshold(out, Duration::ZERO, is_local)
    }

    /// For a reload, whose steps are mostly over at once.
    pub fn of_slow_steps(out: &Output) -> Self {
        Self::with_threshold(out, SLOW, true)
    }

    fn with_threshold(out: &Output, worth_a_line: Duration, is_local: bool) -> Self {
        let board = Arc::new(Board {
            out: out.clone(),
            worth_a_line,
            is_local,
            running: Mutex::default(),
        });
        let ticking = board.clone();
        let ticker = tokio::spawn(async move {
            loop {
                tokio::time::sleep(TICK).await;
                ticking.tick();
            }
        });
        Self {
            board,
            _ticker: AbortOnDropHandle::new(ticker),
        }
    }

    pub fn listener(&self) -> Listener {
        let board = self.board.clone();
        Arc::new(move |step, event| board.hear(step, event))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        for activity in std::mem::take(&mut *self.board.running.lock()).into_values() {
            activity.bar.finish_and_clear();
        }
    }
}

impl Board {
    fn hear(&self, step: &Step, event: Event) {
        let key = (step.id.clone(), step.verb == Verb::Build);
        let mut running = self.running.lock();
        let is_new = !running.contains_key(&key);
        let activity = running
            .entry(key.clone())
            .or_insert_with(|| self.begin(step.verb));
        let mark = match event {
            Event::Started { usual_wait } => {
                let usual_wait = usual_wait.filter(|_| !self.is_local);
                activity.usual_wait = usual_wait;
                let is_told = self.out.bars.is_hidden() && self.worth_a_line.is_zero();
                if is_told && (is_new || usual_wait.is_some()) {
                    self.out.note(format!("  {}", activity.describe(&step.id)));
                }
                return;
            }
            Event::Status(status) => return activity.status = Some(printable(&status)),
            Event::Finished if matches!(step.verb, Verb::Create | Verb::Update) => return,
            Event::Finished => style(done(activity.verb)).green(),
            Event::LeftPending => style("left for later").yellow(),
            Event::Failed => style("stopped").red(),
        };
        activity.bar.finish_and_clear();
        self.out.bars.remove(&activity.bar);
        let took = activity.started.elapsed();
        if took >= self.worth_a_line {
            let (mark, took) = (mark.for_stderr(), duration(took));
            self.out.note(format!("  {mark} {} ({took})", step.id));
        }
        running.remove(&key);
    }

    fn begin(&self, verb: Verb) -> Activity {
        let look = ProgressStyle::with_template("{spinner:.cyan} {elapsed:>4} {wide_msg}");
        let bar = ProgressBar::new_spinner()
            .with_style(look.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        Activity {
            verb,
            started: Instant::now(),
            last_shown: Instant::now(),
            usual_wait: None,
            status: None,
            bar: self.out.bars.add(bar),
        }
    }

    fn tick(&self) {
        for ((id, _), activity) in self.running.lock().iter_mut() {
            if !self.out.bars.is_hidden() {
                activity.bar.set_message(printable(&activity.describe(id)));
                activity.bar.tick();
            } else if activity.last_shown.elapsed() >= SILENCE {
                activity.last_shown = Instant::now();
                self.out.note(format!(
                    "  still {} ({})",
                    activity.describe(id),
                    duration(activity.started.elapsed())
                ));
            }
        }
    }
}

impl Activity {
    fn describe(&self, id: &str) -> String {
        let status = self.status.as_ref().map(|status| format!(": {status}"));
        let usual = self.usual_wait.map(|wait| {
            format!(
                ", which on AWS usually takes {}",
                humantime::format_duration(wait)
            )
        });
        let verb = if usual.is_some() {
            Verb::Wait
        } else {
            self.verb
        };
        format!(
            "{} {id}{}{}",
            doing(verb),
            usual.unwrap_or_default(),
            status.unwrap_or_default()
        )
    }
}

pub fn doing(verb: Verb) -> &'static str {
    match verb {
        Verb::Build => "building",
        Verb::Create => "creating",
        Verb::Update => "updating",
        Verb::Wait => "waiting for",
        Verb::Check => "checking",
        Verb::Record => "recording",
        Verb::Drain => "waiting for",
        Verb::Narrow => "narrowing",
        Verb::Delete => "deleting",
        Verb::Prune => "pruning",
    }
}

fn done(verb: Verb) -> &'static str {
    match verb {
        Verb::Build => "built",
        Verb::Create => "created",
        Verb::Update => "updated",
        Verb::Wait => "ready",
        Verb::Check => "checked",
        Verb::Record => "recorded",
        Verb::Drain => "done with",
        Verb::Narrow => "narrowed",
        Verb::Delete => "deleted",
        Verb::Prune => "pruned",
    }
}

//! `corelift invoke`

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::app::App;
use super::prompt;
use super::view::failure::Reported;
use super::view::printable;
use crate::agui::{Checker, Conversation, Event, Input, text_delta};
use crate::hint::problem;

#[derive(Debug, clap::Args)]
#[command(group(clap::ArgGroup::new("turn").required(true).args(["prompt", "approve", "deny", "answer"])))]
pub struct Args {
    /// What to say to the agent
    prompt: Option<String>,
    /// Approve what the agent asked to do in --thread
    #[arg(long, requires = "thread")]
    approve: bool,
    /// Deny it
    #[arg(long, requires = "thread")]
    deny: bool,
    /// Answer any other interrupt in --thread with this value
    #[arg(long, requires = "thread", value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    answer: Option<Value>,
    /// The conversation to start or continue [default: a new one]
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// Speak as this user, whose password is in CORELIFT_PASSWORD [default: the operator]
    #[arg(long, value_name = "EMAIL")]
    user: Option<String>,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let mut conversation = Conversation::default();
    let result = converse(app, args, &mut conversation).await;
    if let (Err(error), true) = (&result, app.out.is_json())
        && conversation.failure().is_none()
    {
        let message = crate::hint::explain(error).sentence();
        app.out
            .result(json!({"type": "RUN_ERROR", "message": message}))?;
    }
    result.map_err(Reported::already)
}

async fn converse(app: &App, args: Args, conversation: &mut Conversation) -> Result<()> {
    ensure!(
        args.prompt.as_ref().is_none_or(|it| !it.trim().is_empty()),
        "the prompt is empty: give the agent something to answer"
    );
    let login = prompt::login(args.user)?;
    let deployed = app.deployed().await?;
    let bridge = deployed.bridge(login.as_ref()).await?;
    let (history, thread) = match args.thread {
        Some(thread) => (bridge.history(&thread).await?, thread),
        None => (Conversation::default(), uuid::Uuid::new_v4().to_string()),
    };
    // Only what is new: the bridge adds the thread's messages and state.
    let input = match args.prompt {
        Some(prompt) => Input::new(&thread).say(&prompt),
        None => {
            let payload = args.answer.unwrap_or(json!({"approved": args.approve}));
            answering(&history, &thread, &payload)?
        }
    };
    let mut events = bridge.run(&input).await?;
    let mut checker = Checker::default();
    let mut mid_line = false;
    while let Some(event) = events.next().await? {
        checker.check(&event)?;
        conversation.apply(&event);
        if app.out.is_json() {
            app.out.result(&event)?
        } else {
            show(app, &event, &mut mid_line)?
        }
    }
    checker.finish()?;
    if let Some(reason) = conversation.failure() {
        let flags = deployed.session.project.flags();
        return Err(problem(
            format!("the agent failed: {reason}"),
            format!("`corelift logs agent{flags}` shows more"),
        ));
    }
    for tool in conversation.pending_calls() {
        app.out.note(format!(
            "The agent waits for `{}`, which only the web app can answer.",
            printable(&tool)
        ));
    }
    for interrupt in conversation.interrupts() {
        let question = interrupt["message"]
            .as_str()
            .or(interrupt["reason"].as_str());
        let call = conversation
            .held_call(interrupt)
            .map(|call| format!("\n  {call}"));
        let (question, call) = (question.unwrap_or_default(), call.unwrap_or_default());
        app.out
            .note(printable(&format!("The agent asks: {question}{call}")));
    }
    let thread = shell_words::quote(&thread);
    app.out.note(if conversation.interrupts().is_empty() {
        format!("Continue with --thread {thread}")
    } else {
        format!("Answer with --thread {thread} and --approve, --deny or --answer JSON")
    });
    Ok(())
}

/// The run that gives each of the thread's open interrupts this answer.
fn answering(history: &Conversation, thread: &str, payload: &Value) -> Result<Input> {
    if history.interrupts().is_empty() {
        return Err(problem(
            format!("nothing in thread `{thread}` waits for an answer"),
            "it may have been answered already, or be another user's: see --user",
        ));
    }
    let answer =
        |it: &Value| json!({"interruptId": it["id"], "status": "resolved", "payload": payload});
    let mut input = Input::new(thread);
    input.resume = history.interrupts().iter().map(answer).collect();
    Ok(input)
}

fn show(app: &App, event: &Event, mid_line: &mut bool) -> Result<()> {
    if let Some(delta) = text_delta(event) {
        *mid_line |= !delta.is_empty();
        return app.out.fragment(&printable(delta));
    }
    let tool = event["toolCallName"].as_str();
    let ends_text = matches!(
        event["type"].as_str(),
        Some("TEXT_MESSAGE_END" | "RUN_FINISHED" | "RUN_ERROR")
    );
    if (ends_text || tool.is_some()) && std::mem::take(mid_line) {
        app.out.result("")?;
    }
    if let Some(tool) = tool {
        app.out.note(format!("[calls {}]", printable(tool)));
    }
    Ok(())
}

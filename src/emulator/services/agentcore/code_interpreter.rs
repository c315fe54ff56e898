//! The built-in Code Interpreter. There is no sandbox here, so code runs only when the user asks.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{SERVICE, quota};
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::services::bedrock::event_stream;
use crate::emulator::workload::{self, Handle, Interpreter, Program, Workload};
use crate::emulator::{Call, Error, Fields, Reply, Result, Scope};

const BUILT_IN: &str = "aws.codeinterpreter.v1";
const MAX_SESSIONS: usize = 1000;
/// The oldest session loses its variables when one more has to run code.
const MAX_PROCESSES: usize = 8;
const CODE_TIME_LIMIT: Duration = Duration::from_secs(60);
const NOT_RUN: &str = "The code was not run: the local Code Interpreter has no sandbox, so it runs code only with `local.run_code: true` in the config.";

#[derive(Default)]
struct Sessions {
    open: Mutex<BTreeMap<String, (Scope, Value)>>,
    processes: Mutex<VecDeque<(String, Handle)>>,
}

pub fn arn(scope: &Scope, id: &str) -> String {
    match id {
        BUILT_IN => format!(
            "arn:aws:{SERVICE}:{}:aws:code-interpreter/{id}",
            scope.region
        ),
        _ => scope.arn(SERVICE, format!("code-interpreter-custom/{id}")),
    }
}

fn is_open(session: &Value) -> bool {
    let [created, timeout] = ["createdAt", "sessionTimeoutSeconds"]
        .map(|member| session[member].as_f64().unwrap_or_default());
    now() < created + timeout
}

pub fn start(call: &Call) -> Result<Value> {
    let id = call.text("codeInterpreterIdentifier");
    if id != BUILT_IN {
        return Err(Error::not_found(format!("Code interpreter {id} not found")));
    }
    let session = json!({"sessionId": ids::random(ids::UPPER, 26), "createdAt": now(), "sessionTimeoutSeconds": 900, "status": "READY"}).merged(call.input.clone());
    let sessions = call.cloud.shared::<Sessions>();
    let mut open = sessions.open.lock();
    open.retain(|_, (_, session)| is_open(session));
    if open.len() >= MAX_SESSIONS {
        return Err(quota("sessions", MAX_SESSIONS));
    }
    open.insert(
        session.text("sessionId").into(),
        (call.scope.clone(), session.clone()),
    );
    Ok(session)
}

pub fn get(call: &Call) -> Result<Value> {
    let (sessions, id) = (call.cloud.shared::<Sessions>(), call.text("sessionId"));
    let found = sessions
        .open
        .lock()
        .get(id)
        .filter(|(scope, session)| *scope == call.scope && is_open(session))
        .cloned();
    found
        .map(|(_, session)| session)
        .ok_or_else(|| Error::not_found(format!("Code interpreter session {id} is not active")))
}

pub fn stop(call: &Call) -> Result<Value> {
    let (session, sessions) = (get(call)?, call.cloud.shared::<Sessions>());
    sessions.open.lock().remove(call.text("sessionId"));
    forget_process(call);
    Ok(session.merged(json!({"lastUpdatedAt": now()})))
}

fn forget_process(call: &Call) {
    call.cloud
        .shared::<Sessions>()
        .processes
        .lock()
        .retain(|(id, _)| id != call.text("sessionId"));
}

pub async fn invoke(call: &Call) -> Result<Reply> {
    get(call)?;
    let arguments = &call.input["arguments"];
    if call.text("name") != "executeCode" || !["", "python"].contains(&arguments.text("language")) {
        return Err(Error::unsupported(
            "Code Interpreter tools other than executeCode for Python",
        ));
    }
    let began = Instant::now();
    let outcome = if call.cloud.options.run_code {
        execute(call, arguments).await
    } else {
        Err(anyhow::anyhow!(NOT_RUN))
    };
    let outcome = outcome.unwrap_or_else(|error| {
        forget_process(call);
        json!({"stdout": "", "stderr": error.to_string(), "exitCode": 1})
    });
    let result = json!({
        "content": [{"type": "text", "text": format!("{}{}", outcome.text("stdout"), outcome.text("stderr"))}],
        "structuredContent": outcome.merged(json!({"executionTime": began.elapsed().as_secs_f64()})),
        "isError": outcome["exitCode"] != 0,
    });
    Ok(Reply::Raw(event_stream::response(futures::stream::iter([
        event_stream::event("result", &result),
    ]))))
}

async fn execute(call: &Call, arguments: &Value) -> anyhow::Result<Value> {
    if arguments.flag("clearContext") {
        forget_process(call);
    }
    let process = interpreter(call)
        .ready()
        .await
        .map_err(anyhow::Error::msg)?;
    let request = process
        .request(http::Method::POST, "/")?
        .timeout(CODE_TIME_LIMIT);
    match request.body(arguments.text("code").to_owned()).send().await {
        Ok(reply) => Ok(reply.json().await?),
        Err(error) if error.is_timeout() => anyhow::bail!(
            "The code did not finish within {} s.",
            CODE_TIME_LIMIT.as_secs()
        ),
        Err(_) => anyhow::bail!(
            "The interpreter is gone: {}",
            process.explain_silence().await
        ),
    }
}

fn interpreter(call: &Call) -> Handle {
    let (sessions, id) = (call.cloud.shared::<Sessions>(), call.text("sessionId"));
    let mut processes = sessions.processes.lock();
    if let Some((_, handle)) = processes.iter().find(|(other, _)| other == id) {
        return handle.clone();
    }
    let program = Program::Script {
        interpreter: Interpreter::PythonLike("3.12".into()),
        arguments: vec!["-c".into(), include_str!("code_session.py").into()],
    };
    let handle = workload::start(
        &call.cloud,
        Workload {
            contract: workload::Contract::HTTP,
            owner: arn(&call.scope, BUILT_IN),
            program,
            environment: BTreeMap::new(),
            identity: None,
        },
    );
    if processes.len() == MAX_PROCESSES {
        processes.pop_front();
    }
    processes.push_back((id.to_owned(), handle.clone()));
    handle
}

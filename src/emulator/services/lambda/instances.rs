//! Execution environments: each takes one event at a time, and is frozen in between.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::{Function, Functions};
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::workload::{
    self, Handle, Identity, Interpreter, Process, Program, TASK_ROOT, Workload,
};
use crate::emulator::{Cloud, Error, Fields, Result, Scope};

/// Over all functions. Further events wait, where AWS would add instances.
const MAX_BUSY: usize = 32;
const MAX_IDLE: usize = 8;
const MAX_BUFFERED_BYTES: usize = 6 << 20;
const MAX_STREAMED_BYTES: usize = 200 << 20;

pub struct Reply {
    /// Whether the handler is a streaming one.
    pub streamed: bool,
    /// The function threw, crashed or timed out before its first byte. The body says how.
    pub failed: bool,
    /// Ends in an error when the function fails later. Dropping it does not stop the function.
    pub body: BoxStream<'static, io::Result<Bytes>>,
}

impl Reply {
    pub async fn bytes(self) -> io::Result<Bytes> {
        Ok(self.body.try_collect::<Vec<_>>().await?.concat().into())
    }

    fn whole(failed: bool, body: Bytes) -> Self {
        Self {
            streamed: false,
            failed,
            body: futures::stream::iter([Ok(body)]).boxed(),
        }
    }
}

struct Instance {
    arn: String,
    /// Tells apart the function's configurations over time.
    modified: String,
    identity: Identity,
    handle: Handle,
}

struct Instances {
    /// The most recently used is last.
    idle: Mutex<VecDeque<Instance>>,
    busy: Semaphore,
}

impl Default for Instances {
    fn default() -> Self {
        Self {
            idle: Mutex::default(),
            busy: Semaphore::new(MAX_BUSY),
        }
    }
}

impl Instances {
    fn take(&self, function: &Function) -> Option<Instance> {
        let mut idle = self.idle.lock();
        let modified = function.configuration.text("LastModified");
        idle.retain(|instance| {
            !instance.handle.has_ended()
                && (instance.arn != function.arn() || instance.modified == modified)
        });
        let index = idle
            .iter()
            .rposition(|instance| instance.arn == function.arn())?;
        idle.remove(index)
    }

    fn give_back(&self, instance: Instance) {
        let mut idle = self.idle.lock();
        if idle.len() == MAX_IDLE {
            idle.pop_front();
        }
        idle.push_back(instance);
    }
}

fn start(cloud: &Arc<Cloud>, scope: &Scope, function: &Function) -> Result<Instance> {
    let configuration = &function.configuration;
    let (runtime, version) = (configuration.text("Runtime"), configuration.text("Version"));
    let (interpreter, arguments) = match runtime.strip_prefix("python") {
        Some(version) => (
            Interpreter::PythonLike(version.into()),
            ["-c", include_str!("bootstrap.py")],
        ),
        None if runtime.starts_with("nodejs") => {
            (Interpreter::Node, ["-e", include_str!("bootstrap.cjs")])
        }
        None => {
            return Err(Error::unsupported(format_args!(
                "running {runtime} functions"
            )));
        }
    };
    let identity = Identity {
        scope: scope.clone(),
        role_arn: configuration.text("Role").into(),
        log_group: configuration["LoggingConfig"].text("LogGroup").into(),
        log_stream: format!(
            "{}/[{version}]{}",
            jiff::Timestamp::now().strftime("%Y/%m/%d"),
            ids::random(ids::HEX, 32)
        ),
        is_agent: false,
    };
    let environment = configuration["Environment"]["Variables"].merged(json!({
        "_HANDLER": configuration["Handler"],
        "LAMBDA_TASK_ROOT": TASK_ROOT,
        "AWS_EXECUTION_ENV": format!("AWS_Lambda_{runtime}"),
        "AWS_LAMBDA_FUNCTION_NAME": configuration["FunctionName"],
        "AWS_LAMBDA_FUNCTION_VERSION": version,
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": configuration["MemorySize"].to_string(),
        "AWS_LAMBDA_LOG_GROUP_NAME": identity.log_group,
        "AWS_LAMBDA_LOG_STREAM_NAME": identity.log_stream,
    }));
    let workload = Workload {
        contract: workload::Contract::HTTP,
        owner: function.arn().into(),
        program: Program::Zip {
            archive: workload::code_path(cloud, &function.code)?,
            interpreter,
            arguments: arguments.map(String::from).into(),
        },
        environment: workload::variables(&environment),
        identity: Some(identity.clone()),
    };
    Ok(Instance {
        arn: function.arn().into(),
        modified: configuration.text("LastModified").into(),
        identity,
        handle: workload::start(cloud, workload),
    })
}

/// Ends the function's idle instances. Busy ones finish their event.
pub(super) fn retire(cloud: &Cloud, arn: &str) {
    cloud
        .shared::<Instances>()
        .idle
        .lock()
        .retain(|instance| instance.arn != arn);
}

/// Under `dev`, starts the function ahead of its first event, which also shows a mistake at once.
pub(super) fn prestart(cloud: &Arc<Cloud>, scope: &Scope, function: &Function) {
    let instances = cloud.shared::<Instances>();
    let is_started = || {
        instances
            .idle
            .lock()
            .iter()
            .any(|idle| idle.arn == function.arn())
    };
    if cloud.options.live
        && !is_started()
        && let Ok(instance) = start(cloud, scope, function)
    {
        instances.give_back(instance);
    }
}

/// There may be a hundred small Python functions; a Node bundle is the one that is slow to load.
pub(super) fn prestart_if_slow(cloud: &Arc<Cloud>, scope: &Scope, function: &Function) {
    if function.configuration.text("Runtime").starts_with("nodejs") {
        prestart(cloud, scope, function);
    }
}

pub fn warm_up(cloud: &Arc<Cloud>) -> Result<()> {
    for scope in cloud.store.scopes::<Functions>()? {
        for function in cloud.state::<Functions>(&scope)?.by_name.values() {
            prestart_if_slow(cloud, &scope, function);
        }
    }
    Ok(())
}

/// The event is under way at once, and goes on whether or not the reply is awaited.
pub(super) fn run(
    cloud: &Arc<Cloud>,
    scope: Scope,
    function: Function,
    event: Bytes,
    client_context: Value,
) -> impl Future<Output = Result<Reply>> + use<> {
    let (head, reply) = oneshot::channel();
    let owned = cloud.clone();
    let work = async move {
        let mut answer = Answer {
            head: Some(head),
            chunks: None,
        };
        if let Err(error) = execute(
            &owned,
            &scope,
            &function,
            event,
            client_context,
            &mut answer,
        )
        .await
        {
            answer.send(Err(error));
        }
    };
    cloud.tasks.spawn(
        cloud
            .stopping
            .clone()
            .run_until_cancelled_owned(Box::pin(work)),
    );
    async {
        reply
            .await
            .map_err(|_| Error::internal("the emulator is stopping"))?
    }
}

/// The way back to the invoker, who may have gone.
struct Answer {
    head: Option<oneshot::Sender<Result<Reply>>>,
    chunks: Option<mpsc::UnboundedSender<io::Result<Bytes>>>,
}

impl Answer {
    fn send(&mut self, reply: Result<Reply>) {
        if let Some(head) = self.head.take() {
            let _ = head.send(reply);
        }
    }

    fn open_stream(&mut self) {
        let (chunks, body) = mpsc::unbounded_channel();
        self.chunks = Some(chunks);
        self.send(Ok(Reply {
            streamed: true,
            failed: false,
            body: UnboundedReceiverStream::new(body).boxed(),
        }));
    }

    fn stream(&self, chunk: io::Result<Bytes>) {
        if let Some(chunks) = &self.chunks {
            let _ = chunks.send(chunk);
        }
    }

    fn fail(&mut self, kind: &str, message: &str) {
        self.stream(Err(io::Error::other(message.to_owned())));
        self.send(Ok(Reply::whole(
            true,
            json!({"errorType": kind, "errorMessage": message})
                .to_string()
                .into(),
        )));
    }
}

/// Lambda reports every invocation's end, so one that the emulator's stop cuts short is reported too.
struct ReportOnDrop<'a> {
    cloud: &'a Cloud,
    identity: Identity,
    id: &'a str,
    began: Instant,
}

impl Drop for ReportOnDrop<'_> {
    fn drop(&mut self) {
        let (id, took) = (self.id, self.began.elapsed().as_secs_f64() * 1000.0);
        let line = format!("REPORT RequestId: {id}\tDuration: {took:.2} ms");
        self.identity.log(self.cloud, &line);
    }
}

async fn execute(
    cloud: &Arc<Cloud>,
    scope: &Scope,
    function: &Function,
    event: Bytes,
    client_context: Value,
    answer: &mut Answer,
) -> Result<()> {
    let instances = cloud.shared::<Instances>();
    let _slot = instances.busy.acquire().await;
    let instance = instances
        .take(function)
        .map_or_else(|| start(cloud, scope, function), Ok)?;
    let log = |line: String| instance.identity.log(cloud, &line);
    let process = match instance.handle.ready().await {
        Ok(process) => process,
        Err(reason) => {
            answer.fail(
                "Runtime.InitError",
                &format!("The function did not start: {reason}"),
            );
            return Ok(());
        }
    };
    let (configuration, id) = (&function.configuration, ids::uuid());
    let seconds = configuration["Timeout"].as_u64().unwrap_or_default();
    let context = json!({
        "awsRequestId": id,
        "invokedFunctionArn": function.invoked_as,
        "functionName": configuration["FunctionName"],
        "functionVersion": configuration["Version"],
        "memoryLimitInMB": configuration["MemorySize"].to_string(),
        "logGroupName": instance.identity.log_group,
        "clientContext": client_context,
        "deadline": (now() + seconds as f64) * 1000.0,
    });
    let version = configuration.text("Version");
    log(format!("START RequestId: {id} Version: {version}"));
    let report = ReportOnDrop {
        cloud,
        identity: instance.identity.clone(),
        id: &id,
        began: Instant::now(),
    };
    process.set_frozen(false);
    let outcome = tokio::time::timeout(
        Duration::from_secs(seconds),
        exchange(&process, event, &context, answer),
    )
    .await;
    let outcome = match outcome {
        Ok(Ok(reply)) => Ok(reply),
        Ok(Err(_)) => Err((
            "Runtime.ExitError",
            format!("Runtime exited: {}", process.explain_silence().await),
        )),
        Err(_) => Err((
            "Sandbox.Timedout",
            format!("Task timed out after {seconds}.00 seconds"),
        )),
    };
    if let Err((_, message)) = &outcome {
        log(format!(
            "RequestId: {id} Error: {}",
            message.lines().next().unwrap_or_default()
        ));
    }
    drop(report);
    match outcome {
        Ok(reply) => {
            process.set_frozen(true);
            instances.give_back(instance);
            reply.into_iter().for_each(|reply| answer.send(Ok(reply)));
        }
        Err((kind, message)) => answer.fail(kind, &format!("RequestId: {id} Error: {message}")),
    }
    Ok(())
}

/// Returns when the handler has. A streamed reply goes out meanwhile; any other is returned.
async fn exchange(
    process: &Process,
    event: Bytes,
    context: &Value,
    answer: &mut Answer,
) -> anyhow::Result<Option<Reply>> {
    let request = process
        .request(http::Method::POST, "/")?
        .header("x-context", hex::encode(context.to_string()));
    let mut response = request.body(event).send().await?;
    let failed = !response.status().is_success();
    if failed || !response.headers().contains_key("x-streamed") {
        let body = response.bytes().await?;
        if body.len() > MAX_BUFFERED_BYTES {
            answer.fail("Function.ResponseSizeTooLarge", &format!("Response payload size exceeded maximum allowed payload size ({MAX_BUFFERED_BYTES} bytes)."));
            return Ok(None);
        }
        return Ok(Some(Reply::whole(failed, body)));
    }
    answer.open_stream();
    let mut sent = 0;
    while let Some(chunk) = response.chunk().await? {
        sent += chunk.len();
        anyhow::ensure!(sent <= MAX_STREAMED_BYTES, "the response is too large");
        answer.stream(Ok(chunk));
    }
    answer.chunks = None;
    anyhow::ensure!(process.ping().await.is_some(), "the runtime has gone");
    Ok(None)
}

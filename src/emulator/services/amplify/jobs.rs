//! Manual deployments: an upload URL, the upload, and the job that publishes it.

use std::fs::File;
use std::io::{BufReader, Write, read_to_string};
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use futures::TryStreamExt;
use http::header;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use zip::ZipArchive;

use super::apps::{App, Apps};
use super::branches::Branch;
use super::rules::CustomHeaders;
use super::{bad_request, not_found};
use crate::emulator::core::ids;
use crate::emulator::core::table::remove_if_present;
use crate::emulator::core::timing::{INJECTED_FAILURE, Phase, Transition, Wait, now};
use crate::emulator::{Call, Cloud, Error, Fields, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    pub id: usize,
    pub created: f64,
    /// Names the zip on disk, and is the secret in its upload URL.
    archive: String,
    run: Option<Transition>,
    problem: Option<String>,
    cancelled: bool,
    /// Fixed when the job starts, so a change to the app's shows only after the next upload.
    pub headers: CustomHeaders,
}

impl Job {
    pub fn status(&self, cloud: &Cloud) -> &'static str {
        match self.run.as_ref().map(|run| run.phase(cloud)) {
            _ if self.cancelled => "CANCELLED",
            None => "PENDING",
            Some(Phase::Busy) => "RUNNING",
            Some(Phase::Done) if self.problem.is_none() => "SUCCEED",
            Some(_) => "FAILED",
        }
    }

    fn is_unfinished(&self, cloud: &Cloud) -> bool {
        matches!(self.status(cloud), "PENDING" | "RUNNING")
    }

    fn archive_path(&self, cloud: &Cloud) -> Result<PathBuf> {
        Ok(cloud.folder("amplify")?.join(&self.archive))
    }

    pub fn open_archive(&self, cloud: &Cloud) -> Result<ZipArchive<BufReader<File>>> {
        ZipArchive::new(BufReader::new(File::open(self.archive_path(cloud)?)?))
            .map_err(Error::internal)
    }

    /// A `customHttp.yml` in the upload replaces the app's headers.
    fn unpack(&mut self, cloud: &Cloud, app: &App) -> Result<(), String> {
        let mut archive = self
            .open_archive(cloud)
            .map_err(|error| format!("Failed to unzip the upload: {}", error.message))?;
        self.headers = match archive.by_name("customHttp.yml") {
            Ok(file) => {
                let yaml = read_to_string(file).map_err(|error| error.to_string())?;
                CustomHeaders::parse(&yaml.into())?
            }
            Err(_) => app.headers(),
        };
        Ok(())
    }

    pub fn discard_archive(&self, cloud: &Cloud) -> Result<()> {
        Ok(remove_if_present(&self.archive_path(cloud)?)?)
    }

    fn summary(&self, call: &Call) -> Value {
        let path = format!(
            "apps/{}/branches/{}/jobs/{:010}",
            call.text("appId"),
            call.text("branchName"),
            self.id
        );
        json!({
            "jobArn": call.arn("amplify", path),
            "jobId": self.id.to_string(),
            "jobType": "MANUAL",
            "status": self.status(&call.cloud),
            "commitId": "",
            "commitMessage": "",
            "commitTime": self.created,
            "startTime": self.created,
        })
    }
}

fn named<'a>(call: &Call, branch: &'a mut Branch) -> Result<&'a mut Job> {
    let id = call.text("jobId");
    branch
        .jobs
        .iter_mut()
        .find(|job| id.parse() == Ok(job.id))
        .ok_or_else(|| not_found(format_args!("Job {id}")))
}

pub fn create(call: &Call) -> Result<Value> {
    if call.input.has("fileMap") {
        return Err(Error::unsupported(
            "deployments with a fileMap; upload a zip",
        ));
    }
    Branch::change(call, |branch| {
        if let Some(last) = branch
            .jobs
            .last()
            .filter(|job| job.is_unfinished(&call.cloud))
        {
            return Err(bad_request(format!(
                "The last job(deployment) {} was not finished, please wait until it finish or use StopJob operation to cancel it before creating a new deployment.",
                last.id
            )));
        }
        let live = branch.live_job(&call.cloud).map(|job| job.id);
        branch
            .jobs
            .iter()
            .filter(|job| Some(job.id) != live)
            .try_for_each(|job| job.discard_archive(&call.cloud))?;
        let job = Job {
            id: branch.jobs.len() + 1,
            created: now(),
            archive: format!("{}.zip", ids::uuid()),
            ..Job::default()
        };
        let url = format!("{}/_upload/{}", call.origin, job.archive);
        let reply = json!({"jobId": job.id.to_string(), "zipUploadUrl": url, "fileUploadUrls": {}});
        branch.jobs.push(job);
        Ok(reply)
    })
}

/// On AWS this is a presigned S3 URL, with S3's rules.
pub async fn upload(
    State(cloud): State<Arc<Cloud>>,
    Path(archive): Path<String>,
    request: Request,
) -> Result<()> {
    if request.headers().contains_key(header::AUTHORIZATION) {
        return Err(Error::new(
            "InvalidArgument",
            "Only one auth mechanism allowed",
        ));
    }
    if !request.headers().contains_key(header::CONTENT_LENGTH) {
        return Err(Error::new(
            "MissingContentLength",
            "You must provide the Content-Length HTTP header.",
        )
        .status(411));
    }
    let job = cloud.find(|_, apps: &Apps| {
        let mut jobs = apps
            .0
            .values()
            .flat_map(|app| app.branches.values())
            .flat_map(|branch| &branch.jobs);
        jobs.find(|job| job.archive == archive && job.status(&cloud) == "PENDING")
            .cloned()
    })?;
    let job = job.ok_or_else(|| Error::new("AccessDenied", "Request has expired").status(403))?;
    let mut file = tempfile::NamedTempFile::new_in(cloud.folder("amplify")?)?;
    let mut body = request.into_body().into_data_stream();
    while let Some(chunk) = body
        .try_next()
        .await
        .map_err(|error| Error::new("IncompleteBody", error.to_string()))?
    {
        file.write_all(&chunk)?;
    }
    file.persist(job.archive_path(&cloud)?)
        .map(drop)
        .map_err(Error::internal)
}

pub fn start(call: &Call) -> Result<Value> {
    if call.input.has("sourceUrl") {
        return Err(Error::unsupported(
            "deployments from a sourceUrl; upload a zip",
        ));
    }
    let app = App::of(call)?;
    Branch::change(call, |branch| {
        let job = named(call, branch)?;
        if job.status(&call.cloud) != "PENDING" {
            return Err(bad_request(format!(
                "The job {} cannot be started, as it is {}",
                job.id,
                job.status(&call.cloud)
            )));
        }
        if !job.archive_path(&call.cloud)?.exists() {
            return Err(bad_request("The deployment's zip has not been uploaded"));
        }
        let reply = json!({"jobSummary": job.summary(call)});
        job.problem = job.unpack(&call.cloud, &app).err();
        job.run = Some(call.begin(Wait::AmplifyJob));
        Ok(reply)
    })
}

pub fn get(call: &Call) -> Result<Value> {
    let mut branch = Branch::of(call)?;
    let job = named(call, &mut branch)?;
    let status = job.status(&call.cloud);
    let reason = (status == "FAILED").then(|| job.problem.as_deref().unwrap_or(INJECTED_FAILURE));
    let step = json!({"stepName": "DEPLOY", "status": status, "statusReason": reason, "startTime": job.created, "endTime": job.created});
    Ok(json!({"job": {"summary": job.summary(call), "steps": [step]}}))
}

pub fn stop(call: &Call) -> Result<Value> {
    Branch::change(call, |branch| {
        let job = named(call, branch)?;
        if !job.is_unfinished(&call.cloud) {
            return Err(bad_request(format!(
                "The job {} has already finished",
                job.id
            )));
        }
        job.cancelled = true;
        Ok(json!({"jobSummary": job.summary(call)}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    let newest_first = Branch::of(call)?
        .jobs
        .into_iter()
        .map(|job| ((usize::MAX - job.id).to_string(), job.summary(call)));
    let page = call.page(newest_first, "nextToken", "maxResults", 10)?;
    Ok(json!({"jobSummaries": page.items, "nextToken": page.next}))
}

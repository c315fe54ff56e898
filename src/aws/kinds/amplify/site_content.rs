//! What a branch serves: the built frontend, plus its settings as `aws-exports.json`.

use std::path::Path;

use aws_sdk_amplify::operation::create_deployment::CreateDeploymentOutput;
use aws_sdk_amplify::types::{JobStatus, JobSummary};

use super::app::in_app;
use super::branch::{branch_arn, get_branch};
use super::upload::assemble;
use crate::aws::CodeObject;
use crate::aws::context::UPLOAD_TIMEOUT;
use crate::aws::fault::{Delivery, Fault};
use crate::aws::http::fetch;
use crate::aws::kinds::prelude::*;
use crate::aws::retry::Backoff;

const WAIT: Wait = Wait::minutes(10, "site's deployment");
/// Amplify cannot say what a job held, so this tag on the branch does:
/// `job/sources/settings/carried`. A page that is not in the bucket has only the first three.
const CONTENT_TAG: &str = "corelift:content";
const EARLIER_JOB: &[Symptom] = &[("", "not finished")];
const UPLOAD: &str = "the upload to Amplify";

/// Outputs: `job_id`, and the hashes of the page that it has (`sources`) and of the one whose
/// scripts it still has (`carried`). Every upload changes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteContent {
    pub app_id: String,
    pub branch: String,
    /// With `folder` and `source_hash`, the [`CodeObject`] that holds the built page.
    #[serde(default)]
    pub bucket: String,
    #[serde(default)]
    pub folder: String,
    pub source_hash: String,
    pub settings: Value,
}

#[async_trait(?Send)]
impl Kind for SiteContent {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["app_id", "branch"],
        changing_outputs: &["job_id", "sources", "carried"],
        ..Rules::named("site_content")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let (branch, jobs) = tokio::join!(
            get_branch(cx, &self.app_id, &self.branch),
            self.recent_jobs(cx)
        );
        let Some(branch) = branch? else {
            return Ok(None);
        };
        let tag = text(branch.tags().and_then(|tags| tags.get(CONTENT_TAG)));
        let Some(served) = jobs
            .found()?
            .into_iter()
            .flatten()
            .find(|job| job.status == JobStatus::Succeed)
        else {
            return Ok(None);
        };
        // After somebody else's upload, nothing is known of the content.
        let hashes = tag.strip_prefix(&format!("{}/", served.job_id));
        let mut hashes = hashes.unwrap_or_default().split('/');
        let source_hash = hashes.next().unwrap_or_default();
        let settings_hash = hashes.next().unwrap_or_default();
        let mut found = outputs([("job_id", &served.job_id)]);
        if let Some(carried) = hashes.next() {
            found.extend(outputs([("sources", source_hash), ("carried", carried)]));
        }
        let settings = if settings_hash == self.settings_hash() {
            self.settings.clone()
        } else {
            Value::Null
        };
        let spec = Self {
            source_hash: source_hash.into(),
            settings,
            ..self.clone()
        };
        Ok(Some(Live::new(spec, found)))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        self.publish(cx, "").await
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let earlier = ["sources", "carried"].map(|name| text(live.outputs.get(name)));
        let previous = earlier.into_iter().find(|hash| *hash != self.source_hash);
        self.publish(cx, &previous.unwrap_or_default()).await
    }

    /// Amplify cannot empty a branch; the content goes with it.
    async fn delete(&self, _cx: &Aws, _outputs: &Outputs) -> Result<()> {
        Ok(())
    }
}

impl SiteContent {
    fn zip(&self, source_hash: &str) -> CodeObject {
        CodeObject {
            extension: None,
            bucket: self.bucket.clone(),
            name: self.folder.clone(),
            source_hash: source_hash.to_owned(),
        }
    }

    /// `previous` is the hash of the page that users have open, or empty.
    async fn publish(&self, cx: &Aws, previous: &str) -> Result<Outputs> {
        let page = self.zip(&self.source_hash).download(cx).await?;
        let page = page.context("the built page is not in the stack's bucket")?;
        let open_page = match previous {
            "" => None,
            hash => self.zip(hash).download(cx).await?,
        };
        let settings = serde_json::to_vec_pretty(&self.settings)?;
        let zip =
            tokio::task::spawn_blocking(move || assemble(page, open_page, &settings)).await??;
        let job = self.new_job(cx).await?;
        let (id, url) = (
            present(job.job_id, "job id")?,
            cx.place.endpoints.redirect(&job.zip_upload_url)?,
        );
        step::report("uploading");
        let client = cx.http()?;
        step::unless_stopped(Backoff::new(&[]).run(|| upload(&client, &url, zip.path()))).await??;
        self.start(cx, &id).await?;
        WAIT.ready(|| self.look(cx, &id)).await?;

        let tag = format!(
            "{id}/{}/{}/{previous}",
            self.source_hash,
            self.settings_hash()
        );
        let request =
            cx.amplify()
                .tag_resource()
                .resource_arn(branch_arn(cx, &self.app_id, &self.branch));
        send!(request.tags(CONTENT_TAG, tag)).await?;
        Ok(outputs([
            ("job_id", &id),
            ("sources", &self.source_hash),
            ("carried", previous),
        ]))
    }

    fn settings_hash(&self) -> String {
        let mut settings = self.settings.clone();
        settings.sort_all_objects();
        sha256_hex(&settings.to_string())
    }

    /// Newest first, at least as far back as the last that succeeded.
    async fn recent_jobs(&self, cx: &Aws) -> Result<Vec<JobSummary>> {
        let request = cx
            .amplify()
            .list_jobs()
            .app_id(&self.app_id)
            .branch_name(&self.branch);
        let (mut jobs, mut token) = (Vec::new(), None);
        loop {
            let page = send!(request.clone().set_next_token(token)).await?;
            jobs.extend(page.job_summaries);
            token = page.next_token;
            if token.is_none() || jobs.iter().any(|job| job.status == JobStatus::Succeed) {
                return Ok(jobs);
            }
        }
    }

    /// A job that was never finished, as an interrupted deploy or a lost reply leaves, blocks the next.
    async fn new_job(&self, cx: &Aws) -> Result<CreateDeploymentOutput> {
        let mut backoff = Backoff::new(EARLIER_JOB);
        loop {
            let request = cx
                .amplify()
                .create_deployment()
                .app_id(&self.app_id)
                .branch_name(&self.branch);
            let fault = match Box::pin(request.send()).await {
                Ok(job) => return Ok(job),
                Err(error) => Fault::from(error),
            };
            if fault.shows(EARLIER_JOB) {
                self.stop_unfinished_jobs(cx).await?;
            }
            backoff.after(fault).await?;
        }
    }

    async fn stop_unfinished_jobs(&self, cx: &Aws) -> Result<()> {
        for job in self.recent_jobs(cx).await? {
            if matches!(
                job.status.as_str(),
                "CREATED" | "PENDING" | "PROVISIONING" | "RUNNING"
            ) {
                let request = cx
                    .amplify()
                    .stop_job()
                    .app_id(&self.app_id)
                    .branch_name(&self.branch);
                // It may have ended meanwhile.
                send!(request.job_id(job.job_id))
                    .await
                    .unless(&[("BadRequest", "")])?;
            }
        }
        Ok(())
    }

    async fn start(&self, cx: &Aws, id: &str) -> Result<()> {
        let request = cx
            .amplify()
            .start_deployment()
            .app_id(&self.app_id)
            .branch_name(&self.branch)
            .job_id(id);
        let (mut backoff, mut may_have_started) = (Backoff::new(&[]), false);
        while let Err(fault) = Box::pin(request.clone().send()).await.map_err(Fault::from) {
            if may_have_started && fault.shows(&[("BadRequest", "")]) {
                break;
            }
            may_have_started |= fault.is_uncertain();
            backoff.after(fault).await?;
        }
        Ok(())
    }

    async fn look(&self, cx: &Aws, id: &str) -> Polled {
        let request = cx
            .amplify()
            .get_job()
            .app_id(&self.app_id)
            .branch_name(&self.branch)
            .job_id(id);
        let Some(job) = send!(request).await.found()?.and_then(|reply| reply.job) else {
            return Ok(None);
        };
        Ok(Some(match present(job.summary, "job summary")?.status {
            JobStatus::Succeed => Health::Ready,
            status @ (JobStatus::Failed | JobStatus::Cancelled) => {
                let reasons = job.steps.iter().filter_map(|step| step.status_reason());
                let reason = itertools::join(
                    [format!("job {id} is {status}").as_str()]
                        .into_iter()
                        .chain(reasons),
                    ": ",
                );
                Health::Failed(reason, Repair::Update)
            }
            status => Health::Busy(status.to_string()),
        }))
    }
}

async fn upload(client: &reqwest::Client, url: &str, zip: &Path) -> Result<String, Fault> {
    let unreadable = |error| Fault::unanswered(UPLOAD, Delivery::NotSent, &error);
    let file = tokio::fs::File::open(zip).await.map_err(unreadable)?;
    // S3 refuses a chunked body.
    let size = file.metadata().await.map_err(unreadable)?.len();
    fetch(
        UPLOAD,
        client
            .put(url)
            .header("content-length", size)
            .body(file)
            .timeout(UPLOAD_TIMEOUT),
    )
    .await
}

impl Described for SiteContent {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            in_app()
                .read("ListJobs")
                .write("CreateDeployment StartDeployment GetJob StopJob"),
        ]
    }
}

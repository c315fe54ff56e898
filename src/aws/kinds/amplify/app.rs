//! An Amplify Hosting app with no repository, which serves a single-page site.

use aws_sdk_amplify::types::{App, CustomRule, Platform};

use super::headers::{CustomHeaders, SECURITY_HEADERS};
use crate::aws::kinds::prelude::*;

/// Only paths without a dot: a list of known extensions would swallow the assets that it lacks.
const PAGE_PATHS: &str = "</^[^.]+$/>";
const LARGEST_PAGE: i32 = 100;

/// Outputs: `id`, `arn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AmplifyApp {
    pub name: String,
    /// Whether paths without a file extension serve `index.html`.
    pub single_page: bool,
    /// Whether each of the security headers has a value, ours or the team's.
    #[serde(default)]
    pub security_headers: bool,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for AmplifyApp {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        ..Rules::named("amplify_app")
    };

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        if let Some(id) = known.get("id")
            && let Some(app) = get(cx, id).await?
        {
            return Ok(Some(self.live(app, known)?));
        }
        // Names need not be unique, so somebody else's app of this name is not in our way.
        let apps = list!(cx.amplify().list_apps().max_results(LARGEST_PAGE), apps).await?;
        for namesake in apps.iter().filter(|app| app.name == self.name) {
            // No source shows that a listed app comes with its tags.
            if let Some(app) = get(cx, &namesake.app_id).await? {
                let live = self.live(app, known)?;
                if !live.foreign {
                    return Ok(Some(live));
                }
            }
        }
        Ok(None)
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .amplify()
            .create_app()
            .name(&self.name)
            .platform(Platform::Web);
        let request = request
            .set_custom_rules(self.rules(Vec::new())?)
            .set_custom_headers(self.headers(None)?)
            .set_tags(map(&self.tags));
        create!(self, cx, request)
            .await?
            .outputs(|reply| Ok(app_outputs(&present(reply.app, "app")?)))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        if self.name != live.spec.name
            || self.single_page != live.spec.single_page
            || self.security_headers != live.spec.security_headers
        {
            let now = present(get(cx, output(&live.outputs, "id")?).await?, "app")?;
            let rules = self.rules(now.custom_rules.unwrap_or_default())?;
            let headers = self.headers(now.custom_headers.as_deref())?;
            send!(
                cx.amplify()
                    .update_app()
                    .app_id(now.app_id)
                    .name(&self.name)
                    .set_custom_rules(rules)
                    .set_custom_headers(headers)
            )
            .await?;
        }
        retag!(
            cx.amplify(),
            output(&live.outputs, "arn")?,
            &live.spec.tags,
            &self.tags
        );
        Ok(live.outputs.clone())
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        send!(cx.amplify().delete_app().app_id(output(outputs, "id")?))
            .await
            .or_gone()
    }
}

impl AmplifyApp {
    pub fn security_header_names() -> [&'static str; 4] {
        SECURITY_HEADERS.map(|(name, _)| name)
    }

    fn live(&self, app: App, known: &Outputs) -> Result<Live<Self>> {
        let (outputs, single_page) = (
            app_outputs(&app),
            app.custom_rules().contains(&page_rule()?),
        );
        let security_headers = CustomHeaders::parse(app.custom_headers())?.has_security_headers();
        let ownership =
            Ownership::of(&self.tags, app.tags.unwrap_or_default()).or_recorded(known, &app.app_id);
        Ok(ownership.live(Health::Ready, outputs, |tags| Self {
            name: app.name,
            single_page,
            security_headers,
            tags,
        }))
    }

    fn headers(&self, current: Option<&str>) -> Result<Option<String>> {
        self.security_headers
            .then(|| CustomHeaders::parse(current)?.with_security_headers())
            .transpose()
    }

    /// The team's own rules stay, and come first, as the first match wins.
    fn rules(&self, mut rules: Vec<CustomRule>) -> Result<Option<Vec<CustomRule>>> {
        rules.retain(|rule| rule.source != PAGE_PATHS);
        if self.single_page {
            rules.push(page_rule()?);
        }
        Ok(Some(rules))
    }
}

async fn get(cx: &Aws, id: &str) -> Result<Option<App>> {
    let reply = send!(cx.amplify().get_app().app_id(id)).await.found()?;
    Ok(reply.and_then(|reply| reply.app))
}

fn page_rule() -> Result<CustomRule> {
    Ok(CustomRule::builder()
        .source(PAGE_PATHS)
        .target("/index.html")
        .status("200")
        .build()?)
}

fn app_outputs(app: &App) -> Outputs {
    outputs([("id", &app.app_id), ("arn", &app.app_arn)])
}

/// A grant on the stack's app, its branches and their jobs.
pub(super) fn in_app() -> Grant {
    Grant::on_parent("amplify", AmplifyApp::RULES.name)
}

impl Described for AmplifyApp {
    const CONSOLE_PAGE: Option<&'static str> = Some("amplify/apps/{id}/overview");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        vec![
            Grant::on("amplify", [place.arn("amplify", "apps/*")])
                .read("GetApp")
                .write("UpdateApp TagResource UntagResource DeleteApp"),
            Grant::anywhere("amplify")
                .read("ListApps")
                .write("CreateApp"),
        ]
    }
}

//! Amplify Hosting. The app comes first, for its URL; its content comes last, for its settings.

use anyhow::Result;
use serde_json::json;

use super::agent::Surroundings;
use super::{Stack, WorkloadId, address};
use crate::aws::{AmplifyApp, AmplifyBranch, AmplifyDomain, SiteContent};
use crate::config::DEFAULT_AGENT;
use crate::engine::Phase;
use crate::engine::reference::Handle;

pub(super) struct Site {
    app: Handle,
    pub branch: Handle,
    /// Where users go: its domain once that answers, and else Amplify's address.
    pub url: String,
    /// `https://` and its domain.
    pub domain_origin: Option<String>,
}

impl Stack<'_> {
    pub(super) fn site(&mut self) -> Result<Option<Site>> {
        if !self.config.frontend.is_enabled() {
            return Ok(None);
        }
        let app = AmplifyApp {
            name: self.names.of("frontend"),
            single_page: true,
            security_headers: true,
            tags: self.tags(),
        };
        let app = self.add(WorkloadId::Site.address().child("app"), app)?;
        let branch = AmplifyBranch {
            app_id: app.get("id"),
            name: "main".into(),
            tags: self.tags(),
        };
        let branch = self.add(address::SITE_BRANCH, branch)?;
        let mut site = Site {
            url: branch.get("url"),
            domain_origin: None,
            app,
            branch,
        };
        if let Some(name) = &self.config.frontend.domain {
            let domain = AmplifyDomain {
                app_id: site.app.get("id"),
                name: name.to_lowercase(),
                branch: site.branch.get("name"),
            };
            site.domain_origin = Some(format!("https://{}", domain.name));
            site.url = self.add(address::SITE_DOMAIN, domain)?.get("url");
        }
        self.output("app_url", site.url.clone());
        Ok(Some(site))
    }

    /// The app's name, as its users see it.
    pub(super) fn title(&self) -> &str {
        let title = self.config.frontend.title.as_ref();
        title.unwrap_or(&self.names.display)
    }

    pub(super) fn site_content(
        &mut self,
        site: &Site,
        around: &Surroundings,
        bridge_url: String,
    ) -> Result<Handle> {
        let Surroundings {
            bucket, sign_in, ..
        } = around;
        let home = format!("{}/", site.url);
        let owner = WorkloadId::Site.address();
        let zip = self.code_object(&owner, bucket, self.code(&WorkloadId::Site)?)?;
        let content = SiteContent {
            app_id: site.app.get("id"),
            branch: site.branch.get("name"),
            bucket: zip.get("bucket"),
            folder: owner.hyphenated(),
            source_hash: zip.get("source_hash"),
            settings: json!({
                "appName": self.title(),
                "authority": sign_in.issuer,
                "loginUrl": sign_in.login_url,
                "client_id": sign_in.web_client_id,
                "redirect_uri": home,
                "post_logout_redirect_uri": home,
                "response_type": "code",
                "scope": "email openid profile",
                "automaticSilentRenew": true,
                "copilotKitRuntimeUrl": bridge_url,
                "agentRuntimeArn": self.agents[DEFAULT_AGENT].runtime.get("arn"),
                "agentPattern": self.config.backend.page_pattern(),
                "awsRegion": self.place.region,
                // Amplify applies an app's headers with the next upload, which a new name here causes.
                "responseHeaders": AmplifyApp::security_header_names(),
            }),
        };
        let content = self.add(address::SITE, content)?;
        self.graph.set_phase(&content, Phase::Publish);
        Ok(content)
    }
}

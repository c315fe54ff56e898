//! Amplify Hosting. The app comes first, for its URL; its content comes last, for its settings.

use anyhow::Result;
use serde_json::json;

use super::sign_in::SignIn;
use super::{Stack, WorkloadId, address};
use crate::aws::{AmplifyApp, AmplifyBranch, SiteContent};
use crate::engine::Phase;
use crate::engine::reference::Handle;

pub(super) struct Site {
    app: Handle,
    pub branch: Handle,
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
        let branch = self.add(WorkloadId::Site.address().child("branch"), branch)?;
        self.output("app_url", branch.get("url"));
        Ok(Some(Site { app, branch }))
    }

    pub(super) fn site_content(
        &mut self,
        site: &Site,
        bucket: &Handle,
        sign_in: &SignIn,
        runtime: &Handle,
        bridge_url: String,
    ) -> Result<Handle> {
        let home = site.branch.get("url") + "/";
        let owner = WorkloadId::Site.address();
        let zip = self.code_object(&owner, bucket, self.code(&WorkloadId::Site)?)?;
        let content = SiteContent {
            app_id: site.app.get("id"),
            branch: site.branch.get("name"),
            bucket: zip.get("bucket"),
            folder: owner.hyphenated(),
            source_hash: zip.get("source_hash"),
            settings: json!({
                "appName": self.names.display,
                "authority": sign_in.issuer,
                "loginUrl": sign_in.login_url,
                "client_id": sign_in.web_client_id,
                "redirect_uri": home,
                "post_logout_redirect_uri": home,
                "response_type": "code",
                "scope": "email openid profile",
                "automaticSilentRenew": true,
                "copilotKitRuntimeUrl": bridge_url,
                "agentRuntimeArn": runtime.get("arn"),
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

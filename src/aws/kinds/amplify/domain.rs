//! A custom domain for a branch. Its DNS records may take days to appear, so no deploy waits for them.

use aws_sdk_amplify::types::{DomainAssociation, DomainStatus, SubDomainSetting};

use super::app::in_app;
use crate::aws::kinds::prelude::*;

const WAIT: Wait = Wait::minutes(10, "domain");
/// Stands for a record's target until Amplify has one.
const NO_TARGET_YET: &str = "<pending>";

/// Outputs: `arn`, `name`, `status`, `dns_records` (one a line), and `url`, which is the branch's own until
/// the domain answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AmplifyDomain {
    pub app_id: String,
    pub name: String,
    pub branch: String,
}

#[async_trait(?Send)]
impl Kind for AmplifyDomain {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["app_id", "name"],
        replace_on: &[RENAME, ("app_id", "it belongs to its app")],
        ..Rules::named("amplify_domain")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(domain) = self.get(cx).await? else {
            return Ok(None);
        };
        let branch = settings(&domain).find(|setting| setting.prefix.is_empty());
        let spec = Self {
            branch: text(branch.map(SubDomainSetting::branch_name)),
            ..self.clone()
        };
        let mut live = Live::new(spec, self.outputs(cx, &domain));
        if domain.domain_status == DomainStatus::Failed {
            live.health = Health::Failed(domain.status_reason, Repair::Replace);
        }
        Ok(Some(live))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .amplify()
            .create_domain_association()
            .app_id(&self.app_id)
            .domain_name(&self.name)
            .sub_domain_settings(self.setting()?);
        create!(self, cx, request)
            .await?
            .outputs(|reply| Ok(self.outputs(cx, &present(reply.domain_association, "domain")?)))
    }

    /// The list is replaced as a whole, so the team's own subdomains are sent back.
    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        let domain = present(self.get(cx).await?, "domain")?;
        let theirs = settings(&domain).filter(|setting| !setting.prefix.is_empty());
        let request = cx
            .amplify()
            .update_domain_association()
            .app_id(&self.app_id)
            .domain_name(&self.name)
            .set_sub_domain_settings(Some(theirs.cloned().collect()))
            .sub_domain_settings(self.setting()?);
        send!(request).await?;
        Ok(self.outputs(cx, &domain))
    }

    /// Only until there are records to show. A failure is reported with them, and stops nothing.
    async fn wait_ready(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        WAIT.settled(|| self.look(cx)).await.map(drop)
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx
            .amplify()
            .delete_domain_association()
            .app_id(&self.app_id)
            .domain_name(&self.name);
        WAIT.delete(|| self.look(cx), send!(request)).await
    }
}

impl AmplifyDomain {
    async fn get(&self, cx: &Aws) -> Result<Option<DomainAssociation>> {
        let request = cx
            .amplify()
            .get_domain_association()
            .app_id(&self.app_id)
            .domain_name(&self.name);
        let reply = send!(request).await.found()?;
        Ok(reply.and_then(|reply| reply.domain_association))
    }

    async fn look(&self, cx: &Aws) -> Polled {
        let status = self.get(cx).await?.map(|domain| domain.domain_status);
        Ok(status.map(|status| match status {
            DomainStatus::Creating
            | DomainStatus::InProgress
            | DomainStatus::RequestingCertificate => Health::Busy(status.to_string()),
            _ => Health::Ready,
        }))
    }

    /// The whole name is the domain, with no prefix: only its registry knows where its zone starts.
    fn setting(&self) -> Result<SubDomainSetting> {
        Ok(SubDomainSetting::builder()
            .prefix("")
            .branch_name(&self.branch)
            .build()?)
    }

    fn outputs(&self, cx: &Aws, domain: &DomainAssociation) -> Outputs {
        let url = match domain.domain_status {
            DomainStatus::Available | DomainStatus::Updating => format!("https://{}", self.name),
            _ => cx.place.endpoints.site(&self.app_id, &self.branch),
        };
        // A record's name is its prefix, which for ours is `*` or nothing.
        let targets = domain.sub_domains.iter().filter_map(|subdomain| {
            let is_ours = subdomain.sub_domain_setting()?.prefix.is_empty();
            let (_, target) = subdomain.dns_record.split_once("CNAME ")?;
            (is_ours && target != NO_TARGET_YET).then(|| format!("{}. CNAME {target}", self.name))
        });
        let certificate = domain.certificate_verification_dns_record.iter().cloned();
        outputs([
            ("arn", &domain.domain_association_arn),
            ("name", &self.name),
            ("status", domain.domain_status.as_str()),
            (
                "dns_records",
                &itertools::join(certificate.chain(targets), "\n"),
            ),
            ("url", &url),
        ])
    }
}

fn settings(domain: &DomainAssociation) -> impl Iterator<Item = &SubDomainSetting> {
    let subdomains = domain.sub_domains.iter();
    subdomains.filter_map(|subdomain| subdomain.sub_domain_setting())
}

impl Described for AmplifyDomain {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            in_app()
                .read("GetDomainAssociation")
                .write("CreateDomainAssociation UpdateDomainAssociation DeleteDomainAssociation"),
            // Amplify looks for the domain's zone with the caller's rights, in a read too.
            Grant::anywhere("route53").read("ListHostedZones"),
        ]
    }
}

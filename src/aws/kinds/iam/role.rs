//! An IAM role with one inline policy.

use aws_sdk_iam::types::Tag;
use percent_encoding::percent_decode_str;

use super::policy::{self, MAX_POLICY_CHARACTERS};
use crate::aws::kinds::prelude::*;
use crate::aws::scaled;
use crate::hint::problem;

const POLICY_NAME: &str = "corelift";
/// How long a new permission takes to reach every service. No call tells when it has.
const PROPAGATION: Duration = Duration::from_secs(10);

/// Outputs: `name`, `arn`, `id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub name: String,
    /// The trust policy document.
    pub trust: Value,
    /// The inline policy document.
    pub policy: Value,
    pub permissions_boundary: Option<String>,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for Role {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        ignores_case: true,
        replace_on: &[RENAME],
        ..Rules::named("role")
    };

    fn normalize(&mut self) {
        canonical(&mut self.trust);
        canonical(&mut self.policy);
    }

    fn widened(&self, live: &Self) -> Result<Option<Self>> {
        let Some(policy) = policy::widened(&self.policy, &live.policy) else {
            return Ok(None);
        };
        let size = policy.to_string().chars().count();
        if size > MAX_POLICY_CHARACTERS {
            return Err(problem(
                format!(
                    "the role `{}` has to hold its old and its new permissions during the change, \
                     which takes {size} characters, and IAM allows {MAX_POLICY_CHARACTERS}",
                    self.name
                ),
                "remove the old `iam_statements` in one deploy, and add the new ones in the next",
            ));
        }
        Ok(Some(Self {
            policy,
            ..self.clone()
        }))
    }

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let role = send!(cx.iam().get_role().role_name(&self.name));
        let policy = send!(
            cx.iam()
                .get_role_policy()
                .role_name(&self.name)
                .policy_name(POLICY_NAME)
        );
        let (role, policy) = tokio::join!(role, policy);
        let Some(reply) = role.found()? else {
            return Ok(None);
        };
        let role = present(reply.role, "role")?;
        let trust = document(role.assume_role_policy_document())?;
        let policy = document(
            policy
                .found()?
                .as_ref()
                .map(|reply| reply.policy_document()),
        )?;
        // A boundary that the config never named is somebody else's to manage.
        let boundary = role
            .permissions_boundary()
            .filter(|_| self.permissions_boundary.is_some());
        let permissions_boundary =
            boundary.and_then(|boundary| boundary.permissions_boundary_arn.clone());
        let tags = role.tags().iter().map(|tag| (tag.key(), tag.value()));
        let ownership = Ownership::of(&self.tags, tags).or_recorded(known, &role.role_id);
        let spec = |tags| Self {
            name: self.name.clone(),
            trust,
            policy,
            permissions_boundary,
            tags,
        };
        Ok(Some(ownership.live(
            Health::Ready,
            role_outputs(&role),
            spec,
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .iam()
            .create_role()
            .role_name(&self.name)
            .assume_role_policy_document(self.trust.to_string())
            .set_permissions_boundary(self.permissions_boundary.clone())
            .set_tags(tag_list(&self.tags)?);
        let made = create!(self, cx, request).await?;
        if let Made::Now(_) = made {
            self.put_policy(cx).await?;
        }
        made.outputs(|reply| Ok(role_outputs(&present(reply.role, "role")?)))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let (iam, name) = (cx.iam(), &self.name);
        let mut wanted = self.clone();
        wanted.normalize();
        if wanted.trust != live.spec.trust {
            send!(
                iam.update_assume_role_policy()
                    .role_name(name)
                    .policy_document(self.trust.to_string())
            )
            .await?;
        }
        match &self.permissions_boundary {
            same if *same == live.spec.permissions_boundary => {}
            Some(arn) => drop(
                send!(
                    iam.put_role_permissions_boundary()
                        .role_name(name)
                        .permissions_boundary(arn)
                )
                .await?,
            ),
            None => send!(iam.delete_role_permissions_boundary().role_name(name))
                .await
                .or_gone()?,
        }
        if wanted.policy != live.spec.policy {
            self.put_policy(cx).await?;
            let grants_more = policy::widened(&live.spec.policy, &wanted.policy).is_some();
            if grants_more && !cx.is_local {
                step::report("waiting for the new permissions to spread");
                step::pause(scaled(PROPAGATION)).await?;
            }
        }
        let (set, removed) = tag_changes(&live.spec.tags, &self.tags);
        if let Some(tags) = set {
            send!(iam.tag_role().role_name(name).set_tags(tag_list(&tags)?)).await?;
        }
        if removed.is_some() {
            send!(iam.untag_role().role_name(name).set_tag_keys(removed)).await?;
        }
        Ok(live.outputs.clone())
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let (iam, name) = (cx.iam(), &self.name);
        let lists = try_join!(
            list!(iam.list_role_policies().role_name(name), policy_names, marker => set_marker),
            list!(iam.list_attached_role_policies().role_name(name), attached_policies, marker => set_marker),
        );
        let (inline, attached) = lists.found()?.unwrap_or_default();
        for policy in inline {
            send!(iam.delete_role_policy().role_name(name).policy_name(policy))
                .await
                .or_gone()?;
        }
        for policy in attached {
            send!(
                iam.detach_role_policy()
                    .role_name(name)
                    .set_policy_arn(policy.policy_arn)
            )
            .await
            .or_gone()?;
        }
        send!(
            iam.delete_role().role_name(name),
            &[("DeleteConflict", "polic")]
        )
        .await
        .or_gone()
    }
}

impl Role {
    async fn put_policy(&self, cx: &Aws) -> Result<()> {
        let request = cx
            .iam()
            .put_role_policy()
            .role_name(&self.name)
            .policy_name(POLICY_NAME);
        send!(request.policy_document(self.policy.to_string()), MISSING)
            .await
            .map(drop)
    }
}

fn role_outputs(role: &aws_sdk_iam::types::Role) -> Outputs {
    outputs([
        ("name", &role.role_name),
        ("arn", &role.arn),
        ("id", &role.role_id),
    ])
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    built_list(tags, |key, value| {
        Tag::builder().key(key).value(value).build()
    })
}

/// IAM gives documents back URL-encoded.
fn document(encoded: Option<&str>) -> Result<Value> {
    let text = percent_decode_str(encoded.unwrap_or("null")).decode_utf8()?;
    serde_json::from_str(&text).context("IAM gave a policy that is not JSON")
}

/// IAM reorders lists of strings, writes a list of one as that string, and may add an empty `Sid`.
fn canonical(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, field| key != "Sid" || field != "");
            fields.values_mut().for_each(canonical);
        }
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
            items.dedup();
            if let [only] = items.as_mut_slice() {
                *value = only.take();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(canonical),
        _ => {}
    }
}

impl Described for Role {
    const CONSOLE_PAGE: Option<&'static str> = Some("iam/home#/roles/details/{name}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        let role = Grant::on("iam", [place.arn("iam", &format!("role/{}", self.name))]);
        let empowering = match &self.permissions_boundary {
            // A deployer that could lift the boundary could make itself an administrator.
            Some(arn) => role
                .clone()
                .write("CreateRole PutRolePolicy PutRolePermissionsBoundary")
                .when("iam:PermissionsBoundary", arn),
            None => role.clone().write("CreateRole PutRolePolicy"),
        };
        let others = role.read("GetRole GetRolePolicy").write(
            "UpdateAssumeRolePolicy TagRole UntagRole PassRole ListRolePolicies \
             ListAttachedRolePolicies DeleteRolePolicy DetachRolePolicy DeleteRole",
        );
        vec![others, empowering]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn policies_that_mean_the_same_are_equal() {
        let mut sent = json!({"Statement": [{"Action": ["b", "a", "b"], "Resource": ["*"]}]});
        let mut returned =
            json!({"Statement": [{"Sid": "", "Action": ["a", "b"], "Resource": "*"}]});
        canonical(&mut sent);
        canonical(&mut returned);
        assert_eq!(sent, returned);
    }
}

//! That a workload reads one of the user's secrets. Nothing on AWS is made or deleted for it: it
//! brings the secret's version into the graph, so that a new value makes a new release.

use crate::aws::SecretId;
use crate::aws::calls::SecretStatus;
use crate::aws::kinds::prelude::*;
use crate::hint::problem;

const VERSION_CHARACTERS: usize = 6;

/// Outputs: `version`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecretLink {
    pub to: SecretId,
}

#[async_trait(?Send)]
impl Kind for SecretLink {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["to"],
        changing_outputs: &["version"],
        ..Rules::named("secret_link")
    };

    /// A link exists only in the state.
    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        if known.is_empty() {
            return Ok(None);
        }
        let outputs = match self.to.status(cx).await? {
            SecretStatus::Missing => return Ok(None),
            SecretStatus::Set { version } => version_output(&version),
            // A plan with fewer rights than the deploy must not show a change.
            SecretStatus::Unreadable => known.clone(),
        };
        Ok(Some(Live::new(self.clone(), outputs)))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        match self.to.status(cx).await? {
            SecretStatus::Set { version } => Ok(version_output(&version)),
            SecretStatus::Unreadable => Ok(version_output("")),
            SecretStatus::Missing => Err(problem(
                format!("{} does not exist", self.to),
                "give it a value with `corelift secrets set`",
            )),
        }
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        self.create(cx).await
    }

    async fn delete(&self, _cx: &Aws, _outputs: &Outputs) -> Result<()> {
        Ok(())
    }
}

/// Short, as it counts against the limit on a workload's variables.
fn version_output(version: &str) -> Outputs {
    outputs([("version", &sha256_hex(version)[..VERSION_CHARACTERS])])
}

impl Described for SecretLink {
    fn grants(&self, place: &Place) -> Vec<Grant> {
        let arns = self.to.arns(place);
        vec![match self.to {
            SecretId::Secret(_) => Grant::on("secretsmanager", arns).read("DescribeSecret"),
            SecretId::Parameter(_) => Grant::on("ssm", arns).read("GetParameter"),
        }]
    }
}

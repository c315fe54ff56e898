//! A statement in a function's policy that lets a service invoke it.

use super::function::BUSY;
use crate::aws::kinds::prelude::*;

/// No outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    /// With the alias after it, for a statement in the alias's own policy.
    pub function_name: String,
    pub statement_id: String,
    /// Such as `apigateway.amazonaws.com`.
    pub principal: String,
    pub source_arn: String,
}

#[async_trait(?Send)]
impl Kind for Permission {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["function_name", "statement_id"],
        replace_on: &[
            ("function_name", "it belongs to its function"),
            ("statement_id", "AWS cannot rename it"),
        ],
        ..Rules::named("permission")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(reply) = send!(cx.lambda().get_policy().function_name(&self.function_name))
            .await
            .found()?
        else {
            return Ok(None);
        };
        let policy: Value = serde_json::from_str(&text(reply.policy))?;
        let mut statements = policy["Statement"].as_array().into_iter().flatten();
        let Some(statement) = statements.find(|statement| statement["Sid"] == self.statement_id)
        else {
            return Ok(None);
        };
        let spec = Self {
            principal: text(statement["Principal"]["Service"].as_str()),
            source_arn: text(statement["Condition"]["ArnLike"]["AWS:SourceArn"].as_str()),
            ..self.clone()
        };
        Ok(Some(Live::new(spec, Outputs::new())))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .lambda()
            .add_permission()
            .function_name(&self.function_name)
            .statement_id(&self.statement_id);
        let request = request
            .action("lambda:InvokeFunction")
            .principal(&self.principal)
            .source_arn(&self.source_arn);
        create!(self, cx, request, &[BUSY]).await?;
        Ok(Outputs::new())
    }

    /// Lambda cannot edit a statement.
    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        self.delete(cx, &live.outputs).await?;
        self.create(cx).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx
            .lambda()
            .remove_permission()
            .function_name(&self.function_name);
        send!(request.statement_id(&self.statement_id), &[BUSY])
            .await
            .or_gone()
    }
}

impl Described for Permission {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            Grant::on_parent("lambda", "function")
                .read("GetPolicy")
                .write("AddPermission RemovePermission"),
        ]
    }
}

//! A function's name for one of its versions. Moving it switches every new call at once.

use super::function::BUSY;
use crate::aws::kinds::prelude::*;

/// Outputs: `arn`, and `name`, which is the function's name with the alias after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alias {
    pub function_name: String,
    pub name: String,
    /// A number, or `$LATEST`.
    pub version: String,
}

#[async_trait(?Send)]
impl Kind for Alias {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["function_name", "name"],
        replace_on: &[RENAME, ("function_name", "it belongs to its function")],
        ..Rules::named("alias")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let request = cx.lambda().get_alias().function_name(&self.function_name);
        let Some(now) = send!(request.name(&self.name)).await.found()? else {
            return Ok(None);
        };
        let spec = Self {
            version: text(now.function_version),
            ..self.clone()
        };
        Ok(Some(Live::new(spec, self.outputs(cx))))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .lambda()
            .create_alias()
            .function_name(&self.function_name)
            .name(&self.name)
            .function_version(&self.version);
        create!(self, cx, request, &[BUSY]).await?;
        Ok(self.outputs(cx))
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        let request = cx
            .lambda()
            .update_alias()
            .function_name(&self.function_name)
            .name(&self.name)
            .function_version(&self.version);
        send!(request, &[BUSY]).await?;
        Ok(self.outputs(cx))
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx
            .lambda()
            .delete_alias()
            .function_name(&self.function_name)
            .name(&self.name);
        send!(request, &[BUSY]).await.or_gone()
    }
}

impl Alias {
    fn outputs(&self, cx: &Aws) -> Outputs {
        let name = format!("{}:{}", self.function_name, self.name);
        let arn = cx.place.arn("lambda", &format!("function:{name}"));
        outputs([("name", &name), ("arn", &arn)])
    }
}

impl Described for Alias {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            Grant::on_parent("lambda", "function")
                .read("GetAlias")
                .write("CreateAlias UpdateAlias DeleteAlias"),
        ]
    }
}

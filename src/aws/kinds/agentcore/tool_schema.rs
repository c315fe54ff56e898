//! A Lambda target's tools, in the subset of JSON Schema that a gateway knows.

use aws_sdk_bedrockagentcorecontrol::types::{SchemaDefinition, ToolDefinition};

use crate::aws::kinds::prelude::*;

/// One entry of a `tools.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GatewayTool {
    pub name: String,
    pub description: String,
    pub input_schema: ToolSchema,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<ToolSchema>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSchema {
    pub r#type: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub properties: BTreeMap<String, ToolSchema>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub required: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<Box<ToolSchema>>,
}

impl GatewayTool {
    pub(super) fn of(live: &ToolDefinition) -> Option<Self> {
        Some(Self {
            name: live.name.clone(),
            description: live.description.clone(),
            input_schema: ToolSchema::of(live.input_schema()?),
            output_schema: live.output_schema().map(ToolSchema::of),
        })
    }

    pub(super) fn definition(&self) -> Result<ToolDefinition> {
        let tool = ToolDefinition::builder()
            .name(&self.name)
            .description(&self.description);
        let output = self
            .output_schema
            .as_ref()
            .map(ToolSchema::definition)
            .transpose()?;
        Ok(tool
            .input_schema(self.input_schema.definition()?)
            .set_output_schema(output)
            .build()?)
    }
}

impl ToolSchema {
    fn of(live: &SchemaDefinition) -> Self {
        let properties = live.properties().into_iter().flatten();
        Self {
            r#type: live.r#type.to_string(),
            description: live.description.clone(),
            properties: properties
                .map(|(name, schema)| (name.clone(), Self::of(schema)))
                .collect(),
            required: live.required().iter().cloned().collect(),
            items: live.items().map(|items| Box::new(Self::of(items))),
        }
    }

    fn definition(&self) -> Result<SchemaDefinition> {
        let mut schema = SchemaDefinition::builder().r#type(self.r#type.as_str().into());
        for (name, property) in &self.properties {
            schema = schema.properties(name, property.definition()?);
        }
        for name in &self.required {
            schema = schema.required(name);
        }
        if let Some(items) = &self.items {
            schema = schema.items(items.definition()?);
        }
        Ok(schema.set_description(self.description.clone()).build()?)
    }
}

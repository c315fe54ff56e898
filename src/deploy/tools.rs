//! Reads what describes a gateway target's tools.

use std::path::Path;

use anyhow::{Context, Result};

use super::Project;
use super::sources::path;
use crate::build::{Builder, Recipe, templates};
use crate::config::tools::{self, OpenApi, ToolList};
use crate::stack::{ApiDescription, TargetInput};

const DEFAULT_SCHEMA: &str = "tools.json";
/// A gateway takes 1 MB inline, but an inline description is also part of every save of the state.
const LARGEST_INLINE_BYTES: usize = 256 << 10;

/// Fills in `input`, and gives the warnings.
pub(super) fn describe(
    project: &Project,
    name: &str,
    input: &mut TargetInput,
    builder: &Builder,
) -> Result<Vec<String>> {
    let target = &input.config;
    if target.mcp_url.is_some() || target.agent.is_some() {
        return Ok(Vec::new());
    }
    if let Some(file) = &target.openapi {
        let OpenApi { document, warnings } = OpenApi::read(&path(project, file), name)?;
        input.openapi = Some(if document.len() <= LARGEST_INLINE_BYTES {
            ApiDescription::Inline(document)
        } else {
            let is_json = document.trim_start().starts_with('{');
            ApiDescription::Stored {
                extension: if is_json { "json" } else { "yaml" },
                hash: builder.plan(&Recipe::Document(document))?.hash,
            }
        });
        return Ok(warnings);
    }
    let named = target.schema.as_ref().map(|file| path(project, file));
    let beside_code = target.source.as_ref();
    let beside_code = beside_code.map(|folder| path(project, folder).join(DEFAULT_SCHEMA));
    let list = match named.or(beside_code) {
        Some(file) => ToolList::parse(&file, &tools::read(&file)?, name)?,
        None => {
            let sample =
                templates::file("tools/tools.json").context("no sample tool is built in")?;
            ToolList::parse(Path::new(DEFAULT_SCHEMA), str::from_utf8(sample)?, name)?
        }
    };
    input.tools = serde_json::from_value(list.tools.into())?;
    input.constraints = list.constraints;
    Ok(list.warnings)
}

//! The `frontend` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The web app, on Amplify Hosting.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Frontend {
    /// Default true.
    pub enabled: Option<bool>,
    /// The frontend's folder. Default: the built-in template.
    pub source: Option<String>,
    /// Default `npm run build` where there is a `package.json`, else none.
    pub build_command: Option<String>,
    /// The folder to upload, inside `source`. Default `dist` after a build, else `source` itself.
    pub output: Option<String>,
}

impl Frontend {
    pub fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }
}

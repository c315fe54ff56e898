//! The `frontend` section.

use std::collections::BTreeMap;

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
    /// The variables that the build sees, such as `VITE_API_URL`. It gets none from your shell.
    pub environment: BTreeMap<String, String>,
}

impl Frontend {
    pub fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }
}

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
    /// The app's name, in the page and the invitation. Default: the stack's name.
    #[schemars(length(max = 60), pattern(r"^[^\x00-\x1f]*$"), extend("x-expected" = "one line of text"))]
    pub title: Option<String>,
    /// A domain of your own for the page.
    #[schemars(length(max = 64))]
    #[schemars(pattern(
        r"^([A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?\.)+[A-Za-z][A-Za-z0-9-]*[A-Za-z0-9]$"
    ))]
    #[schemars(extend("x-expected" = "a host name alone, such as chat.example.com"))]
    pub domain: Option<String>,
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

//! Amplify Hosting.

mod app;
mod branch;
mod headers;
mod site_content;
mod upload;

pub use app::AmplifyApp;
pub use branch::AmplifyBranch;
pub use site_content::SiteContent;

//! Amplify Hosting.

mod app;
mod branch;
mod domain;
mod headers;
mod site_content;
mod upload;

pub use app::AmplifyApp;
pub use branch::AmplifyBranch;
pub use domain::AmplifyDomain;
pub use site_content::SiteContent;

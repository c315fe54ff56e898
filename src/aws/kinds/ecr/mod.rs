//! ECR.

mod image;
mod layer_parts;
mod lifecycle_policy;
mod repository;

pub use image::Image;
pub use lifecycle_policy::LifecyclePolicy;
pub use repository::Repository;

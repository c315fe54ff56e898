//! Installs Python packages for any platform, with uv.

mod dependency;
mod export;
mod install;
mod local;
mod lock;
mod pyproject;
mod requirements;
mod requirements_file;
mod uv;
mod versions;
mod wheels;

pub use install::{NO_WHEEL_HINT, OwnPackage, PythonPackages};
pub use pyproject::{PYPROJECT, Pyproject};
pub use requirements::{Manifest, Requirements};
pub use uv::PythonTarget;

/// Amazon Linux 2023 and Debian's images both have a newer glibc than this asks for.
pub const ARM64: &str = "aarch64-manylinux_2_28";

//! Where a stack runs. The command line decides it, once.

use super::Borrowed;

#[derive(Clone, Debug, Default)]
pub enum Mode {
    #[default]
    Aws,
    /// All of it runs on this machine.
    Local,
    /// The agent, bridge and page run on this machine, and use a deployed stack for the rest.
    Remote(Box<Borrowed>),
}

impl Mode {
    /// Whether the workloads run on this machine.
    pub fn is_local(&self) -> bool {
        !matches!(self, Self::Aws)
    }

    pub fn borrowed(&self) -> Option<&Borrowed> {
        match self {
            Self::Remote(borrowed) => Some(borrowed),
            Self::Aws | Self::Local => None,
        }
    }
}

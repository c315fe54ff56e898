//! What only a developer's machine needs: reloading, and the ways out to a real account.

pub mod live;
pub mod relay;
pub mod remote;

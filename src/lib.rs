//! Plan, deploy and destroy an AG-UI agent app on Amazon Bedrock AgentCore.
//!
//! The product is the `corelift` binary; `docs/architecture.md` describes the modules.

#![cfg_attr(clippy, deny(warnings))]

mod agui;
mod aws;
mod build;
mod cli;
mod config;
mod deploy;
mod document;
mod emulator;
mod engine;
mod hint;
mod local;
mod operate;
mod platform;
mod stack;
mod starter;

pub use cli::main;

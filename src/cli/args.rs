//! The commands, and the flags that they all take.

use std::path::PathBuf;

use super::{
    completions, deploy, destroy, dev, eject, emulator, iam_policy, init, invoke, logs, plan,
    rollback, secrets, test, token, unlock, upgrade, users, verify,
};
use crate::config::DEFAULT_FILE;

macro_rules! examples {
    ($($line:literal),+) => { concat!("Examples:", $("\n  corelift ", $line),+) };
}

/// Put a whole AG-UI agent app on Amazon Bedrock AgentCore, or on this machine, from one config file
#[derive(Debug, clap::Parser)]
#[command(name = "corelift", version, max_term_width = 110)]
#[command(after_help = examples!("init my-app", "dev", "deploy"))]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The config file
    #[arg(short, long, global = true, value_name = "FILE", default_value = DEFAULT_FILE)]
    pub config: PathBuf,
    /// One of the config's `environments`, which is a stack of its own
    #[arg(long, global = true, value_name = "NAME")]
    pub env: Option<String>,
    /// Use the built-in emulator, with its data in .corelift/ beside the config, and not AWS
    #[arg(long, global = true)]
    pub local: bool,
    /// Overrides the config's `region` and the AWS profile's
    #[arg(long, global = true)]
    pub region: Option<String>,
    /// The AWS profile to sign in with
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// Print the result, or the failure, as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Log each call to AWS on stderr
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write a config and editable sources; never overwrites
    #[command(after_help = examples!("init my-app --pattern langgraph", "init --ci github"))]
    Init(init::Args),
    /// Merge newer versions of the files that `init` copied with your edits
    #[command(after_help = examples!("upgrade --dry-run", "upgrade --yes"))]
    Upgrade(upgrade::Args),
    /// Write a built-in part's source into the project, to edit it
    #[command(after_help = examples!("eject bridge"))]
    Eject(eject::Args),
    /// Check the config and the sources that it names, with no network
    #[command(after_help = examples!("validate --env prod"))]
    Validate,
    /// Show what a deploy would change; writes nothing to AWS
    #[command(after_help = examples!("plan --out reviewed.json", "plan --markdown --detailed-exitcode"))]
    Plan(plan::Args),
    /// Show the plan, stage and check the release, then switch users to it
    #[command(after_help = examples!("deploy --local --yes", "deploy --plan reviewed.json --yes"))]
    Deploy(deploy::Args),
    /// List the releases that are kept, newest first
    #[command(after_help = examples!("releases --env prod"))]
    Releases,
    /// Return to an earlier release, with no sources and no build
    #[command(after_help = examples!("rollback", "rollback --to 12 --env prod --yes"))]
    Rollback(rollback::Args),
    /// Remove everything that the stack holds
    #[command(after_help = examples!("destroy --env pr-42 --yes", "destroy --keep-data"))]
    Destroy(destroy::Args),
    /// Print the deployed stack's URLs and ids
    #[command(after_help = examples!("outputs --json"))]
    Outputs,
    /// Serve the whole app on this machine, and reload what you edit
    #[command(after_help = examples!("dev", "dev --port 4000", "dev --remote --env staging"))]
    Dev(dev::Args),
    /// Send the agent a message and print its answer
    #[command(after_help = examples!("invoke --local \"add three tasks\" --thread demo"))]
    Invoke(invoke::Args),
    /// Check the deployed stack end to end, or any AG-UI endpoint
    #[command(after_help = examples!("verify", "verify --url http://localhost:8080/invocations"))]
    Verify(verify::Args),
    /// Have the conversations in checks/ with the deployed agent, and compare its answers
    #[command(after_help = examples!("test --local", "test checks/starter.yaml --repeat 10 --junit checks.xml"))]
    Test(test::Args),
    /// Manage the people who may sign in
    #[command(subcommand, after_help = examples!("users add ada@example.com", "users list"))]
    Users(users::Action),
    /// Read a user's conversations, with your AWS credentials
    #[command(subcommand, after_help = examples!("threads list --user ada@example.com"))]
    Threads(super::threads::Action),
    /// Set, list and remove the secrets that the agent and the tools read
    #[command(subcommand, after_help = examples!("secrets set shop/api-key", "secrets list"))]
    Secrets(secrets::Action),
    /// Print an access token for the bridge and the agent
    #[command(after_help = examples!("token", "token --user ada@example.com"))]
    Token(token::Args),
    /// Show the live release, and each resource's health and drift
    #[command(after_help = examples!("status --env prod"))]
    Status,
    /// Print the logs of the agent, the bridge and the tools, merged by time
    #[command(after_help = examples!("logs agent --follow", "logs --since 2h --filter ERROR"))]
    Logs(logs::Args),
    /// Check this machine, the credentials and the account, and say how to fix them
    #[command(after_help = examples!("doctor --profile staging"))]
    Doctor,
    /// Clear the lock of a run that is dead
    #[command(after_help = examples!("unlock --yes"))]
    Unlock(unlock::Args),
    /// Print the least IAM policy that this config needs
    #[command(after_help = examples!("iam-policy --read-only > plan-policy.json"))]
    IamPolicy(iam_policy::Args),
    /// Print the config's JSON Schema
    #[command(after_help = examples!("schema > corelift.schema.json"))]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = examples!("completions bash >> ~/.bashrc"))]
    Completions(completions::Args),
    /// Serve the AWS emulator alone, for tests and other clients
    #[command(after_help = examples!("emulator --port 0 --timing aws --time-scale 0.1"))]
    Emulator(emulator::Args),
}

//! `corelift users disable`, `enable`, `export` and `remove`

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{TryStreamExt, future};
use serde::Serialize;
use serde_json::json;

use super::app::App;
use super::prompt::Consent;
use super::view::FORMAT_VERSION;
use super::view::failure::{self, Reported};
use crate::deploy::Deployed;

pub async fn set_enabled(app: &App, deployed: &Deployed, email: &str, enabled: bool) -> Result<()> {
    let person = deployed.person(Some(email)).await?;
    person.set_enabled(enabled).await?;
    let done = if enabled { "Enabled" } else { "Disabled" };
    app.out.text(format!("{done} {email}"))?;
    app.out.json(json!({"email": email, "enabled": enabled}))
}

/// One JSON document, written an item at a time.
pub async fn export(app: &App, deployed: &Deployed, email: &str) -> Result<()> {
    let person = deployed.person(Some(email)).await?;
    app.out.fragment(&format!(
        "{{\"format_version\":{FORMAT_VERSION},\"email\":{},\"accounts\":{}",
        json!(email),
        json!(person.accounts)
    ))?;
    let lists = async {
        write_list(app, "threads", person.threads()).await?;
        write_list(app, "memory_events", person.memory_events()).await?;
        write_list(app, "memory_records", person.memory_records()).await
    };
    match lists.await {
        Ok(()) => app.out.result("}"),
        Err(error) if app.out.is_json() => {
            let described = failure::describe(&error);
            app.out.result(format!("],\n\"error\":{described}}}"))?;
            Err(Reported::already(error))
        }
        // Left open, so that no program takes it for a whole export.
        Err(error) => Err(error),
    }
}

pub async fn remove(app: &App, deployed: &Deployed, email: &str, yes: bool) -> Result<()> {
    let person = deployed.person(Some(email)).await?;
    let consent = Consent::new(yes, "users remove")?;
    let (threads, events, records) = tokio::try_join!(
        count(person.listed_threads()),
        count(person.memory_events()),
        count(person.memory_records())
    )?;
    app.out.note(format!(
        "This erases the account of {email} for good, with\n  \
         conversations: {threads}\n  Memory events: {events}\n  long-term records: {records}"
    ));
    consent.ask("Erase them?").await?;
    person.erase(|doing| app.out.note(doing)).await?;
    app.out.text(format!("Removed {email}"))?;
    app.out.json(json!({
        "email": email,
        "removed": true,
        "erased": {"threads": threads, "memory_events": events, "memory_records": records},
    }))
}

async fn write_list<T: Serialize>(
    app: &App,
    name: &str,
    mut items: BoxStream<'_, Result<T>>,
) -> Result<()> {
    app.out.fragment(&format!(",\n\"{name}\":["))?;
    let mut separator = "";
    while let Some(item) = items.try_next().await? {
        app.out.fragment(&format!("{separator}\n{}", json!(item)))?;
        separator = ",";
    }
    app.out.fragment("]")
}

async fn count<T>(items: BoxStream<'_, Result<T>>) -> Result<usize> {
    items.try_fold(0, |count, _| future::ok(count + 1)).await
}

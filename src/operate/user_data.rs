//! What the stack holds of a user: reading it, locking them out of it, and erasing it.

use std::time::Duration;

use anyhow::Result;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::Value;

use crate::aws::calls::{self, Conversations, Head, UserMemory, UserSummary};
use crate::aws::scaled;
use crate::deploy::Deployed;
use crate::stack::{WorkloadId, address};

/// How long after an event Memory may still extract a record from it.
const EXTRACTION_LAG: SignedDuration = SignedDuration::from_mins(2);
const THREADS_AT_ONCE: usize = 8;
const LEASE_POLL: Duration = Duration::from_millis(500);
/// A bridge notices a lock-out within seconds, and a dead one's lease is over by then too.
const LEASE_POLLS: u32 = 40;

#[derive(Serialize)]
pub struct ListedThread {
    pub id: String,
    pub title: String,
    pub agent: Option<String>,
    pub updated_at: Timestamp,
}

#[derive(Serialize)]
pub struct Thread {
    #[serde(flatten)]
    pub listed: ListedThread,
    pub messages: Vec<Value>,
    pub state: Value,
    /// The AG-UI events of a run that has not ended, which `messages` does not include yet.
    pub unfinished_run: Vec<Value>,
}

/// The accounts with one address. A company's sign-in can give it a second.
pub struct Person<'a> {
    deployed: &'a Deployed,
    pub accounts: Vec<UserSummary>,
    /// The `sub` of each token that is theirs.
    ids: Vec<String>,
    table: Conversations<'a>,
}

impl Deployed {
    /// The user with this address, or else the operator.
    pub async fn person(&self, email: Option<&str>) -> Result<Person<'_>> {
        let recorded = |id: &str, output: &str| {
            let value = self.state.output(id, output);
            value.ok_or_else(|| self.missing("is not deployed in full"))
        };
        let cx = &self.session.aws;
        let table = recorded(WorkloadId::Bridge.address().child("table").id(), "name")?;
        let (accounts, ids) = match email {
            None => {
                let operator = recorded(address::OPERATOR_CLIENT.id(), "id")?;
                (Vec::new(), vec![operator.to_owned()])
            }
            Some(email) => {
                let accounts = self.accounts_of(email).await?;
                let ids = accounts.iter().map(|it| it.sub.clone()).collect();
                (accounts, ids)
            }
        };
        Ok(Person {
            deployed: self,
            accounts,
            ids,
            table: Conversations { cx, table },
        })
    }
}

impl Person<'_> {
    /// In order of id.
    pub fn listed_threads(&self) -> BoxStream<'_, Result<ListedThread>> {
        self.live_heads().map_ok(|head| listed(&head)).boxed()
    }

    pub fn threads(&self) -> BoxStream<'_, Result<Thread>> {
        let threads = self.live_heads().map_ok(|head| self.read(head));
        threads.try_buffered(THREADS_AT_ONCE).boxed()
    }

    pub async fn thread(&self, id: &str) -> Result<Option<Thread>> {
        for user in &self.ids {
            if let Some(head) = self.table.head(user, id).await?.filter(Head::is_live) {
                return self.read(head).await.map(Some);
            }
        }
        Ok(None)
    }

    pub fn memory_events(&self) -> BoxStream<'_, Result<Value>> {
        let memories = stream::iter(self.memories());
        memories.flat_map(UserMemory::events).boxed()
    }

    pub fn memory_records(&self) -> BoxStream<'_, Result<Value>> {
        let memories = stream::iter(self.memories());
        memories.then(UserMemory::records).try_flatten().boxed()
    }

    /// Cognito's tokens stay valid until they expire, so the bridge is told as well.
    pub async fn set_enabled(&self, enabled: bool) -> Result<()> {
        let pool = self.deployed.output("user_pool_id")?;
        for account in &self.accounts {
            self.table.set_locked_out(&account.sub, !enabled).await?;
            calls::set_user_enabled(self.table.cx, pool, &account.username, enabled).await?;
        }
        Ok(())
    }

    /// The accounts go last: until then, running this again finds whatever is left.
    pub async fn erase(&self, say: impl Fn(&str)) -> Result<()> {
        self.set_enabled(false).await?;
        for user in &self.ids {
            let erase = |head| self.erase_thread(user, head);
            let heads = self.table.heads(user);
            heads
                .try_for_each_concurrent(THREADS_AT_ONCE, erase)
                .await?;
        }
        let is_local = self.deployed.session.project.location.mode.is_local();
        for memory in self.memories() {
            let newest = memory.erase_events().await?;
            let lag = newest.map(|at| EXTRACTION_LAG - Timestamp::now().duration_since(at));
            if let Some(lag) = lag.filter(|lag| lag.is_positive() && !is_local) {
                say("Waiting for what Memory is still learning from their last turn");
                tokio::time::sleep(scaled(lag.min(EXTRACTION_LAG).unsigned_abs())).await;
            }
            memory.erase_records().await?;
        }
        let pool = self.deployed.output("user_pool_id")?;
        for account in &self.accounts {
            self.table.erase_account(&account.sub).await?;
            calls::remove_user(self.table.cx, pool, &account.username).await?;
        }
        Ok(())
    }

    /// A run in progress would go on writing, to the table and to Memory.
    async fn erase_thread(&self, user: &str, head: Head) -> Result<()> {
        let mut is_leased = head.is_leased();
        for _ in 0..LEASE_POLLS {
            if !is_leased {
                break;
            }
            tokio::time::sleep(LEASE_POLL).await;
            let now = self.table.head(user, head.id()).await?;
            is_leased = now.is_some_and(|head| head.is_leased());
        }
        self.table.erase(&head).await
    }

    fn live_heads(&self) -> BoxStream<'_, Result<Head>> {
        let lists: Vec<_> = self.ids.iter().map(|id| self.table.heads(id)).collect();
        let heads = stream::iter(lists).flatten();
        heads
            .try_filter(|head| future::ready(head.is_live()))
            .boxed()
    }

    async fn read(&self, head: Head) -> Result<Thread> {
        let content = self.table.content(&head).await?;
        let messages = content.saved["messages"].as_array().cloned();
        Ok(Thread {
            listed: listed(&head),
            messages: messages.unwrap_or_default(),
            state: content.saved["state"].clone(),
            unfinished_run: content.unsaved,
        })
    }

    fn memories(&self) -> Vec<UserMemory<'_>> {
        let Some(memory_id) = self.deployed.state.output(address::MEMORY.id(), "id") else {
            return Vec::new();
        };
        let memories = self.ids.iter().map(|user| UserMemory {
            cx: self.table.cx,
            memory_id,
            user,
        });
        memories.collect()
    }
}

fn listed(head: &Head) -> ListedThread {
    ListedThread {
        id: head.id().to_owned(),
        title: head.title().to_owned(),
        agent: head.agent().map(str::to_owned),
        updated_at: head.updated_at(),
    }
}

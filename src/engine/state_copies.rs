//! Copies of the state as each of the last deploys left it, from which a corrupt one is restored.

use anyhow::Result;
use jiff::Timestamp;

use super::{State, Store, state};

const PREFIX: &str = "states/";
const KEPT: usize = 20;

/// A key is a number, since the clocks of two machines may differ, and then the time.
pub(super) async fn keep(store: &dyn Store, state: &State) -> Result<()> {
    let earlier = store.list(PREFIX).await?;
    let numbers = earlier
        .iter()
        .filter_map(|key| key.strip_prefix(PREFIX)?.split('-').next()?.parse().ok());
    let number: u64 = numbers.max().unwrap_or(0);
    let time = Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
    let key = format!("{PREFIX}{:08}-{time}.json", number + 1);
    store
        .put(&key, &serde_json::to_vec_pretty(state)?, None)
        .await?;
    for key in earlier.iter().rev().skip(KEPT - 1) {
        store.delete(key, None).await?;
    }
    Ok(())
}

pub(super) async fn newest_key(store: &dyn Store) -> Result<Option<String>> {
    Ok(store.list(PREFIX).await?.pop())
}

/// The newest copy that can be read.
pub async fn newest(store: &dyn Store) -> Result<Option<State>> {
    for key in store.list(PREFIX).await?.iter().rev() {
        if let Some(stored) = store.get(key).await?
            && let Ok(state) = state::parse(&stored.bytes, key)
        {
            return Ok(Some(state));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::store::memory::MemoryStore;

    #[tokio::test]
    async fn the_last_copies_are_kept() {
        let (store, mut state) = (MemoryStore::default(), State::default());
        for number in 0..KEPT + 5 {
            state.provenance = number.into();
            keep(&store, &state).await.unwrap();
        }
        assert_eq!(store.list(PREFIX).await.unwrap().len(), KEPT);
        assert_eq!(newest(&store).await.unwrap(), Some(state));
    }
}

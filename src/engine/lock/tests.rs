use super::*;
use crate::engine::store::memory::MemoryStore;
use crate::hint::explain;

async fn acquire(store: &Arc<MemoryStore>, who: &str, seconds: u64) -> Result<Lock> {
    let claim = Claim {
        who: who.into(),
        operation: "deploy".into(),
        lease: Duration::from_secs(seconds),
    };
    Lock::acquire(store.clone(), &claim).await
}

fn move_clock(store: &MemoryStore, seconds: i64) {
    *store.ahead.lock() += SignedDuration::from_secs(seconds);
}

async fn until(happened: impl Fn() -> bool) {
    while !happened() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn a_second_run_is_refused_until_the_first_releases() {
    let store = Arc::default();
    let first = acquire(&store, "ada", 60).await.unwrap();
    let refusal = acquire(&store, "bob", 60).await.err().unwrap();
    assert!(explain(&refusal).message.contains("held by ada"));
    first.release().await.unwrap();
    acquire(&store, "bob", 60).await.unwrap();
}

#[tokio::test]
async fn only_the_stores_clock_ends_a_lease() {
    for store_is_ahead_by in [-240, 240] {
        let store = Arc::<MemoryStore>::default();
        move_clock(&store, store_is_ahead_by);
        let _first = acquire(&store, "ada", 60).await.unwrap();
        move_clock(&store, 30);
        assert!(acquire(&store, "bob", 60).await.is_err());
        move_clock(&store, 31);
        acquire(&store, "bob", 60).await.unwrap();
    }
}

#[tokio::test]
async fn a_lock_that_names_no_lease_lasts_until_the_store_reaches_its_expiry() {
    let store = Arc::<MemoryStore>::default();
    let now = Timestamp::now();
    let lock = serde_json::json!({
        "format_version": 1, "id": "x", "who": "ada", "operation": "deploy", "since": now, "expires": now,
    });
    move_clock(&store, -120);
    store
        .put(KEY, lock.to_string().as_bytes(), None)
        .await
        .unwrap();
    assert!(acquire(&store, "bob", 60).await.is_err());
    move_clock(&store, 121);
    acquire(&store, "bob", 60).await.unwrap();
}

#[tokio::test]
async fn a_stalled_renewal_does_not_use_up_the_lease() {
    let store = Arc::<MemoryStore>::default();
    let lock = acquire(&store, "ada", 4).await.unwrap();
    let expiry = || *lock.lease.expires.lock();
    *store.stalls.lock() = true;
    let first = expiry();
    lock.lease
        .guard(async {
            until(|| expiry() > first).await;
            Ok(())
        })
        .await
        .unwrap();
    assert!(!*store.stalls.lock());
}

#[tokio::test]
async fn a_lock_is_released_after_a_renewal_that_got_no_answer() {
    let store = Arc::<MemoryStore>::default();
    let lock = acquire(&store, "ada", 4).await.unwrap();
    *store.stalls.lock() = true;
    until(|| !*store.stalls.lock()).await;
    lock.release().await.unwrap();
    assert!(store.get(KEY).await.unwrap().is_none());
}

#[tokio::test]
async fn a_holder_whose_lock_was_cleared_stops_and_leaves_the_next_ones() {
    let store = Arc::<MemoryStore>::default();
    let first = acquire(&store, "ada", 2).await.unwrap();
    let found = Found::read(store.as_ref()).await.unwrap().unwrap();
    found.clear(store.as_ref()).await.unwrap();
    let _second = acquire(&store, "bob", 60).await.unwrap();
    let work = first.lease.guard(std::future::pending::<Result<()>>());
    assert!(work.await.unwrap_err().is::<LeaseLost>());
    first.release().await.unwrap();
    assert_eq!(holder(store.as_ref()).await.unwrap().unwrap().who, "bob");
}

//! A machine client's secrets. Cognito tells the one that it made with the client whenever it is
//! asked, so corelift stores none; it never tells one that was added in a rotation.

use anyhow::{Context, Result};

use super::Aws;
use super::fault::{MISSING, Tolerant, present};
use super::retry::{Backoff, send};
use crate::hint::problem;

pub struct AddedSecret {
    pub id: String,
    pub value: String,
}

/// `None` once it has been rotated out.
pub async fn original(cx: &Aws, pool_id: &str, client_id: &str) -> Result<Option<String>> {
    let request = cx.cognito().describe_user_pool_client();
    let request = request.user_pool_id(pool_id).client_id(client_id);
    // The client may have been made a moment ago.
    let reply = Backoff::brief(MISSING)
        .run(|| request.clone().send())
        .await?;
    Ok(present(reply.user_pool_client, "app client")?.client_secret)
}

/// False also for a client that is gone.
pub async fn is_rotated(cx: &Aws, pool_id: &str, client_id: &str) -> Result<bool> {
    let request = cx.cognito().describe_user_pool_client();
    let reply = send!(request.user_pool_id(pool_id).client_id(client_id))
        .await
        .found()?;
    let client = reply.and_then(|reply| reply.user_pool_client);
    Ok(client.is_some_and(|client| client.client_secret.is_none()))
}

pub async fn add(cx: &Aws, pool_id: &str, client_id: &str) -> Result<AddedSecret> {
    let request = cx.cognito().add_user_pool_client_secret();
    let reply = send!(request.user_pool_id(pool_id).client_id(client_id)).await;
    let reply = reply.unless(&[("LimitExceeded", "")]).with_context(|| {
        format!("the secret of the app client {client_id} was rotated, and none could be added")
    })?;
    let Some(reply) = reply else {
        return Err(problem(
            format!(
                "the app client {client_id} has two rotated secrets, so corelift can neither read one nor add its own"
            ),
            "finish the rotation: delete the secret that you no longer use",
        ));
    };
    let secret = present(reply.client_secret_descriptor, "client secret")?;
    Ok(AddedSecret {
        id: present(secret.client_secret_id, "secret's id")?,
        value: present(secret.client_secret_value, "secret's value")?,
    })
}

pub async fn delete(cx: &Aws, pool_id: &str, client_id: &str, id: &str) -> Result<()> {
    let request = cx.cognito().delete_user_pool_client_secret();
    let request = request.user_pool_id(pool_id).client_id(client_id);
    send!(request.client_secret_id(id)).await.or_gone()
}

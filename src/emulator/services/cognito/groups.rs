//! A pool's groups, which its users' tokens name.

use serde_json::{Value, json};

use super::pools::Pool;
use super::users::{self, User};
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Error, Fields, Result};

fn missing() -> Error {
    Error::not_found("Group not found.")
}

/// The pool and the group that the request names.
fn named(call: &Call) -> Result<(Pool, &str)> {
    let (pool, name) = (Pool::of(call)?, call.text("GroupName"));
    pool.groups.get(name).ok_or_else(missing)?;
    Ok((pool, name))
}

pub fn dated(settings: &Value) -> Value {
    settings.merged(json!({"CreationDate": now(), "LastModifiedDate": now()}))
}

pub fn create(call: &Call) -> Result<Value> {
    let group = dated(&call.input);
    Pool::change(call, |pool| {
        match pool
            .groups
            .insert(call.text("GroupName").into(), group.clone())
        {
            Some(_) => Err(Error::new(
                "GroupExistsException",
                "A group with the name already exists.",
            )),
            None => Ok(json!({"Group": group})),
        }
    })
}

pub fn get(call: &Call) -> Result<Value> {
    let (pool, name) = named(call)?;
    Ok(json!({"Group": pool.groups[name]}))
}

pub fn update(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        let group = pool
            .groups
            .get_mut(call.text("GroupName"))
            .ok_or_else(missing)?;
        *group = group
            .merged(call.input.clone())
            .merged(json!({"LastModifiedDate": now()}));
        Ok(json!({"Group": group}))
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    let (pool, name) = named(call)?;
    for member in members_of(call, &pool, name)? {
        User::change(&call.cloud, &pool, &member.username, |user| {
            user.groups.remove(name);
            Ok(())
        })?;
    }
    Pool::change(call, |pool| Ok(pool.groups.remove(name)))?;
    Ok(json!({}))
}

pub fn list(call: &Call) -> Result<Value> {
    let page = call.page(Pool::of(call)?.groups, "NextToken", "Limit", 60)?;
    Ok(json!({"Groups": page.items, "NextToken": page.next}))
}

pub fn add_member(call: &Call) -> Result<Value> {
    let (pool, name) = named(call)?;
    User::change(&call.cloud, &pool, call.text("Username"), |user| {
        user.groups.insert(name.to_owned());
        Ok(())
    })?;
    Ok(json!({}))
}

pub fn remove_member(call: &Call) -> Result<Value> {
    let (pool, name) = named(call)?;
    User::change(&call.cloud, &pool, call.text("Username"), |user| {
        user.groups.remove(name);
        Ok(())
    })?;
    Ok(json!({}))
}

pub fn of_user(call: &Call) -> Result<Value> {
    let mut pool = Pool::of(call)?;
    let user = User::find(&call.cloud, &pool, call.text("Username"))?.ok_or_else(users::missing)?;
    pool.groups.retain(|name, _| user.groups.contains(name));
    let page = call.page(pool.groups, "NextToken", "Limit", 60)?;
    Ok(json!({"Groups": page.items, "NextToken": page.next}))
}

pub fn members(call: &Call) -> Result<Value> {
    let (pool, name) = named(call)?;
    let members = members_of(call, &pool, name)?;
    let described = members
        .iter()
        .map(|user| (&user.username, user.description()));
    let page = call.page(described, "NextToken", "Limit", 60)?;
    Ok(json!({"Users": page.items, "NextToken": page.next}))
}

fn members_of(call: &Call, pool: &Pool, group: &str) -> Result<Vec<User>> {
    let users = users::table(&call.cloud, pool)?;
    let users = users.lock();
    let members = users
        .rows()
        .values()
        .filter(|user| user.groups.contains(group));
    Ok(members.cloned().collect())
}

//! The endpoints behind "Sign up" and "Forgot password?".

use axum::Form;
use axum::extract::Query;
use serde_json::Value;

use super::login::{Authorization, MISMATCH, PageResult, redirect};
use super::oauth::Visit;
use super::sessions::Tickets;
use crate::emulator::Fields;

/// Shows that this browser chose the account's password, so the code signs it in.
const SIGNED_UP: &str = "signed up";
const SIGNED_UP_SECONDS: f64 = 3600.0;

pub async fn show_sign_up(visit: Visit, Query(query): Query<Value>) -> PageResult {
    Ok(Authorization::new(&visit, &query)?
        .pages()
        .sign_up("", None))
}

pub async fn sign_up(
    visit: Visit,
    Query(query): Query<Value>,
    Form(form): Form<Value>,
) -> PageResult {
    let request = Authorization::new(&visit, &query)?;
    let (pages, name) = (request.pages(), form.text("username").trim());
    if form["password"] != form["confirmation"] {
        return Ok(pages.sign_up(name, Some(MISMATCH)));
    }
    Ok(
        match request.authority.sign_up(name, form.text("password"), &[]) {
            Ok(user) => {
                let purpose = [SIGNED_UP, &user.username];
                let ticket = Tickets::issue(&visit.cloud, &purpose, SIGNED_UP_SECONDS, Value::Null);
                pages.confirm(name, &ticket, None)
            }
            Err(error) => pages.sign_up(name, Some(&error.message)),
        },
    )
}

pub async fn confirm(
    visit: Visit,
    Query(query): Query<Value>,
    Form(form): Form<Value>,
) -> PageResult {
    let request = Authorization::new(&visit, &query)?;
    let (pages, name, ticket) = (request.pages(), form.text("username"), form.text("session"));
    if form.has("resend") {
        let problem = request
            .authority
            .resend_code(name)
            .err()
            .map(|error| error.message);
        return Ok(pages.confirm(name, ticket, problem.as_deref()));
    }
    Ok(
        match request
            .authority
            .confirm_sign_up(name, form.text("code").trim())
        {
            Ok(user) => match Tickets::take(&visit.cloud, &[SIGNED_UP, &user.username], ticket) {
                Some(_) => request.sign_in(&visit, &user),
                None => redirect(&pages.url("login")),
            },
            Err(error) => pages.confirm(name, ticket, Some(&error.message)),
        },
    )
}

pub async fn show_forgot_password(visit: Visit, Query(query): Query<Value>) -> PageResult {
    Ok(Authorization::new(&visit, &query)?
        .pages()
        .forgot_password("", None))
}

pub async fn forgot_password(
    visit: Visit,
    Query(query): Query<Value>,
    Form(form): Form<Value>,
) -> PageResult {
    let request = Authorization::new(&visit, &query)?;
    let (pages, name) = (request.pages(), form.text("username").trim());
    Ok(match request.authority.forgot_password(name) {
        Ok(()) => pages.reset_password(name, "", None),
        Err(error) => pages.forgot_password(name, Some(&error.message)),
    })
}

pub async fn reset_password(
    visit: Visit,
    Query(query): Query<Value>,
    Form(form): Form<Value>,
) -> PageResult {
    let request = Authorization::new(&visit, &query)?;
    let (pages, name, code) = (
        request.pages(),
        form.text("username"),
        form.text("code").trim(),
    );
    if form["new_password"] != form["confirmation"] {
        return Ok(pages.reset_password(name, code, Some(MISMATCH)));
    }
    Ok(
        match request
            .authority
            .reset_password(name, code, form.text("new_password"))
        {
            Ok(_) => redirect(&pages.url("login")),
            Err(error) => pages.reset_password(name, code, Some(&error.message)),
        },
    )
}

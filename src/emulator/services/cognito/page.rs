//! The pages that stand in for Cognito's managed login.

use axum::response::{Html, IntoResponse, Response};
use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};
use http::{StatusCode, header};

const STYLE: &str = include_str!("page.css");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";

/// Each form posts to the page's own address, which carries the authorization request.
pub fn sign_in(app: &str, by_email: bool, username: &str, problem: Option<&str>) -> Response {
    let (label, mode) = if by_email {
        ("Email address", "email")
    } else {
        ("Username", "text")
    };
    let form = format!(
        r#"<form method="post">
<label>{label}<input name="username" inputmode="{mode}" autocomplete="username" autocapitalize="none" value="{}" required autofocus></label>
<label>Password<input name="password" type="password" autocomplete="current-password" required></label>
<button type="submit">Sign in</button>
</form>"#,
        attribute(username)
    );
    page(
        StatusCode::OK,
        "Sign in",
        &format!("to continue to {app}"),
        problem,
        &form,
    )
}

pub fn new_password(session: &str, problem: Option<&str>) -> Response {
    let form = format!(
        r#"<form method="post">
<input name="session" type="hidden" value="{}">
<label>New password<input name="new_password" type="password" autocomplete="new-password" required autofocus></label>
<label>Confirm new password<input name="confirmation" type="password" autocomplete="new-password" required></label>
<button type="submit">Change password</button>
</form>"#,
        attribute(session)
    );
    page(
        StatusCode::OK,
        "Change password",
        "Your temporary password works only once.",
        problem,
        &form,
    )
}

pub fn refusal(status: StatusCode, problem: &str) -> Response {
    page(
        status,
        "Something went wrong",
        "The sign-in request was refused.",
        Some(problem),
        "",
    )
}

fn page(
    status: StatusCode,
    title: &str,
    lead: &str,
    problem: Option<&str>,
    form: &str,
) -> Response {
    let alert = problem.map(|problem| format!(r#"<p role="alert">{}</p>"#, text(problem)));
    let html = format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{STYLE}</style>
<main><h1>{title}</h1><p>{}</p>{}{form}</main>
<footer>Local sign-in by corelift. On AWS, Amazon Cognito serves this page.</footer>
</html>"#,
        text(lead),
        alert.unwrap_or_default()
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, headers, Html(html)).into_response()
}

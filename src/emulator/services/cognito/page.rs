//! The pages that stand in for Cognito's managed login.

use axum::response::{Html, IntoResponse, Response};
use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};
use http::{StatusCode, header};

use super::clients::OWN_USERS;
use super::mail::MAILBOX;
use super::pools::Pool;
use crate::emulator::Fields;

const STYLE: &str = include_str!("page.css");
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'";

const NEW_PASSWORD: &str = r#"<label>New password<input name="new_password" type="password" autocomplete="new-password" required></label>
<label>Confirm new password<input name="confirmation" type="password" autocomplete="new-password" required></label>"#;

/// The pages of one authorization request, which every link and form carries on.
pub struct Pages<'a> {
    pub pool: &'a Pool,
    /// Those of the client.
    pub providers: Vec<&'a str>,
    /// Where the domain's pages stand under the origin.
    pub path: &'a str,
    pub query: String,
}

impl Pages<'_> {
    pub fn url(&self, name: &str) -> String {
        format!("{}/{name}?{}", self.path, self.query)
    }

    fn link(&self, name: &str, label: &str) -> String {
        format!(
            r#"<p><a href="{}">{label}</a></p>"#,
            attribute(&self.url(name))
        )
    }

    fn form(&self, name: &str, fields: &[&str], button: &str) -> String {
        format!(
            r#"<form method="post" action="{}">{}<button type="submit">{button}</button></form>"#,
            attribute(&self.url(name)),
            fields.concat()
        )
    }

    fn username(&self, value: &str) -> String {
        let (label, mode) = if self.pool.signs_in_by_email() {
            ("Email address", "email")
        } else {
            ("Username", "text")
        };
        format!(
            r#"<label>{label}<input name="username" inputmode="{mode}" autocomplete="username" autocapitalize="none" value="{}" required autofocus></label>"#,
            attribute(value)
        )
    }

    fn lead(&self) -> String {
        format!("to continue to {}", self.pool.settings.text("Name"))
    }

    pub fn sign_in(&self, username: &str, problem: Option<&str>) -> Response {
        let mut content = String::new();
        for name in self.providers.iter().filter(|name| **name != OWN_USERS) {
            let encoded: String = form_urlencoded::byte_serialize(name.as_bytes()).collect();
            let url = format!(
                "{}&identity_provider={encoded}",
                self.url("oauth2/authorize")
            );
            content += &format!(
                r#"<a class="provider" href="{}">Continue with {}</a>"#,
                attribute(&url),
                text(name)
            );
        }
        if self.providers.contains(&OWN_USERS) {
            let password = r#"<label>Password<input name="password" type="password" autocomplete="current-password" required></label>"#;
            content += &self.form("login", &[&self.username(username), password], "Sign in");
            content += &self.link("forgotPassword", "Forgot password?");
            if self.pool.allows_sign_up() {
                content += &self.link("signup", "Sign up");
            }
        }
        page(StatusCode::OK, "Sign in", &self.lead(), problem, &content)
    }

    pub fn sign_up(&self, username: &str, problem: Option<&str>) -> Response {
        if !self.pool.allows_sign_up() {
            return refusal(StatusCode::FORBIDDEN, "This app takes only invited users.");
        }
        let passwords = r#"<label>Password<input name="password" type="password" autocomplete="new-password" required></label>
<label>Confirm password<input name="confirmation" type="password" autocomplete="new-password" required></label>"#;
        let content = self.form("signup", &[&self.username(username), passwords], "Sign up")
            + &self.link("login", "Back to sign-in");
        page(StatusCode::OK, "Sign up", &self.lead(), problem, &content)
    }

    pub fn confirm(&self, username: &str, session: &str, problem: Option<&str>) -> Response {
        let known = hidden("username", username) + &hidden("session", session);
        let content = self.form("confirm", &[&known, &code_field("")], "Confirm account")
            + &self.form(
                "confirm",
                &[&known, &hidden("resend", "yes")],
                "Send a new code",
            );
        page(
            StatusCode::OK,
            "Confirm your account",
            &code_lead(username),
            problem,
            &content,
        )
    }

    pub fn forgot_password(&self, username: &str, problem: Option<&str>) -> Response {
        let content = self.form("forgotPassword", &[&self.username(username)], "Send a code")
            + &self.link("login", "Back to sign-in");
        page(
            StatusCode::OK,
            "Forgot password",
            "We will mail you a code.",
            problem,
            &content,
        )
    }

    pub fn reset_password(&self, username: &str, code: &str, problem: Option<&str>) -> Response {
        let fields: [&str; 3] = [
            &hidden("username", username),
            &code_field(code),
            NEW_PASSWORD,
        ];
        let content = self.form("confirmForgotPassword", &fields, "Change password")
            + &self.link("forgotPassword", "Ask for a new code");
        page(
            StatusCode::OK,
            "Reset password",
            &code_lead(username),
            problem,
            &content,
        )
    }

    pub fn new_password(&self, session: &str, problem: Option<&str>) -> Response {
        let content = self.form(
            "login",
            &[&hidden("session", session), NEW_PASSWORD],
            "Change password",
        );
        let lead = "Your temporary password works only once.";
        page(StatusCode::OK, "Change password", lead, problem, &content)
    }
}

fn hidden(name: &str, value: &str) -> String {
    format!(
        r#"<input name="{name}" type="hidden" value="{}">"#,
        attribute(value)
    )
}

fn code_lead(username: &str) -> String {
    format!("Enter the code that was mailed to {username}.")
}

fn code_field(value: &str) -> String {
    format!(
        r#"<label>Code<input name="code" inputmode="numeric" autocomplete="one-time-code" value="{}" required autofocus></label>
<p>No mail leaves this machine: <a href="{MAILBOX}" target="_blank">read it here</a>.</p>"#,
        attribute(value)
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

//! The endpoints that a browser is sent to: authorize, sign in, and sign out.

use axum::Form;
use axum::extract::{Query, RawQuery};
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde_json::{Value, json};
use url::Url;

use super::clients::OWN_USERS;
use super::federation;
use super::oauth::Visit;
use super::page::{self, Pages};
use super::sessions::{Authority, NOT_CONFIRMED, RESET_REQUIRED, Tickets};
use super::users::User;
use crate::emulator::{Cloud, Fields};

pub const MISMATCH: &str = "The passwords do not match.";
const COOKIE: &str = "cognito";
const COOKIE_SECONDS: f64 = 3600.0;
const CODE_SECONDS: f64 = 300.0;

/// Why an authorization request goes no further.
pub enum Refusal {
    /// The client or its redirect URI cannot be trusted, so the user is told instead.
    Page(StatusCode, &'static str),
    Redirect(String),
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        match self {
            Self::Page(status, problem) => page::refusal(status, problem),
            Self::Redirect(location) => redirect(&location),
        }
    }
}

pub type PageResult<T = Response> = Result<T, Refusal>;

fn bad_request(problem: &'static str) -> Refusal {
    Refusal::Page(StatusCode::BAD_REQUEST, problem)
}

pub fn redirect(location: &str) -> Response {
    (StatusCode::FOUND, [(header::LOCATION, location)]).into_response()
}

impl Visit {
    fn client_in(&self, query: &Value) -> PageResult<Authority<'_>> {
        self.authority(query.text("client_id")).map_err(|_| {
            bad_request("invalid_request: client_id is not a client of this user pool")
        })
    }

    fn cookie(&self) -> &str {
        let pairs = self
            .headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok());
        let mut pairs = pairs
            .flat_map(|line| line.split("; "))
            .filter_map(|pair| pair.split_once('='));
        pairs
            .find(|(name, _)| *name == COOKIE)
            .map_or("", |(_, value)| value)
    }

    fn with_cookie(&self, value: &str, seconds: f64, response: Response) -> Response {
        let cookie = format!(
            "{COOKIE}={value}; Path={}; Max-Age={seconds}; HttpOnly; SameSite=Lax",
            self.path
        );
        ([(header::SET_COOKIE, cookie)], response).into_response()
    }

    fn signed_in_user(&self) -> Option<User> {
        let username = Tickets::read(&self.cloud, &[COOKIE, self.pool.id()], self.cookie())?;
        User::find(&self.cloud, &self.pool, username.as_str()?)
            .ok()?
            .filter(|user| user.enabled)
    }

    fn to_login_page(&self, query: Option<String>) -> Response {
        redirect(&format!(
            "{}/login?{}",
            self.path,
            query.unwrap_or_default()
        ))
    }
}

pub struct Authorization<'a> {
    pub authority: Authority<'a>,
    pub query: &'a Value,
    path: &'a str,
    redirect_uri: Url,
}

impl<'a> Authorization<'a> {
    pub fn new(visit: &'a Visit, query: &'a Value) -> PageResult<Self> {
        let authority = visit.client_in(query)?;
        let (pool, client) = (authority.pool, authority.client);
        let uri = query.text("redirect_uri");
        let redirect_uri = Url::parse(uri)
            .ok()
            .filter(|_| client.0.texts("CallbackURLs").contains(&uri));
        let redirect_uri = redirect_uri.ok_or(bad_request(
            "redirect_mismatch: redirect_uri is not one of the client's callback URLs",
        ))?;
        let managed = pool
            .domain
            .as_ref()
            .is_some_and(|domain| domain.managed_login_version == 2);
        if !client.0.has("SupportedIdentityProviders")
            || (managed && pool.branding_of(client.id()).is_none())
        {
            let problem = "Login pages unavailable: the client needs an identity provider and a managed login style";
            return Err(Refusal::Page(StatusCode::FORBIDDEN, problem));
        }
        let request = Self {
            authority,
            query,
            path: &visit.path,
            redirect_uri,
        };
        let allowed = client.scopes();
        match query.text("response_type") {
            "code" if !client.allows_oauth("code") => Err(request.refuse("unauthorized_client")),
            "code" if query.has("code_challenge") && query["code_challenge_method"] != "S256" => {
                Err(request.refuse("invalid_request"))
            }
            "code"
                if !query
                    .text("scope")
                    .split_whitespace()
                    .all(|scope| allowed.contains(&scope)) =>
            {
                Err(request.refuse("invalid_scope"))
            }
            "code" => Ok(request),
            "token" if client.allows_oauth("implicit") => Err(Refusal::Page(
                StatusCode::NOT_IMPLEMENTED,
                "The corelift emulator does not support the implicit flow",
            )),
            "token" => Err(request.refuse("unauthorized_client")),
            _ => Err(request.refuse("invalid_request")),
        }
    }

    fn callback(&self, name: &str, value: &str) -> String {
        let mut url = self.redirect_uri.clone();
        let state = self.query["state"].as_str().map(|state| ("state", state));
        url.query_pairs_mut()
            .append_pair(name, value)
            .extend_pairs(state);
        url.into()
    }

    pub fn refuse_because(&self, reason: &str) -> Refusal {
        let reason: String = form_urlencoded::byte_serialize(reason.as_bytes()).collect();
        let location = self.callback("error", "invalid_request");
        Refusal::Redirect(format!("{location}&error_description={reason}"))
    }

    pub fn refuse(&self, error: &str) -> Refusal {
        Refusal::Redirect(self.callback("error", error))
    }

    fn grant(&self, cloud: &Cloud, user: &User) -> Response {
        let client = self.authority.client;
        let grant = json!({"scope": client.scopes().join(" ")})
            .merged(
                self.query
                    .pick(&["scope", "nonce", "redirect_uri", "code_challenge"]),
            )
            .merged(json!({"username": user.username}));
        redirect(&self.callback(
            "code",
            &Tickets::issue(cloud, &["code", client.id()], CODE_SECONDS, grant),
        ))
    }

    /// Grants the request, and remembers the user in this browser.
    pub fn sign_in(&self, visit: &Visit, user: &User) -> Response {
        let (purpose, name) = ([COOKIE, visit.pool.id()], user.username.as_str());
        let cookie = Tickets::issue(&visit.cloud, &purpose, COOKIE_SECONDS, name.into());
        visit.with_cookie(&cookie, COOKIE_SECONDS, self.grant(&visit.cloud, user))
    }

    pub fn pages(&self) -> Pages<'a> {
        let mut query = form_urlencoded::Serializer::new(String::new());
        for name in self
            .query
            .as_object()
            .into_iter()
            .flat_map(|pairs| pairs.keys())
        {
            if name != "identity_provider" {
                query.append_pair(name, self.query.text(name));
            }
        }
        Pages {
            pool: self.authority.pool,
            providers: self.authority.client.providers(),
            path: self.path,
            query: query.finish(),
        }
    }

    /// The user whom the form signs in, or else the page to show next.
    fn step(&self, form: &Value) -> Result<User, Box<Response>> {
        let (pages, name) = (self.pages(), form.text("username").trim());
        let next = match form["session"].as_str() {
            Some(session) if form["new_password"] != form["confirmation"] => {
                pages.new_password(session, Some(MISMATCH))
            }
            Some(session) => match self
                .authority
                .answer_challenge(session, form.text("new_password"))
            {
                Ok(user) => return Ok(user),
                Err(error) if error.code == "InvalidPasswordException" => {
                    pages.new_password(session, Some(&error.message))
                }
                Err(error) => pages.sign_in(name, Some(&error.message)),
            },
            None => match self.authority.check_password(name, form.text("password")) {
                Ok(user) if user.temporary_until.is_none() => return Ok(user),
                Ok(user) => pages.new_password(&self.authority.challenge(&user), None),
                Err(error) if error.code == NOT_CONFIRMED => pages.confirm(name, "", None),
                Err(error) if error.code == RESET_REQUIRED => pages.reset_password(name, "", None),
                Err(error) => pages.sign_in(name, Some(&error.message)),
            },
        };
        Err(Box::new(next))
    }
}

pub async fn authorize(
    visit: Visit,
    Query(query): Query<Value>,
    RawQuery(raw): RawQuery,
) -> PageResult {
    let request = Authorization::new(&visit, &query)?;
    if let Some(provider) = query["identity_provider"]
        .as_str()
        .filter(|name| *name != OWN_USERS)
    {
        return federation::begin(&visit, &request, provider).await;
    }
    match (visit.signed_in_user(), query.text("prompt")) {
        (None, "none") => Err(request.refuse("login_required")),
        (None, _) | (_, "login") => Ok(visit.to_login_page(raw)),
        (Some(user), _) => Ok(request.grant(&visit.cloud, &user)),
    }
}

pub async fn show(visit: Visit, Query(query): Query<Value>) -> PageResult {
    Ok(Authorization::new(&visit, &query)?
        .pages()
        .sign_in(query.text("login_hint"), None))
}

pub async fn submit(
    visit: Visit,
    Query(query): Query<Value>,
    Form(form): Form<Value>,
) -> PageResult {
    let request = Authorization::new(&visit, &query)?;
    Ok(match request.step(&form) {
        Ok(user) => request.sign_in(&visit, &user),
        Err(page) => *page,
    })
}

/// Cognito takes `logout_uri`, and not OpenID Connect's `post_logout_redirect_uri`.
pub async fn logout(
    visit: Visit,
    Query(query): Query<Value>,
    RawQuery(raw): RawQuery,
) -> PageResult {
    let client = visit.client_in(&query)?.client;
    let next = match query["logout_uri"].as_str() {
        Some(uri) if client.0.texts("LogoutURLs").contains(&uri) => redirect(uri),
        None if query.has("redirect_uri") => visit.to_login_page(raw),
        _ => {
            return Err(bad_request(
                "invalid_request: logout_uri is not one of the client's sign-out URLs",
            ));
        }
    };
    Tickets::take(&visit.cloud, &[COOKIE, visit.pool.id()], visit.cookie());
    Ok(visit.with_cookie("", 0.0, next))
}

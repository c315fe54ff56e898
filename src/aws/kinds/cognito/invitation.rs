//! The mail with which Cognito invites a user.

use aws_sdk_cognitoidentityprovider::types::MessageTemplateType;

use crate::aws::kinds::prelude::*;

/// Tells corelift's own text from one that the team wrote, which is kept.
const MARK: &str = "<!-- corelift -->";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    pub subject: String,
    /// HTML, in which Cognito fills in `{username}` and the password for `{####}`.
    pub message: String,
}

impl Invitation {
    pub fn new(app: &str, url: Option<&str>) -> Self {
        // Cognito takes a subject of 140 characters, and acts on braces.
        let app: String = app
            .chars()
            .filter(|it| !"{}".contains(*it))
            .take(100)
            .collect();
        let link = url.map(|url| format!(r#"<p>Sign in at <a href="{url}">{url}</a></p>"#));
        Self {
            subject: format!("Your invitation to {app}"),
            message: format!(
                "<p>You have been invited to {}.</p>{}<p>Email address: {{username}}<br>Temporary password: <code>{{####}}</code></p><p>You will choose a password of your own when you first sign in.</p>{MARK}",
                html_escape::encode_text(&app),
                link.unwrap_or_default(),
            ),
        }
    }

    /// What the pool has, where the team's own text counts as `self`.
    pub(super) fn found(&self, now: Option<&MessageTemplateType>) -> Self {
        match now {
            Some(now) if is_the_teams(now) => self.clone(),
            Some(now) => Self {
                subject: text(now.email_subject()),
                message: text(now.email_message()),
            },
            None => Self::default(),
        }
    }

    pub(super) fn template(&self, now: Option<MessageTemplateType>) -> Option<MessageTemplateType> {
        if self.message.is_empty() || now.as_ref().is_some_and(is_the_teams) {
            return now;
        }
        let template = MessageTemplateType::builder()
            .set_sms_message(now.and_then(|now| now.sms_message))
            .email_subject(&self.subject)
            .email_message(&self.message);
        Some(template.build())
    }
}

fn is_the_teams(template: &MessageTemplateType) -> bool {
    template
        .email_message()
        .is_some_and(|message| !message.contains(MARK))
}

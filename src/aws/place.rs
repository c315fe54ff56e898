//! Where a stack lives, and the ARNs and URLs that follow from that.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const PATH_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// An account and a region. Plain data, so an offline plan can make one up.
#[derive(Clone, Debug)]
pub struct Place {
    pub account: String,
    pub region: String,
    pub partition: String,
    pub endpoints: Endpoints,
}

impl Place {
    pub fn new(account: &str, endpoints: Endpoints) -> Self {
        let region = endpoints.region.clone();
        let partition = if region.starts_with("us-gov-") {
            "aws-us-gov"
        } else {
            "aws"
        };
        Self {
            account: account.into(),
            region,
            partition: partition.into(),
            endpoints,
        }
    }

    /// The ARN of `resource` in this account and region.
    pub fn arn(&self, service: &str, resource: &str) -> String {
        let region = if service == "iam" { "" } else { &self.region };
        format!(
            "arn:{}:{service}:{region}:{}:{resource}",
            self.partition, self.account
        )
    }

    /// The ARN of a bucket, or with `bucket/key` of an object.
    pub fn s3_arn(&self, path: &str) -> String {
        format!("arn:{}:s3:::{path}", self.partition)
    }

    /// API Gateway's ARNs have a path and no account.
    pub fn api_gateway_arn(&self, path: &str) -> String {
        format!("arn:{}:apigateway:{}::{path}", self.partition, self.region)
    }
}

/// Builds every URL that no API returns: on AWS's hosts, or as paths under one endpoint.
#[derive(Clone, Debug)]
pub struct Endpoints {
    pub region: String,
    /// With no trailing slash.
    pub url: Option<String>,
    /// The endpoint serves one stack, whose site is at its root.
    pub site_at_root: bool,
}

impl Endpoints {
    /// AWS's own hosts.
    pub fn aws(region: &str) -> Self {
        Self {
            region: region.into(),
            url: None,
            site_at_root: false,
        }
    }

    pub fn issuer(&self, pool_id: &str) -> String {
        match &self.url {
            Some(url) => format!("{url}/_cognito-idp/{pool_id}"),
            None => format!("{}/{pool_id}", self.service("cognito-idp")),
        }
    }

    pub fn discovery(&self, pool_id: &str) -> String {
        format!("{}/.well-known/openid-configuration", self.issuer(pool_id))
    }

    pub fn login(&self, prefix: &str) -> String {
        let region = &self.region;
        match &self.url {
            Some(url) => format!("{url}/_login/{region}/{prefix}"),
            None if region.starts_with("us-gov-") => {
                format!("https://{prefix}.auth-fips.{region}.amazoncognito.com")
            }
            None => format!("https://{prefix}.auth.{region}.amazoncognito.com"),
        }
    }

    pub fn runtime(&self, runtime_arn: &str) -> String {
        let arn = utf8_percent_encode(runtime_arn, PATH_SEGMENT);
        format!("{}/runtimes/{arn}", self.service("bedrock-agentcore"))
    }

    pub fn invocation(&self, runtime_arn: &str) -> String {
        self.runtime(runtime_arn) + "/invocations?qualifier=DEFAULT"
    }

    pub fn rest_api(&self, id: &str, stage: &str) -> String {
        match &self.url {
            Some(url) => format!("{url}/_api/{id}/{stage}"),
            None => format!(
                "https://{id}.execute-api.{}.amazonaws.com/{stage}",
                self.region
            ),
        }
    }

    pub fn site(&self, app_id: &str, branch: &str) -> String {
        let origin = self.site_origin(app_id, branch);
        match self.url {
            Some(_) if !self.site_at_root => format!("{origin}/_site/{app_id}/{branch}"),
            _ => origin,
        }
    }

    pub fn site_origin(&self, app_id: &str, branch: &str) -> String {
        match self
            .url
            .as_deref()
            .and_then(|url| url::Url::parse(url).ok())
        {
            Some(url) => url.origin().ascii_serialization(),
            None => format!("https://{branch}.{app_id}.amplifyapp.com"),
        }
    }

    /// The API of the service whose host starts with `prefix`.
    pub fn service(&self, prefix: &str) -> String {
        let on_aws = || format!("https://{prefix}.{}.amazonaws.com", self.region);
        self.url.clone().unwrap_or_else(on_aws)
    }

    /// Where to send a request for a URL that a service returned.
    pub fn redirect(&self, returned: &str) -> anyhow::Result<String> {
        let Some(endpoint) = &self.url else {
            return Ok(returned.into());
        };
        let returned = url::Url::parse(returned)?;
        Ok(format!(
            "{endpoint}{}",
            &returned[url::Position::BeforePath..]
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No other test sees these, as every one of them sets an endpoint.
    #[test]
    fn urls_on_aws_are_as_the_services_document_them() {
        let aws = Endpoints::aws("eu-west-1");
        let runtime = "arn:aws:bedrock-agentcore:eu-west-1:111122223333:runtime/shop_agent-Ab1";
        let upload = "https://bucket.s3.eu-west-1.amazonaws.com/site.zip?X-Amz-Signature=1";
        for (built, documented) in [
            (
                aws.issuer("eu-west-1_Ab1"),
                "https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_Ab1",
            ),
            (
                aws.discovery("eu-west-1_Ab1"),
                "https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_Ab1/.well-known/openid-configuration",
            ),
            (
                aws.login("shop"),
                "https://shop.auth.eu-west-1.amazoncognito.com",
            ),
            (
                Endpoints::aws("us-gov-west-1").login("shop"),
                "https://shop.auth-fips.us-gov-west-1.amazoncognito.com",
            ),
            (
                aws.invocation(runtime),
                "https://bedrock-agentcore.eu-west-1.amazonaws.com/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aeu-west-1%3A111122223333%3Aruntime%2Fshop_agent-Ab1/invocations?qualifier=DEFAULT",
            ),
            (
                aws.rest_api("a1b2", "prod"),
                "https://a1b2.execute-api.eu-west-1.amazonaws.com/prod",
            ),
            (aws.site("d1x", "main"), "https://main.d1x.amplifyapp.com"),
            (
                aws.site_origin("d1x", "main"),
                "https://main.d1x.amplifyapp.com",
            ),
            (aws.service("ec2"), "https://ec2.eu-west-1.amazonaws.com"),
            (aws.redirect(upload).unwrap(), upload),
        ] {
            assert_eq!(built, documented);
        }
    }

    #[test]
    fn arns_follow_the_partition() {
        let place = Place::new("111122223333", Endpoints::aws("us-gov-west-1"));
        assert_eq!(
            place.arn("iam", "role/a"),
            "arn:aws-us-gov:iam::111122223333:role/a"
        );
        assert_eq!(
            place.arn("lambda", "function:a"),
            "arn:aws-us-gov:lambda:us-gov-west-1:111122223333:function:a"
        );
        assert_eq!(place.s3_arn("a/b"), "arn:aws-us-gov:s3:::a/b");
        assert_eq!(
            place.api_gateway_arn("/restapis"),
            "arn:aws-us-gov:apigateway:us-gov-west-1::/restapis"
        );
    }
}

//! The credentials that `docker login` left for a registry.

use docker_credential::DockerCredential;
use oci_client::secrets::RegistryAuth;

pub async fn find(registry: &str) -> Option<RegistryAuth> {
    // Docker keeps the Hub's login under the address of its first API.
    let server = if registry == "docker.io" {
        "https://index.docker.io/v1/".to_owned()
    } else {
        registry.to_owned()
    };
    let found = tokio::task::spawn_blocking(move || docker_credential::get_credential(&server));
    Some(match found.await.ok()?.ok()? {
        DockerCredential::UsernamePassword(user, password) => RegistryAuth::Basic(user, password),
        // Azure, which issues these, takes one as the password of this user.
        DockerCredential::IdentityToken(token) => {
            RegistryAuth::Basic(uuid::Uuid::nil().to_string(), token)
        }
    })
}

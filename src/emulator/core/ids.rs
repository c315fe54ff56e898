//! Random ids, digests and ARNs.

use sha2::{Digest, Sha256};

use crate::emulator::Scope;

pub const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
pub const LOWER: &str = "abcdefghijklmnopqrstuvwxyz0123456789";
pub const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
pub const HEX: &str = "0123456789abcdef";

/// Drawn from the operating system, so fit for secrets too.
pub fn random(alphabet: &str, length: usize) -> String {
    // The first six bytes of a version 4 UUID are all random.
    let bytes =
        std::iter::repeat_with(|| uuid::Uuid::new_v4().into_bytes().into_iter().take(6)).flatten();
    let letter = |byte| char::from(alphabet.as_bytes()[usize::from(byte) % alphabet.len()]);
    bytes.take(length).map(letter).collect()
}

pub fn uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub struct Arn<'a> {
    pub service: &'a str,
    pub scope: Scope,
    /// All that follows the account, such as `function:name`.
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", _, service, region, account, resource] => Some(Self {
                service,
                scope: Scope::new(account, region),
                resource,
            }),
            _ => None,
        }
    }
}

//! How a client proves who it is: it signs each request with its secret.
//!
//! ```text
//! Signature = base64(HMAC-SHA1(secret, the other fields' values in order of name, then the body))
//! ```
//!
//! The secret never travels. But the code and the fields' names are not signed, and nothing dates a
//! request, so whoever overhears one can send it again.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;

use crate::Frame;

pub const ACCESS_KEY: &str = "AccessKey";
pub const SIGNATURE: &str = "Signature";

/// Up to this version (4.9.3), the Java client added `_UNIQUE_KEY_QUERY` after signing.
const LAST_VERSION_WITH_UNSIGNED_FIELD: i32 = 399;

pub fn sign(request: &mut Frame, access_key: &str, secret_key: &str) {
    request.fields.set(ACCESS_KEY, access_key);
    let signature = BASE64.encode(mac(request, secret_key).finalize().into_bytes());
    request.fields.set(SIGNATURE, signature);
}

/// Whether `request` was signed with this secret. The comparison takes constant time.
pub fn verify(request: &Frame, secret_key: &str) -> bool {
    let signature = request.fields.get(SIGNATURE).and_then(|text| BASE64.decode(text).ok());
    signature.is_some_and(|signature| mac(request, secret_key).verify_slice(&signature).is_ok())
}

fn mac(request: &Frame, secret_key: &str) -> Hmac<Sha1> {
    let is_old = request.version <= LAST_VERSION_WITH_UNSIGNED_FIELD;
    let is_unsigned = |name: &str| name == SIGNATURE || is_old && name == "_UNIQUE_KEY_QUERY";
    let mut fields: Vec<_> = request.fields.iter().filter(|(name, _)| !is_unsigned(name)).collect();
    fields.sort_by_key(|&(name, _)| name);
    // In a binary header Java writes a signed send's or pull's fields twice, and signs them once. A repeat
    // with another value stays in, so that no value can be slipped past the signature.
    fields.dedup();

    let mut mac = Hmac::new_from_slice(secret_key.as_bytes()).expect("HMAC takes a key of any length");
    for (_, value) in fields {
        Mac::update(&mut mac, value.as_bytes());
    }
    mac.chain_update(&request.body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_field_is_signed_once_unless_its_value_differs() {
        for (repeat, is_accepted) in [("orders", true), ("payroll", false)] {
            let mut request = Frame::request(crate::request_code::SEND_MESSAGE_V2, &());
            request.fields.set("b", "orders");
            sign(&mut request, "shop", "secret");
            request.fields.push("b", repeat);
            assert_eq!(verify(&request, "secret"), is_accepted, "{repeat}");
        }
    }
}

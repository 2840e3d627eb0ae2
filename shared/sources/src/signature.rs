//! HMAC signatures, always over the bytes as they were sent.

use hmac::{EagerHash, Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};

use crate::delivery::Inbound;

/// Checks that `header` holds the hex HMAC of `prefix` and the body.
///
/// A value may be tagged, as in `sha256=…` or `v1=…`. While a key is rotated there are several, and any match passes.
pub(crate) fn check<D: EagerHash>(
    secret: &SecretString,
    inbound: &Inbound,
    header: &str,
    prefix: &str,
) -> Result<(), String> {
    if !inbound.headers.contains_key(header) {
        return Err(format!("this source checks signatures, and the request has no {header} header"));
    }
    let key = secret.expose_secret().as_bytes();
    let mut mac = Hmac::<D>::new_from_slice(key).map_err(|_| "the secret cannot be used as a key")?;
    mac.update(prefix.as_bytes());
    mac.update(inbound.body);
    let expected = mac.finalize().into_bytes();
    let values = inbound.headers.get_all(header).iter().filter_map(|value| value.to_str().ok());
    let mut offered = values.flat_map(|value| value.split([',', ' ', '='])).filter_map(|part| hex::decode(part).ok());
    if offered.any(|signature| subtle::ConstantTimeEq::ct_eq(signature.as_slice(), expected.as_slice()).into()) {
        Ok(())
    } else {
        Err(format!("the {header} header does not match; check that the sender and this source have the same secret"))
    }
}

//! Who is calling. A handler takes the role that it needs as its first argument.

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tares_core::{Caller, Error, Role, Tares};

use crate::error::ApiError;

/// What follows `scheme` in the Authorization header.
fn credentials<'a>(parts: &'a Parts, scheme: &str) -> Option<&'a str> {
    let (given, rest) = parts.headers.get(AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| rest.trim())
}

/// Any valid key, whatever its role.
pub(crate) struct AnyKey(pub Caller);

impl FromRequestParts<Tares> for AnyKey {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, tares: &Tares) -> Result<Self, ApiError> {
        let missing = || Error::Unauthorized("send a key as `Authorization: Bearer <key>`".to_owned());
        Ok(Self(tares.authenticate(credentials(parts, "bearer").ok_or_else(missing)?).await?))
    }
}

macro_rules! role {
    ($name:ident, $role:expr, $word:literal) => {
        pub(crate) struct $name(pub Caller);

        impl FromRequestParts<Tares> for $name {
            type Rejection = ApiError;

            async fn from_request_parts(parts: &mut Parts, tares: &Tares) -> Result<Self, ApiError> {
                let AnyKey(caller) = AnyKey::from_request_parts(parts, tares).await?;
                if !caller.role.includes($role) {
                    return Err(Error::Forbidden(concat!("this needs a key with the role ", $word).to_owned()).into());
                }
                Ok(Self(caller))
            }
        }
    };
}

role!(Admin, Role::Admin, "admin");
role!(Operator, Role::Operator, "operator or admin");
role!(Reader, Role::Read, "read, operator or admin");

/// The key of a delivery, wherever its sender can put it. None if it has only a signature to show.
pub(crate) struct Sender(pub Option<Caller>);

impl FromRequestParts<Tares> for Sender {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, tares: &Tares) -> Result<Self, ApiError> {
        let password = || {
            let pair = String::from_utf8(STANDARD.decode(credentials(parts, "basic")?).ok()?).ok()?;
            pair.split_once(':').map(|(_, password)| password.to_owned())
        };
        let firehose = || parts.headers.get("x-amz-firehose-access-key")?.to_str().ok().map(str::to_owned);
        if let Some(key) = credentials(parts, "bearer").map(str::to_owned).or_else(password).or_else(firehose) {
            return Ok(Self(Some(tares.authenticate(&key).await?)));
        }
        let mut query = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let Some(key) = query.find(|(name, _)| name == "key").map(|(_, key)| key.into_owned()) else {
            return Ok(Self(None));
        };
        let caller = tares.authenticate(&key).await?;
        if caller.role != Role::Ingest {
            return Err(Error::Unauthorized(
                "URLs end up in logs, so only a key with the role ingest works in one".to_owned(),
            )
            .into());
        }
        Ok(Self(Some(caller)))
    }
}

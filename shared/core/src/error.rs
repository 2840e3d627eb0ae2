use tares_base::strict::Invalid;
use tares_store::StoreError;

pub type Result<T> = std::result::Result<T, Error>;

/// Every message is fit to show to the caller, and holds no secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{0}")]
    Unauthorized(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    /// Passing: the same request may succeed later.
    #[error("{0}")]
    Busy(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    pub fn invalid(place: impl Into<String>, message: impl Into<String>) -> Self {
        Invalid::new(place, message).into()
    }
}

/// "there is no source `x`; did you mean `y`?"
pub(crate) fn no_such<'a>(noun: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    use tares_base::text::{clip, suggestion};
    format!("there is no {noun} `{}`{}", clip(name, 100), suggestion(name, known))
}

//! Errors, divided by what the caller can conclude from them.

use wire::Frame;
use wire::response_code::SUCCESS;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A server answered, and said no.
    #[error("refused with code {code}: {remark}")]
    Refused { code: i32, remark: String },
    /// No answer in time. The request may still have been carried out.
    #[error("no answer from {addr} in time")]
    Timeout { addr: String },
    /// The connection could not be made, or broke. In the second case the request may have been carried out.
    #[error("no connection to {addr}: {cause}")]
    Connection { addr: String, cause: String },
    /// An answer that makes no sense.
    #[error("unreadable answer: {0}")]
    Protocol(String),
    /// The client itself refused, and sent nothing.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// The response code, if a server answered.
    pub fn code(&self) -> Option<i32> {
        match self {
            Error::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The server's own words, if it answered.
    pub fn remark(&self) -> Option<&str> {
        match self {
            Error::Refused { remark, .. } => Some(remark),
            _ => None,
        }
    }
}

macro_rules! unreadable {
    ($($cause:ty),*) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Error::Protocol(cause.to_string())
            }
        }
    )*};
}
unreadable!(wire::FieldError, wire::RecordError, wire::BadOffsetId, wire::json::Error);

/// Passes a successful response on, and makes an error of any other.
pub(crate) fn expect_success(response: Frame) -> Result<Frame> {
    if response.code == SUCCESS { Ok(response) } else { Err(refusal(response)) }
}

pub(crate) fn refusal(response: Frame) -> Error {
    Error::Refused { code: response.code, remark: response.remark }
}

/// Turns the one refusal that only means "there is none" into `None`.
pub(crate) fn none_if<T>(absent_code: i32, result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == Some(absent_code) => Ok(None),
        other => other.map(Some),
    }
}

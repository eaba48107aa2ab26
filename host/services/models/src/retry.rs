//! Retries a request after a rate limit (429), a server error or a broken stream, with exponential
//! backoff unless the server says how long to wait.

use std::time::Duration;

use agentos_bus::Context;
use agentos_protocol::{Failure, model::ModelEvent};
use jiff::{Timestamp, fmt::rfc2822};
use reqwest::header::HeaderMap;

use crate::error::{ErrorKind, ProviderError};

const MAX_RETRIES: u32 = 3;
const INITIAL_BACKOFF: Duration = Duration::from_millis(500);
/// Rate limits reset by the minute. With this many retries, the backoff alone outlasts two.
const MAX_RATE_LIMIT_RETRIES: u32 = 9;
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A longer wait is for another kind of limit, and is the user's to decide on.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(90);

/// What a response's headers say about trying again.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct RetryAdvice {
    pub(crate) delay: Option<Duration>,
    pub(crate) is_futile: bool,
}

impl RetryAdvice {
    pub(crate) fn from_headers(headers: &HeaderMap, now: Timestamp) -> Self {
        let get = |name| headers.get(name)?.to_str().ok();
        let millis = get("retry-after-ms").and_then(|it| it.parse::<f64>().ok());
        let exact = millis.and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok());
        Self {
            delay: exact.or_else(|| parse_retry_after(get("retry-after")?, now)),
            is_futile: get("x-should-retry") == Some("false"),
        }
    }
}

/// Runs `attempt` until it succeeds or no retry would help, and announces each wait.
pub(crate) async fn with_retries<T, Attempt: Future<Output = Result<T, ProviderError>>>(
    context: &Context,
    attempt: impl Fn() -> Attempt,
    explain: impl Fn(&ProviderError) -> Failure,
) -> Result<T, ProviderError> {
    let mut retries = 0;
    loop {
        let error = match attempt().await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        let Some(delay) = retry_delay(&error, retries) else { return Err(error) };
        let reason = explain(&error).message.lines().next().unwrap_or_default().to_owned();
        context.publish(ModelEvent::Retrying { reason, delay_millis: delay.as_millis() as u64 });
        tokio::time::sleep(delay).await;
        retries += 1;
    }
}

/// Returns `None` when another attempt would not help. A server that is down or silent is not tried
/// again, since the user would only wait longer for the same news.
fn retry_delay(error: &ProviderError, retries: u32) -> Option<Duration> {
    let (requested, limit) = match error {
        ProviderError::Http { advice: RetryAdvice { is_futile: true, .. }, .. } => return None,
        ProviderError::Http { kind: ErrorKind::RateLimited, advice, .. } => {
            (advice.delay, MAX_RATE_LIMIT_RETRIES)
        }
        ProviderError::Http { status, kind: ErrorKind::Other, advice, .. }
            if is_retryable_status(*status) =>
        {
            (advice.delay, MAX_RETRIES)
        }
        ProviderError::InStream { kind: ErrorKind::RateLimited, .. } => {
            (None, MAX_RATE_LIMIT_RETRIES)
        }
        ProviderError::InStream { retryable: true, .. } | ProviderError::Incomplete => {
            (None, MAX_RETRIES)
        }
        _ => return None,
    };
    let backoff = (INITIAL_BACKOFF * (1 << retries)).min(MAX_BACKOFF);
    // A server's short waits have not been enough by then.
    let floor = if retries < MAX_RETRIES { Duration::ZERO } else { backoff };
    let delay = requested.unwrap_or(backoff).max(floor);
    (retries < limit && delay <= MAX_RETRY_DELAY).then_some(delay)
}

pub(crate) fn is_retryable_status(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..)
}

/// Parses `Retry-After`, which is a number of seconds or a date.
fn parse_retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let time = rfc2822::parse(value).ok()?.timestamp();
    Some(time.duration_since(now).try_into().unwrap_or(Duration::ZERO))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        for (value, millis) in [
            ("2", Some(2000)),
            ("0.5", Some(500)),
            ("Wed, 21 Oct 2015 07:28:30 GMT", Some(30_000)),
            ("Wed, 21 Oct 2015 07:00:00 GMT", Some(0)),
            ("-1", None),
            ("NaN", None),
            ("soon", None),
        ] {
            assert_eq!(parse_retry_after(value, now), millis.map(Duration::from_millis), "{value}");
        }
    }

    #[test]
    fn rate_limit_is_waited_out_for_two_minutes_whatever_the_server_asks() {
        for delay in [None, Some(Duration::from_millis(20))] {
            let error =
                ProviderError::from_response(429, "", RetryAdvice { delay, is_futile: false });
            let total: Duration = (0..).map_while(|retries| retry_delay(&error, retries)).sum();
            assert!((115..180).contains(&total.as_secs()), "{total:?}");
        }
    }

    #[test]
    fn delays_double_and_then_end() {
        let delays = [0, 1, 2, 3].map(|retries| retry_delay(&ProviderError::Incomplete, retries));
        let expected = [Some(500), Some(1000), Some(2000), None];
        assert_eq!(delays, expected.map(|millis| millis.map(Duration::from_millis)));
    }
}

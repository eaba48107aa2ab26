//! Lists, a page at a time. A page is a JSON array, and its `Link` header leads to the next.
//!
//! A cursor names the last item that was given, not a position. So items that come or go meanwhile
//! make a reader neither skip nor repeat any.

use std::num::NonZeroUsize;

use agentos_protocol::{Code, Failure};
use axum::{
    Json,
    extract::{FromRequestParts, Query},
    http::{HeaderValue, Uri, header, request::Parts},
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::guard::ApiError;
use crate::wire;

/// The `limit` and `after` of a request for a list.
#[derive(Deserialize)]
pub(super) struct Paging {
    pub(super) limit: Option<NonZeroUsize>,
    pub(super) after: Option<String>,
    #[serde(skip)]
    uri: Uri,
}

impl<S: Sync> FromRequestParts<S> for Paging {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let Query(paging) = Query::<Self>::try_from_uri(&parts.uri).map_err(|_| {
            wire::invalid(
                "`limit` must be a whole number from 1, and be given once, as must `after`",
            )
        })?;
        Ok(Self { uri: parts.uri.clone(), ..paging })
    }
}

/// Returns a cursor that sorts as its time does. `id` tells items of the same instant apart.
pub(super) fn time_cursor(time: Timestamp, id: impl std::fmt::Display) -> String {
    format!("{:020}-{id}", time.as_nanosecond())
}

pub(super) fn wrong_cursor() -> Failure {
    wire::invalid("`after` must come from the `Link` header of an earlier page")
}

impl Paging {
    pub(super) fn limit(&self) -> usize {
        self.limit.map_or(usize::MAX, NonZeroUsize::get)
    }

    /// Returns `after` for a list whose cursors are numbers.
    pub(super) fn after_number(&self) -> Result<Option<u64>, Failure> {
        self.after.as_deref().map(str::parse).transpose().map_err(|_| wrong_cursor())
    }

    /// Replies with a page of a whole list that has [`time_cursor`]s, newest first.
    pub(super) fn slice<T: Serialize>(
        &self,
        mut items: Vec<T>,
        cursor: impl Fn(&T) -> String,
    ) -> Result<Response, ApiError> {
        if let Some(after) = &self.after {
            after
                .split_once('-')
                .and_then(|(time, _)| time.parse::<i128>().ok())
                .ok_or_else(wrong_cursor)?;
            items.retain(|item| cursor(item) < *after);
        }
        items.sort_by_cached_key(|item| std::cmp::Reverse(cursor(item)));
        Ok(self.cut(items, cursor))
    }

    /// Replies with a page of a whole list, in the order of its items' names.
    pub(super) fn slice_by_name<T: Serialize>(
        &self,
        mut items: Vec<T>,
        name: impl Fn(&T) -> String,
    ) -> Response {
        items.retain(|item| self.after.as_ref().is_none_or(|after| name(item) > *after));
        items.sort_by_cached_key(&name);
        self.cut(items, name)
    }

    /// Replies with a page of a whole list whose order no cursor can express, such as a ranking.
    pub(super) fn slice_in_order<T: Serialize>(
        &self,
        mut items: Vec<T>,
        id: impl Fn(&T) -> String,
    ) -> Result<Response, ApiError> {
        if let Some(after) = &self.after {
            let last = items.iter().position(|item| id(item) == *after).ok_or_else(|| {
                Failure::new(Code::NOT_FOUND, "the item that `after` names is not in the list")
                    .hint("Start again from the first page.")
            })?;
            items.drain(..=last);
        }
        Ok(self.cut(items, id))
    }

    fn cut<T: Serialize>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> String) -> Response {
        let rest = items.split_off(items.len().min(self.limit()));
        let next = items.last().filter(|_| !rest.is_empty()).map(cursor);
        self.reply(items, next)
    }

    /// Replies with a page that has been cut already. A cursor must need no escaping in a URL.
    pub(super) fn reply(&self, items: impl Serialize, next: Option<String>) -> Response {
        let mut response = Json(items).into_response();
        let pairs = self.uri.query().unwrap_or_default().split_terminator('&');
        let kept: String =
            pairs.filter(|it| !it.starts_with("after=")).map(|it| format!("{it}&")).collect();
        let link = next.map(|it| format!("<{}?{kept}after={it}>; rel=\"next\"", self.uri.path()));
        if let Some(link) = link.and_then(|it| HeaderValue::try_from(it).ok()) {
            response.headers_mut().insert(header::LINK, link);
        }
        response
    }
}

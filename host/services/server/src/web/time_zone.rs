//! The zone in which this machine reads "tomorrow 2pm" and "today", so that a client can show
//! times in it too.

use jiff::{Timestamp, tz::TimeZone};
use serde_json::json;

use super::api::{Reply, reply};

pub(super) async fn get() -> Reply {
    let zone = TimeZone::system();
    let offset = Timestamp::now().to_zoned_datetime(zone.clone()).strftime("%:z").to_string();
    reply(json!({"name": zone.iana_name(), "offset": offset}))
}

//! Who spoke, and whether anyone is being listened to.

use agentos_protocol::{speaker::Speaker, voice::ListenerState};

pub(crate) fn speaker(Speaker { name, confidence, .. }: &Speaker) -> String {
    let percent = format!("{:.0}%", confidence * 100.0);
    match name {
        Some(name) => format!("{name} ({percent})"),
        None if *confidence > 0.0 => format!("unknown (closest match {percent})"),
        None => "unknown".to_owned(),
    }
}

pub(crate) fn listening(state: ListenerState, wake_phrase: Option<&str>) -> String {
    match (state, wake_phrase) {
        (ListenerState::Open, None) => "Listening.".to_owned(),
        (ListenerState::Open, Some(phrase)) => format!("Listening for \"{phrase}\"."),
        (ListenerState::Muted, _) => "Muted: /unmute listens again.".to_owned(),
        (ListenerState::Waiting, _) => "Press Enter to talk.".to_owned(),
        (ListenerState::Recording, _) => "Recording: press Enter to send.".to_owned(),
    }
}

//! Who spoke, and whether anyone is being listened to.

use agentos_protocol::{speaker::Speaker, voice::Listening};

pub(crate) fn speaker(Speaker { name, confidence, .. }: &Speaker) -> String {
    let percent = format!("{:.0}%", confidence * 100.0);
    match name {
        Some(name) => format!("{name} ({percent})"),
        None if *confidence > 0.0 => format!("unknown (closest match {percent})"),
        None => "unknown".to_owned(),
    }
}

pub(crate) fn listening(state: Listening, wake_phrase: Option<&str>) -> String {
    match (state, wake_phrase) {
        (Listening::Open, None) => "Listening.".to_owned(),
        (Listening::Open, Some(phrase)) => format!("Listening for \"{phrase}\"."),
        (Listening::Muted, _) => "Muted: /unmute listens again.".to_owned(),
        (Listening::Waiting, _) => "Press Enter to talk.".to_owned(),
        (Listening::Recording, _) => "Recording: press Enter to send.".to_owned(),
    }
}

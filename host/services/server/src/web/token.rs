//! The token that clients must show.

use agentos_home::Home;
use agentos_protocol::Failure;
use agentos_storage::files;
use agentos_text as text;
use data_encoding::HEXLOWER;
use subtle::ConstantTimeEq;

const MIN_TOKEN_CHARS: usize = 16;

pub(crate) fn random_key() -> Result<String, Failure> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|it| Failure::failed(format!("no randomness: {it}")))?;
    Ok(HEXLOWER.encode(&bytes))
}

/// Returns the home's token, which is made on first use. A person may put their own in its file.
pub fn token(home: &Home) -> Result<String, Failure> {
    let path = home.token();
    if !path.exists() {
        files::write_new(&path, format!("{}\n", random_key()?).as_bytes())?;
    }
    let token = text::read(&path)?.trim().to_owned();
    // These need no escaping in a header or a link.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.~".contains(c);
    if token.len() < MIN_TOKEN_CHARS || !token.chars().all(is_plain) {
        let rule = format!("at least {MIN_TOKEN_CHARS} letters, digits or any of -_.~ on one line");
        return Err(Failure::failed(format!("{} must hold {rule}", path.display()))
            .hint("Delete it, and a new token is made."));
    }
    Ok(token)
}

/// Checks a client's token. `how` says where the client should have put it.
pub(super) fn check(expected: &str, given: Option<&str>, how: &str) -> Result<(), Failure> {
    let problem = match given {
        Some(given) if bool::from(given.as_bytes().ct_eq(expected.as_bytes())) => return Ok(()),
        Some(_) => "the token is wrong",
        None => "there is no token",
    };
    Err(Failure::denied(problem)
        .hint(format!("Send the contents of the file `token` in the AgentOS home as {how}")))
}

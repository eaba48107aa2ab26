//! Variables in config values, written `${NAME}`, `${env:NAME}` or `${NAME:-default}`.

/// Fills in the variables. Fails with the name of one that has neither a value nor a default.
pub fn expand(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> Result<String, String> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |it| (it.0, Some(it.1)));
        let value = value(name).or(default.map(String::from)).ok_or(name)?;
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}

/// Returns a text that [`expand`] turns back into this one.
pub fn escape(text: &str) -> String {
    // No variable has an empty name, so the default is always taken.
    text.replace("${", "${:-$}{")
}

/// Lists the variables that a text uses.
pub fn names(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    let noted = expand(text, |name| {
        names.push(name.to_owned());
        Some(String::new())
    });
    noted.map_or(Vec::new(), |_| names)
}

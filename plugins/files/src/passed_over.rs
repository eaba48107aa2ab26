//! What a search leaves out by rule, so that an empty result can say where it did not look.

/// How many entries of each kind are named.
const MAX_NAMED: usize = 8;

#[derive(Clone, Copy)]
pub(crate) enum Reason {
    Ignored,
    Hidden,
    Link,
    Binary,
    Archive,
}

const LABELS: [&str; 5] = ["ignored", "hidden", "links or devices", "binary", "archives"];

#[derive(Default)]
pub(crate) struct PassedOver([Entries; LABELS.len()]);

#[derive(Default)]
struct Entries {
    named: Vec<String>,
    count: usize,
}

impl PassedOver {
    pub(crate) fn add(&mut self, reason: Reason, path: &str, is_folder: bool) {
        let Entries { named, count } = &mut self.0[reason as usize];
        *count += 1;
        if named.len() < MAX_NAMED {
            let slash = if is_folder { "/" } else { "" };
            named.push(format!("{}{slash}", crate::text::quote_if_multiline(path)));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(|entries| entries.count == 0)
    }

    /// Returns a sentence for each kind that has entries.
    pub(crate) fn describe(&self) -> Vec<String> {
        let kinds = LABELS.iter().zip(&self.0).filter(|(_, entries)| entries.count > 0);
        let sentence = |(label, Entries { named, count }): (&&str, &Entries)| {
            let more = match count - named.len() {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            format!("Not searched, as {label}: {}{more}", named.join(", "))
        };
        let mut sentences: Vec<_> = kinds.map(sentence).collect();
        if let Some(count) = agentos_sdk::context::current()["hidden_entries"].as_u64() {
            sentences.push(format!("Not searched, by files.hidden in config.yaml: {count}"));
        }
        sentences
    }
}

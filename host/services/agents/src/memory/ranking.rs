//! Orders runs by how well they match a query.

use agentos_protocol::memory::RunRecord;

use crate::bm25::scores;

/// Sorts runs by their score. Runs that match nothing are left out, and equals keep their order.
/// With no words, all stay.
pub(super) fn best_first(runs: Vec<RunRecord>, query: &str) -> Vec<RunRecord> {
    if query.trim().is_empty() {
        return runs;
    }
    let texts: Vec<_> = runs.iter().map(searchable_text).collect();
    let mut scored: Vec<_> = scores(&texts, query).into_iter().zip(runs).collect();
    scored.retain(|(score, _)| *score > 0.0);
    scored.sort_by(|left, right| right.0.total_cmp(&left.0));
    scored.into_iter().map(|(_, run)| run).collect()
}

/// Returns the text that a run is searched by, in which the goal counts double.
fn searchable_text(run: &RunRecord) -> String {
    let calls = run.results.iter().flat_map(|called| [&called.call, &called.text]);
    let fields = [&run.goal, &run.goal, &run.outcome].into_iter().chain(calls);
    let fields = fields.chain(&run.feedback).chain(&run.reflection).map(String::as_str);
    fields.collect::<Vec<_>>().join("\n")
}

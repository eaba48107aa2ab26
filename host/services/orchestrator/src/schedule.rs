//! Which calls must wait for which, from their footprints alone.
//!
//! Two calls conflict when one writes a path that is, holds or is inside a path of the other. Each
//! path remembers the calls that touched it or passed through it, so planning is linear. Calls wait
//! for *groups*, or a thousand searches after a thousand writes would take a million edges.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use agentos_overlay::{PathSet, fold};

pub(crate) type CallIndex = usize;
pub(crate) type GroupIndex = usize;

#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// Each is in call order, and never empty.
    pub(crate) groups: Vec<Vec<CallIndex>>,
    /// Each call's waits: the groups of earlier calls that must end first, and the path at stake.
    pub(crate) waits: Vec<Vec<(GroupIndex, PathBuf)>>,
}

/// How one call uses one path.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct PathAccess {
    writes: bool,
    reads: bool,
    writes_inside: bool,
}

/// What a later call at one path must wait for. Anything older is implied by these.
#[derive(Default)]
struct PathState {
    /// The last call that wrote it.
    writer: Option<GroupIndex>,
    /// Since then, calls that read it and calls that write inside it take turns, in runs.
    run: Option<(PathAccess, GroupIndex)>,
    run_before: Option<GroupIndex>,
    /// Since then, the calls that only read inside it. They matter to its next writer alone.
    readers_inside: Option<GroupIndex>,
}

pub(crate) fn plan<'a>(footprints: impl IntoIterator<Item = &'a PathSet>) -> Plan {
    let mut plan = Plan::default();
    let mut states = HashMap::<String, PathState>::new();
    for (call, footprint) in footprints.into_iter().enumerate() {
        let mut waits = Vec::new();
        for (key, (how, path)) in uses(footprint) {
            let groups = states.entry(key).or_default().enter(call, how, &mut plan.groups);
            waits.extend(groups.into_iter().flatten().map(|group| (group, path.into())));
        }
        plan.waits.push(waits);
    }
    plan
}

/// Every path that a call touches or passes through, by its folded spelling.
fn uses(footprint: &PathSet) -> BTreeMap<String, (PathAccess, &Path)> {
    let mut uses = BTreeMap::<String, (PathAccess, &Path)>::new();
    let reads = footprint.read.iter().map(|path| (path, false));
    for (touched, writes) in reads.chain(footprint.write.iter().map(|path| (path, true))) {
        let mut key = String::new();
        for path in touched.ancestors().collect::<Vec<_>>().into_iter().rev() {
            key.extend([&*fold(path.file_name().unwrap_or_default()), "/"]);
            let (how, _) = uses.entry(key.clone()).or_insert((PathAccess::default(), path));
            let here = path.as_os_str().len() == touched.as_os_str().len();
            how.writes |= writes && here;
            how.reads |= !writes && here;
            how.writes_inside |= writes && !here;
        }
    }
    uses
}

impl PathState {
    /// Gives the groups that the call waits for here.
    fn enter(
        &mut self,
        call: CallIndex,
        how: PathAccess,
        groups: &mut Vec<Vec<CallIndex>>,
    ) -> [Option<GroupIndex>; 3] {
        let mut join = |group: Option<GroupIndex>| {
            let group = group.unwrap_or_else(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            groups[group].push(call);
            group
        };
        let run = self.run.map(|(_, group)| group);
        if how.writes {
            let waits = [self.writer, run, self.readers_inside];
            *self = Self { writer: Some(join(None)), ..Self::default() };
            return waits;
        }
        if !how.reads && !how.writes_inside {
            self.readers_inside = Some(join(self.readers_inside));
            return [self.writer, None, None];
        }
        // A call that does both conflicts with either kind, so it is a run by itself.
        let continues =
            self.run.is_some_and(|(kind, _)| kind == how) && how.reads != how.writes_inside;
        if !continues {
            self.run_before = run;
        }
        self.run = Some((how, join(run.filter(|_| continues))));
        [self.writer, self.run_before, None]
    }
}

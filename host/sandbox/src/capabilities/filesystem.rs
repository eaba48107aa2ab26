//! `wasi:filesystem`, on the current call's overlay.
//!
//! It implements wasmtime-wasi's generated traits and uses none of its file code. The resource
//! types in those traits are only labels here: the table holds our own values under their numbers.

mod descriptor;
mod handle;
mod streams;
mod translate;

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::{
    FsError, FsResult, IoError,
    bindings::{
        filesystem::preopens,
        sync::filesystem::types::{self, Descriptor, DirectoryEntry, DirectoryEntryStream},
    },
};

pub(crate) use self::{
    handle::{Handle, MAX_READ_BYTES},
    translate::{error_code, inode},
};
use crate::{mounts::Mount, state::InstanceState};

type DirEntries = std::vec::IntoIter<DirectoryEntry>;

pub(super) fn link(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    preopens::add_to_linker::<InstanceState, HasSelf<InstanceState>>(linker, |state| state)?;
    types::add_to_linker::<InstanceState, HasSelf<InstanceState>>(linker, |state| state)
}

fn cast_resource<A: 'static, B: 'static>(resource: &Resource<A>) -> Resource<B> {
    Resource::new_own(resource.rep())
}

impl preopens::Host for InstanceState {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let open = |mount: Mount| {
            Ok((cast_resource(&self.table.push(Handle::root(mount))?), mount.guest_path().into()))
        };
        Mount::ALL.into_iter().map(open).collect()
    }
}

impl types::Host for InstanceState {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<types::ErrorCode> {
        Ok(error.downcast()?.into())
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<IoError>,
    ) -> wasmtime::Result<Option<types::ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().map(|error| error_code(error).into()))
    }
}

impl types::HostDirectoryEntryStream for InstanceState {
    fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        Ok(self.table.get_mut::<DirEntries>(&cast_resource(&stream))?.next())
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        Ok(self.table.delete::<DirEntries>(cast_resource(&stream)).map(drop)?)
    }
}

//! The imports for files.

use std::{env, io, path::Path, time::Duration};

use super::wasi::error;
use crate::{
    Result,
    component::bindings::agentos::plugin::{bulk_files, files, types::Failure},
    files::{DirEntry, FileType, Stat},
};

fn absolute(paths: &[impl AsRef<Path>]) -> Vec<String> {
    let folder = env::current_dir().unwrap_or_default();
    paths.iter().map(|path| folder.join(path).to_string_lossy().into_owned()).collect()
}

fn io_error(Failure { code, message }: Failure) -> io::Error {
    let kind = match code.as_str() {
        "denied" => io::ErrorKind::PermissionDenied,
        "not-found" => io::ErrorKind::NotFound,
        "not-a-folder" => io::ErrorKind::NotADirectory,
        "limit" => io::ErrorKind::FileTooLarge,
        _ => io::ErrorKind::Other,
    };
    io::Error::new(kind, message)
}

pub(crate) fn set_executable(path: &str, executable: bool) -> Result {
    files::set_executable(&absolute(&[path])[0], executable).map_err(error)
}

pub(crate) fn copy_permissions(source: &str, to: &str) -> Result {
    let paths = absolute(&[source, to]);
    files::copy_permissions(&paths[0], &paths[1]).map_err(error)
}

pub(crate) fn list_folder(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let entry = |bulk_files::DirEntry { name, kind }| {
        let kind = match kind {
            bulk_files::FileType::File => FileType::File,
            bulk_files::FileType::Folder => FileType::Folder,
            bulk_files::FileType::Other => FileType::Other,
        };
        DirEntry { name, kind }
    };
    let entries = bulk_files::list_folder(&absolute(&[folder])[0]).map_err(io_error)?;
    Ok(entries.into_iter().map(entry).collect())
}

pub(crate) fn stat_many(paths: &[impl AsRef<Path>]) -> Vec<io::Result<Stat>> {
    let stat = |bulk_files::Stat { is_file, size, modified, changed }| {
        let [modified, changed] = [modified, changed].map(Duration::from_nanos);
        Stat { is_file, size, modified, changed }
    };
    let replies = bulk_files::stat_many(&absolute(paths));
    replies.into_iter().map(|reply| reply.map(stat).map_err(io_error)).collect()
}

pub(crate) fn read_many(paths: &[impl AsRef<Path>], max_bytes: u32) -> Vec<io::Result<Vec<u8>>> {
    let replies = bulk_files::read_many(&absolute(paths), max_bytes);
    replies.into_iter().map(|reply| reply.map_err(io_error)).collect()
}

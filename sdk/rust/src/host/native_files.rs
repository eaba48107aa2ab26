//! The imports for files in a native test, which works on real ones.

use std::{fs, io, path::Path, time::UNIX_EPOCH};

use crate::{
    Result,
    files::{DirEntry, FileType, Stat},
};

pub(crate) fn set_executable(path: &str, executable: bool) -> Result {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;

        let mode = fs::metadata(path)?.permissions().mode() & !0o111;
        let mode = if executable { mode | (mode & 0o444) >> 2 } else { mode };
        fs::set_permissions(path, PermissionsExt::from_mode(mode))?;
    }
    Ok(())
}

pub(crate) fn copy_permissions(source: &str, to: &str) -> Result {
    Ok(fs::set_permissions(to, fs::metadata(source)?.permissions())?)
}

pub(crate) fn list_folder(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let kind = match entry.file_type()? {
            kind if kind.is_file() => FileType::File,
            kind if kind.is_dir() => FileType::Folder,
            _ => FileType::Other,
        };
        entries.extend(entry.file_name().into_string().map(|name| DirEntry { name, kind }));
    }
    entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    Ok(entries)
}

/// Uses the modification time for both times, so that a test can age a file.
pub(crate) fn stat_many(paths: &[impl AsRef<Path>]) -> Vec<io::Result<Stat>> {
    let stat = |metadata: fs::Metadata| {
        let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Stat { is_file: metadata.is_file(), size: metadata.len(), modified, changed: modified })
    };
    paths.iter().map(|path| fs::metadata(path).and_then(stat)).collect()
}

pub(crate) fn read_many(paths: &[impl AsRef<Path>], max_bytes: u32) -> Vec<io::Result<Vec<u8>>> {
    let read = |path: &Path| match fs::metadata(path)?.len() > max_bytes.into() {
        true => Err(io::ErrorKind::FileTooLarge.into()),
        false => fs::read(path),
    };
    paths.iter().map(|path| read(path.as_ref())).collect()
}

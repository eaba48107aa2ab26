//! Errors that name the path, the cause and the fix.

use std::{fmt::Display, io, path::Path};

use agentos_sdk::{Error, Result};

pub(crate) fn path_error(action: &str, path: &Path, cause: impl Display) -> Error {
    Error::new(format!("cannot {action} {}: {cause}", path.display()))
}

pub(crate) fn invalid_argument(message: impl Display) -> Error {
    Error::new(message).with_code("invalid-arguments")
}

pub(crate) fn binary_file_error(action: &str, path: &Path) -> Error {
    path_error(action, path, "it is binary, or UTF-16 with no byte order mark").hint(
        "Only text can be edited, and only text, images, documents and archives read. It can still be moved or deleted.",
    )
}

pub(crate) fn document_edit_error(path: &Path) -> Error {
    path_error("edit", path, "it is a document or an archive")
        .hint("files_write can make a new docx or xlsx, and files_copy can unpack an archive.")
}

pub(crate) trait IoContext<T> {
    fn context(self, action: &str, path: &Path) -> Result<T>;
}

/// A converter's failure, which calls the file "it".
impl<T> IoContext<T> for Result<T> {
    fn context(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| path_error(action, path, &error).with_code(error.code()))
    }
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let because = |cause| path_error(action, path, cause);
            match error.kind() {
                io::ErrorKind::NotFound => because("it does not exist")
                    .hint("Check the path with files_list or files_glob.")
                    .with_code("not-found"),
                io::ErrorKind::PermissionDenied => because("access is denied")
                    .hint("Use another path, or ask the user for access.")
                    .with_code("denied"),
                io::ErrorKind::IsADirectory => {
                    because("it is a folder").hint("Name a file. files_list shows what is inside.")
                }
                io::ErrorKind::NotADirectory | io::ErrorKind::AlreadyExists => {
                    because("part of the path is a file, not a folder")
                        .hint("Check the path with files_list.")
                }
                // Everything that the listing showed is gone by then.
                io::ErrorKind::DirectoryNotEmpty => because("it holds protected entries")
                    .hint("Name the other entries one by one, or ask the user.")
                    .with_code("denied"),
                _ => path_error(action, path, &error),
            }
        })
    }
}

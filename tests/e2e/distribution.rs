//! Sharing plugins: registries, signatures, updates and the project file.

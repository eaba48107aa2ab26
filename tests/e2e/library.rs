//! The runtime as a library, and plugins that an agent builds.

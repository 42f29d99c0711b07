//! Options become a checked [`Config`], then an immutable [`Plan`].

//! Integration tests: legalize.

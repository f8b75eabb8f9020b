//! Integration tests: combine.

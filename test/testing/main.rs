//! Integration tests: testing.

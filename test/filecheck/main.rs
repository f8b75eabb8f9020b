//! Integration tests: filecheck.

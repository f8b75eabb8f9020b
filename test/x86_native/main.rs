//! Integration tests: x86_native.

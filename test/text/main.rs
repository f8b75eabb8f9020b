//! Reading and printing `.mir` files, and the driver's dealings with files, flags and bad input.

mod driver;
mod reading;
#[path = "../support/mod.rs"]
mod support;
mod typed;
mod verifier;

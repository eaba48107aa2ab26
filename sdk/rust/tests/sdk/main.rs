//! The SDK as an author meets it.
#![cfg(test)]

mod calls;
mod capabilities;
mod handlers;
mod manifests;
mod outputs;

#[test]
fn misuse_is_refused_with_its_fix() {
    trybuild::TestCases::new().compile_fail("tests/sdk/misuse/*.rs");
}

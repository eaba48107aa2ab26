//! Derives a tool's `output` schema from its return type.
//!
//! Method resolution picks the case: an inherent method for each special type, then [`WithSchema`]
//! for a type that has a schema, and last [`WithoutSchema`], which takes a reference.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::{Output, schema};

#[doc(hidden)]
pub struct ReturnType<T>(PhantomData<T>);

impl<T> ReturnType<T> {
    /// Infers the type from a call that is never made, since `impl Trait` cannot be named.
    pub fn of(_call: impl FnOnce() -> T) -> Self {
        Self(PhantomData)
    }
}

/// Stands for an argument in the call that [`ReturnType::of`] never makes.
#[doc(hidden)]
pub fn placeholder<T>() -> T {
    unreachable!()
}

impl<T, E> ReturnType<Result<T, E>> {
    pub fn ok_type(self) -> ReturnType<T> {
        ReturnType(PhantomData)
    }
}

#[doc(hidden)]
pub trait NotResult: Sized {
    fn ok_type(self) -> Self {
        self
    }
}

impl<T> NotResult for ReturnType<T> {}

impl<T> ReturnType<Output<T>> {
    /// Always declares a schema, since the model of a tool that has none is shown the data too.
    pub fn output_schema(self) -> Option<Value>
    where
        T: JsonSchema,
    {
        Some(schema::output_schema::<T>())
    }
}

#[doc(hidden)]
pub trait WithSchema {
    fn output_schema(self) -> Option<Value>;
}

impl<T: JsonSchema> WithSchema for ReturnType<T> {
    fn output_schema(self) -> Option<Value> {
        // The schema of `Value` allows anything, and so is not worth declaring.
        Some(schema::output_schema::<T>()).filter(|schema| *schema != json!({}))
    }
}

#[doc(hidden)]
pub trait WithoutSchema: Sized {
    fn output_schema(self) -> Option<Value> {
        None
    }
}

impl<T> WithoutSchema for &ReturnType<T> {}

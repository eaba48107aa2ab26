use serde_json::json;

use crate::support::{Called, World};

fn eval(world: &World, expression: &str) -> Called {
    world.call_tool("calculator_eval", json!({"expression": expression}))
}

#[test]
fn big_numbers_and_units_need_no_grant() {
    let world = World::new();
    assert_eq!(eval(&world, "25!").text(), "15511210043330985984000000");
    assert_eq!(eval(&world, "60 mph * 90 minutes to km").text(), "144.84096 km");
}

#[test]
fn runaway_expression_ends_with_a_reason_and_no_trap() {
    let world = World::new();
    eval(&world, "9^9^9").fails("timeout", "too large");
    eval(&world, "(x: x x)(x: x x)").fails("limit", "calls itself");
    eval(&world, &"(".repeat(5000)).fails("limit", "in parts");
    let deepest = format!("{}{}1", "(".repeat(100), "1^".repeat(149));
    assert_eq!(eval(&world, &deepest).text(), "1");
}

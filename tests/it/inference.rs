//! Shapes through calls, branches and loops.

use opsmith::{Graph, Registry, tf};
use std::fmt::Write;

/// Reads a program in which `$T` and `$B` are tensors of `f32` and `bool` of any shape.
fn read(text: &str) -> Graph {
    let registry = Registry::of(&[&tf::DIALECT, &tf::CATALOGUE]).unwrap();
    let text = text.replace("$T", "tensor<*xf32>").replace("$B", "tensor<*xi1>");
    let graph = Graph::from_mlir(&text, &registry).unwrap();
    graph.verify().unwrap();
    graph
}

/// The inferred types of what a function returns.
fn returned(graph: &Graph, function: &str) -> Vec<String> {
    let facts = graph.infer_shapes();
    let end = graph.function_named(function).unwrap().children().next_back().unwrap();
    end.operands().iter().map(|&value| facts.ty(value).unwrap().to_string()).collect()
}

const FUNCTIONS: &str = r#"
    func.func private @same(%x: $T) -> $T { return %x : $T }
    func.func private @doubled(%x: $T) -> $T {
      %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
      %y = "tf.ConcatV2"(%x, %x, %axis) : ($T, $T, tensor<i32>) -> $T
      return %y : $T
    }"#;

#[test]
fn each_call_has_its_own_shapes_and_the_function_what_they_share() {
    let graph = read(&format!(
        r#"{FUNCTIONS}
        func.func @main(%a: tensor<2x3xf32>, %b: tensor<5x3xf32>) -> ($T, $T) {{
          %c = "tf.PartitionedCall"(%a) {{f = @doubled}} : (tensor<2x3xf32>) -> $T
          %d = "tf.LegacyCall"(%b) {{f = @doubled}} : (tensor<5x3xf32>) -> $T
          %e = "tf.Neg"(%d) : ($T) -> $T
          return %c, %e : $T, $T
        }}"#
    ));
    assert_eq!(returned(&graph, "main"), ["f32[4, 3]", "f32[10, 3]"]);
    assert_eq!(returned(&graph, "doubled"), ["f32[?, 3]"]);
    assert_eq!(returned(&graph, "same"), ["f32[..]"]);
}

#[test]
fn a_conditional_gives_what_its_branches_share() {
    let graph = read(&format!(
        r#"{FUNCTIONS}
        func.func @main(%p: $B, %a: tensor<2x3xf32>) -> $T {{
          %b = "tf.If"(%p, %a) {{then_branch = @same, else_branch = @doubled, is_stateless = true}}
            : ($B, tensor<2x3xf32>) -> $T
          return %b : $T
        }}"#
    ));
    assert_eq!(returned(&graph, "main"), ["f32[?, 3]"]);
}

#[test]
fn a_loop_keeps_the_sizes_that_no_round_changes() {
    // The growth reaches `b` only in the second round.
    let graph = read(&format!(
        r#"{FUNCTIONS}
        func.func private @going(%a: $T, %b: $T, %c: $T) -> $B {{
          %p = "tf.Const"() {{value = dense<true> : tensor<i1>}} : () -> $B
          return %p : $B
        }}
        func.func private @round(%a: $T, %b: $T, %c: $T) -> ($T, $T, $T) {{
          %d = call @doubled(%a) : ($T) -> $T
          return %d, %a, %c : $T, $T, $T
        }}
        func.func @main(%a: tensor<2x3xf32>) -> ($T, $T, $T) {{
          %b:3 = "tf.While"(%a, %a, %a) {{cond = @going, body = @round, is_stateless = false}}
            : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> ($T, $T, $T)
          return %b#0, %b#1, %b#2 : $T, $T, $T
        }}"#
    ));
    assert_eq!(returned(&graph, "main"), ["f32[?, 3]", "f32[?, 3]", "f32[2, 3]"]);
}

#[test]
fn recursion_and_calls_that_multiply_end_and_claim_nothing() {
    let mut text = String::from(FUNCTIONS);
    for level in 0..40 {
        let next = (level + 1) % 40;
        write!(
            text,
            "func.func private @f{level}(%x: $T) -> $T {{
               %y = call @doubled(%x) : ($T) -> $T
               %a = call @f{next}(%x) : ($T) -> $T
               %b = call @f{next}(%y) : ($T) -> $T
               return %x : $T
             }}"
        )
        .unwrap();
    }
    text += r#"func.func @main(%a: tensor<1xf32>) -> $T {
        %b = "tf.PartitionedCall"(%a) {f = @f0} : (tensor<1xf32>) -> $T
        return %b : $T
    }"#;
    assert_eq!(returned(&read(&text), "f0"), ["f32[..]"]);
}

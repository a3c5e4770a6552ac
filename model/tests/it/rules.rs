//! What rules infer.

use crate::support::Rule;

#[test]
fn a_name_gathers_what_each_operand_knows() {
    let rule = Rule::new("Add(x: f32[..s], y: f32[..s]) -> (z: f32[..s]);");
    assert_eq!(rule.on(&["f32[2, ?]", "f32[?, 3]"]), "f32[2, 3]");
    assert_eq!(rule.on(&["f32[..]", "f32[?, 3]"]), "f32[?, 3]");
    assert_eq!(rule.on(&["f32[..]", "f32[..]"]), "f32[..]");
}

#[test]
fn an_attr_chooses_the_pattern() {
    let rule = Rule::new(
        "Product(a: if flip { f32[k, m] } else { f32[m, k] }, b: f32[k, n]; flip: bool = true)
            -> (c: f32[m, n]);",
    );
    assert_eq!(rule.on(&["f32[4, 2]", "f32[4, 3]"]), "f32[2, 3]");
    assert_eq!(rule.on(&["f32[..]", "f32[..]"]), "f32[?, ?]");
}

#[test]
fn a_computed_dimension_may_use_a_later_input() {
    let rule = Rule::new("Gates(b: f32[4 * cells], h: f32[cells]) -> (y: f32[cells]);");
    assert_eq!(rule.on(&["f32[8]", "f32[2]"]), "f32[2]");
    assert_eq!(rule.on(&["f32[8]", "f32[?]"]), "f32[?]");
}

#[test]
fn an_undecided_if_keeps_what_its_cases_share() {
    let rule = Rule::new("Pick(x: f32[n]) -> (y: if n > 2 { f32[7, 1] } else { f32[7, 2] });");
    assert_eq!(rule.on(&["f32[3]"]), "f32[7, 1]");
    assert_eq!(rule.on(&["f32[?]"]), "f32[7, ?]");
}

#[test]
fn a_list_of_shapes_gives_each_member_its_own() {
    let rule = Rule::new(
        "Rows<const N: 1.. = 3>(x: f32[n]; rows: [shape] = [[2], [_, 4]])
            -> (y: [f32[n, ..rows]; N]);",
    );
    assert_eq!(rule.on(&["f32[5]"]), "f32[5, 2], f32[5, ?, 4], f32[..]");
}

#[test]
fn functions_keep_what_is_known() {
    let cases = [
        ("..broadcast(s, [1, 5])", "f32[?, 1]", "f32[?, 5]"),
        ("..reduce(s, [-1], true)", "f32[?, 4]", "f32[?, 1]"),
        ("..reduce(s, [_], true)", "f32[3, 4]", "f32[?, ?]"),
        ("..insert(s, -1, 1)", "f32[3]", "f32[3, 1]"),
        ("..remove(s, _)", "f32[3, 4]", "f32[?]"),
        ("..replace(s, 0, 9)", "f32[?, 4]", "f32[9, 4]"),
        ("..permute(s, [1, 0])", "f32[?, 4]", "f32[4, ?]"),
        ("..reshape(s, [-1, 6])", "f32[3, 4]", "f32[2, 6]"),
        ("..squeeze(s, [])", "f32[1, 4, 1]", "f32[4]"),
        ("..tile(s, [0, 2])", "f32[?, 4]", "f32[0, 8]"),
        ("..repeat(_, rank(s) + 1)", "f32[2]", "f32[?, ?]"),
        ("..positions(3)", "f32[]", "f32[0, 1, 2]"),
        ("..s * 2 + [0, 1]", "f32[?, 4]", "f32[?, 9]"),
        ("size(s), sum(s)", "f32[3, 4]", "f32[12, 7]"),
        ("size(s), sum(s)", "f32[?, 0]", "f32[0, ?]"),
        ("min(s[0], 2), max(s[-1], 2)", "f32[3, 4]", "f32[2, 4]"),
        (r#"windows(s[0], 3, 2, "VALID"), windows(s[0], _, 2, "SAME")"#, "f32[9]", "f32[4, 5]"),
    ];
    for (shape, operand, result) in cases {
        let rule = Rule::new(&format!("Try(x: f32[..s]) -> (y: f32[{shape}]);"));
        assert_eq!(rule.on(&[operand]), result, "{shape}");
    }
}

#[test]
fn integers_flow_through_arithmetic() {
    let rule = Rule::new("Mul(x: i32, y: i32) -> (z: i32 = value(x) * value(y)) { x * y }");
    assert_eq!(rule.on(&["i32[2] = [3, ?]", "i32[] = [2]"]), "i32[2] = [6, ?]");
    assert_eq!(rule.on(&["i32[2]", "i32[2] = [0, 2]"]), "i32[2] = [0, ?]");
    // An outer product pairs elements in another way, and a product that wraps is another number.
    assert_eq!(rule.on(&["i32[2, 1] = [1, 2]", "i32[2] = [3, 4]"]), "i32[2, 2]");
    assert_eq!(rule.on(&["i32[] = [65536]", "i32[] = [65536]"]), "i32[]");
}

#[test]
fn division_rounds_down() {
    let rule = Rule::new(
        "Divide(x: i32[4], y: i32[4])
            -> (q: i32[4] = value(x) / value(y), r: i32[4] = value(x) % value(y));",
    );
    assert_eq!(
        rule.on(&["i32[4] = [7, -7, 7, -7]", "i32[4] = [2, 2, -2, -2]"]),
        "i32[4] = [3, -4, -4, 3], i32[4] = [1, 1, -1, -1]"
    );
}

#[test]
fn the_members_of_a_group_share_out_its_value() {
    let rule = Rule::new("Unpack<const N: 1.. = 2>(x: i64[N]) -> (y: [i64[]; N] = value(x));");
    assert_eq!(rule.on(&["i64[2] = [?, 8]"]), "i64[] = [?], i64[] = [8]");
}

#[test]
fn steps_are_counted_in_the_precision_of_their_operands() {
    let range = |dtype: &str, bounds: [&str; 3]| {
        let op = "Range(a: T[], b: T[], step: T[]) -> (y: T[steps(a, b, step)]);";
        let operands = bounds.map(|it| format!("{dtype}[] = {it}"));
        Rule::new(&op.replace('T', dtype)).on(&operands.each_ref().map(String::as_str))
    };
    assert_eq!(range("i32", ["[10]", "[3]", "[-3]"]), "i32[3]");
    assert_eq!(range("i32", ["[0]", "[?]", "[1]"]), "i32[?]");
    assert_eq!(range("f64", ["1", "1.3", "0.1"]), "f64[4]");
    assert_eq!(range("f32", ["1", "1.3", "0.1"]), "f32[3]");
    assert_eq!(
        range("f32", ["1", "2", "0"]),
        "steps of 0.0 do not lead from 1.0 to 2.0 (`a` has shape [], `b` has shape [], `step` has shape [])"
    );
}

#[test]
fn a_scalar_keeps_its_value_as_a_float() {
    let rule = Rule::new("Cast(x: i32[..s]) -> (y: f32[..s] = value(x));");
    assert_eq!(rule.on(&["i32[] = [16777217]"]), "f32[] = 16777216.0");
    assert_eq!(rule.on(&["i32[1] = [3]"]), "f32[1]");
}

#[test]
fn named_dimensions_line_up_in_a_body() {
    let rule = Rule::new("Bias(x: f32[n, c, ..s], b: f32[c]) -> (y: f32[n, c, ..s]) { x + b }");
    assert_eq!(rule.aligned(&["f32[2, 3, 4, 5]", "f32[3]"]), "[2, 3, 4, 5], [1, 3, 1, 1]");
    let rule = Rule::new("Short(x: f32[_]) -> (y: f32[2]) { x }");
    assert_eq!(rule.aligned(&["f32[3]"]), "`x` of shape [3] does not broadcast to [2]");
}

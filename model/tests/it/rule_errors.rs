//! What users are told of operands that do not fit, and of rules that make no sense.

use crate::support::Rule;

#[test]
fn a_mismatch_names_both_operands() {
    let rule = Rule::new("Product(a: f32[m, k], b: f32[k, n]) -> (c: f32[m, n]);");
    assert_eq!(
        rule.on(&["f32[2, 3]", "f32[4, 5]"]),
        "`b` has shape [4, 5], but must be [k, n] = [3, ?], as `a` has shape [2, 3]"
    );
    assert_eq!(rule.on(&["f32[2]", "f32[..]"]), "`a` has shape [2], but must be [m, k]");
}

#[test]
fn a_mismatch_in_a_group_names_the_member() {
    let rule = Rule::new("Sum<const N: 1.. = 2>(parts: [f32[..s]; N]) -> (sum: f32[..s]);");
    assert_eq!(
        rule.on(&["f32[2]", "f32[3]"]),
        "`parts[1]` has shape [3], but must be [..s] = [2], as `parts[0]` has shape [2]"
    );
}

#[test]
fn only_a_condition_known_to_be_false_is_an_error() {
    let rule = Rule::new("Halve(x: f32[n]) -> (y: f32[n / 2]) where n % 2 == 0;");
    assert_eq!(rule.on(&["f32[3]"]), "`n % 2 == 0` does not hold (`x` has shape [3])");
    assert_eq!(rule.on(&["f32[?]"]), "f32[?]");
}

#[test]
fn functions_say_what_is_wrong() {
    let cases = [
        ("..broadcast(s, [2])", "shapes [2, 3] and [2] do not broadcast"),
        ("s[2]", "axis 2 is out of range for rank 2"),
        ("..reduce(s, [1, -1], false)", "axis -1 is reduced twice"),
        ("..permute(s, [0, 0])", "[0, 0] repeats axis 0"),
        ("..reshape(s, [4, -1])", "the 6 elements of shape [2, 3] do not fill shape [4, -1]"),
        ("..squeeze(s, [0])", "axis 0 of [2, 3] is not of size 1"),
        ("..s + [1, 2, 3]", "[2, 3] and [1, 2, 3] differ in length"),
        ("s[0] - s[1]", "shape [-1] has a negative size"),
        ("s[0] / (s[1] - 3)", "a size is divided by zero"),
        ("s[0] * 9223372036854775807", "a size overflows"),
        (r#"windows(s[0], 1, 0, "SAME")"#, "a stride must be positive"),
    ];
    for (shape, message) in cases {
        let rule = Rule::new(&format!("Try(x: f32[..s]) -> (y: f32[{shape}]);"));
        assert_eq!(rule.on(&["f32[2, 3]"]), format!("{message} (`x` has shape [2, 3])"));
    }
}

#[test]
fn a_faulty_rule_is_refused_with_advice() {
    let cases = [
        ("f32[rows]", "row", "unknown dimension `row`: did you mean `rows`?"),
        (
            "f32[..a, ..b]",
            "",
            "`[..a, ..b]` can be matched in several ways: use `..` once in an input's shape",
        ),
        ("f32[x]", "", "`x` is an input, not a dimension: give the dimension another name"),
        (
            "f32[..s]",
            "s",
            "expected one integer, but `s` is several dimensions: write `..s` for all, or `s[0]` for one",
        ),
        (
            "i32[]",
            "x + 1",
            "expected integers, but `x` is one input: for its elements, write `value(x)`",
        ),
        (
            "f32[..s]",
            "..remove(s)",
            "`remove` takes 2 arguments: give it several dimensions, one integer",
        ),
        (
            "f32[..s]",
            "..resahpe(s, s)",
            "unknown shape function `resahpe`: did you mean `reshape`?",
        ),
    ];
    for (input, shape, fault) in cases {
        let rule = Rule::unchecked(&format!("Try(x: {input}) -> (y: f32[{shape}]);"));
        assert_eq!(rule.faults(), fault);
    }
}

#[test]
fn a_list_cannot_grow_without_end() {
    let doubled = |first: &str, times| {
        format!("{{ let a = {first}; {} a }}", "let a = [..a, ..a];".repeat(times))
    };
    let rule = Rule::new(&format!("A() -> (y: f32[rank({})]);", doubled("[1]", 40)));
    assert!(rule.on(&[]).contains("limit of 1024 elements"));

    let lists = doubled("shapes(x)", 10);
    let rule =
        Rule::new(&format!("A<const N: 1.. = 2000>(x: [f32; N]) -> (y: f32[rank({lists})]);"));
    assert!(rule.on(&["f32[1]"; 2000]).contains("limit of 1048576 sizes"));
}

use crate::{Context, Definition, Graph, Hooks, Op, Registry, Severity, Type, unchecked};
use opsmith_model::words::commas;
use opsmith_model::{Result, ensure};
use std::{path::Path, sync::LazyLock};

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let files = [
        "src/verify/cases/kitchen.td",
        "../codegen/src/ods/cases/segments.td",
        "../codegen/src/ods/cases/same_size.td",
    ];
    let mut registry = Registry::default();
    for file in files.map(|it| Path::new(env!("CARGO_MANIFEST_DIR")).join(it)) {
        for op in opsmith_codegen::ods::read(&file, &[]).unwrap() {
            registry.define(Definition::new(op.def, None).unwrap()).unwrap();
        }
    }
    registry
});

/// A function whose second line is `body`.
fn function(body: &str) -> Graph {
    let arguments = "%f: f32, %i: i32, %b: i8, %v: vector<2xf32>, %pot: !k.pot, \
        %two: tensor<2xf32>, %some: tensor<?xf32>";
    Graph::from_mlir(&format!("func.func @f({arguments}) {{\n{body}\nreturn\n}}"), &REGISTRY)
        .unwrap()
}

fn report(graph: &Graph, hooks: &Hooks) -> String {
    let findings = graph.findings_with(hooks);
    findings.iter().map(|it| format!("{}: {}\n", it.severity, it.message)).collect()
}

#[test]
fn valid_ops_have_no_finding() {
    for body in [
        r#"%0 = "k.blend"(%two, %some) : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xf32>"#,
        r#"%0:4 = "k.taste"(%v) : (vector<2xf32>) -> (vector<2xi1>, f32, vector<2xf32>, index)"#,
        r#""k.cook"(%pot) {heat = 2 : i32, fuel = #k.fuel<gas>, minutes = 9, lid, spice = 5 : i32, guests = 1 : i32} : (!k.pot) -> ()"#,
        r#"%0 = "k.plate"(%b, %b) {sizes = array<i32: 2, 0>, resultSegmentSizes = array<i32: 0, 1>} : (i8, i8) -> f32"#,
        r#""k.oven"() ({ "k.serve"() : () -> () }) : () -> ()"#,
        r#"%0 = "k.blend"(%f, %f) : (f32, f32) -> f32 "k.leave"()[^a] : () -> ()
           ^a: %1 = "k.blend"(%0, %0) : (f32, f32) -> f32"#,
    ] {
        assert_eq!(report(&function(body), &Hooks::default()), "", "{body}");
    }
}

#[test]
fn broken_ops_say_what_is_wrong() {
    let cook = |attr| format!(r#""k.cook"(%pot) {{{attr}}} : (!k.pot) -> ()"#);
    let oven = |body| format!(r#""k.oven"() ({{ {body} }}) : () -> ()"#);
    let attrs = [
        "heat = 1 : i32",
        "spice = 3 : i32",
        "fuel = #k.fuel<wool>",
        "fuel = #k.pan<gas>",
        "minutes = 9 : i32",
        "lid = true",
        "guests = 0 : i32",
    ];
    let regions = [r#""k.serve"(%f) : (f32) -> ()"#, r#""k.leave"() : () -> ()"#, "^empty:", ""];
    let others = [
        r#"%0 = "k.blend"(%i, %i) : (i32, i32) -> i32"#,
        r#"%0 = "k.blend"(%f, %v) : (f32, vector<2xf32>) -> f32"#,
        r#"%0 = "k.blend"(%some, %two) : (tensor<?xf32>, tensor<2xf32>) -> tensor<2xf32>"#,
        r#"%0:4 = "k.taste"(%v) : (vector<2xf32>) -> (i1, f32, vector<2xf32>, index)"#,
        r#""k.cook"(%f) : (f32) -> ()"#,
        r#""k.plate"(%b) {sizes = array<i32: 2>, resultSegmentSizes = array<i32: 0, 0>} : (i8) -> ()"#,
        r#""k.serve"() : () -> () ^next:"#,
        r#""k.leave"() : () -> ()"#,
        r#""k.order"() {recipe = @g} : () -> ()"#,
        r#""func.call"() {callee = @f} : () -> ()"#,
        r#""func.return"(%f) : (f32) -> () ^next:"#,
        r#"%0 = "k.blend"(%0, %f) : (f32, f32) -> f32"#,
        r#""k.leave"()[^a, ^b] : () -> ()
           ^a: %0 = "k.blend"(%f, %f) : (f32, f32) -> f32 "k.leave"()[^b] : () -> ()
           ^b: %1 = "k.blend"(%f, %0) : (f32, f32) -> f32"#,
        "return } func.func @f() {",
    ];
    let bodies = attrs.map(cook).into_iter().chain(regions.map(oven)).chain(others.map(Into::into));
    let reports: Vec<_> = bodies.map(|body| report(&function(&body), &Hooks::default())).collect();
    assert!(reports.iter().all(|it| it.starts_with("error")), "{reports:#?}");
    insta::assert_snapshot!(reports.concat());
}

#[test]
fn hooks_answer_for_what_is_unchecked() {
    let demands = unchecked(REGISTRY.get("k.melt").unwrap());
    assert_eq!(commas(&demands), "that `solid` is thawed, CastOpInterface, its C++ verifier");
    assert_eq!(unchecked(REGISTRY.get("k.blend").unwrap()), []);

    fn melts(op: Op) -> Result<()> {
        ensure!(op.operand_types()?[0].to_string() == "f32", "only floats melt");
        Ok(())
    }
    let float = function(r#""k.melt"(%f) : (f32) -> ()"#);
    let (for_trait, for_op) =
        (Hooks::default().on("CastOpInterface", melts), Hooks::default().on("k.melt", melts));
    assert_eq!(
        report(&float, &for_trait),
        "unchecked: line 2: k.melt: not checked: that `solid` is thawed, its C++ verifier\n"
    );
    assert_eq!(report(&float, &for_op), "");
    let int = function(r#""k.melt"(%i) : (i32) -> ()"#);
    assert_eq!(report(&int, &for_op), "error: line 2: k.melt: only floats melt\n");
}

#[test]
fn a_builder_infers_results_and_refuses_what_is_broken() {
    let foreign = |text: &str| Type::Foreign(text.into());
    let fill = |graph: &mut Graph, arguments: &[crate::Value]| {
        let call = |name| REGISTRY.get(name).unwrap().call().operand(arguments[0]);
        let results = graph.apply(call("k.taste"))?.into_vec();
        let types = results.iter().map(|&value| graph.ty(value).unwrap());
        assert_eq!(commas(types), "vector<2xi1>, f32, vector<2xf32>, index");
        graph.apply(call("k.blend").operand(arguments[0]))?;
        graph.apply(call("k.blend").operand(arguments[1])).map(|_| Vec::new())
    };
    let error = Graph::new().function("f", &[foreign("vector<2xf32>"), foreign("i8")], fill);
    assert!(error.unwrap_err().to_string().ends_with("but is i8"));
}

#[test]
fn segment_sizes_must_be_given_and_fit() {
    let cases = include_str!("../mlir/text/cases/segments.mlir").split("// -----");
    let is_valid = |text| Graph::from_mlir(text, &REGISTRY).unwrap().verify().is_ok();
    assert_eq!(cases.map(is_valid).collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn groups_of_one_size_share_the_operands() {
    let zip = |len| {
        function(&format!(
            r#""lab.zip"({}) : ({}) -> ()"#,
            commas(vec!["%i"; len]),
            commas(vec!["i32"; len])
        ))
    };
    let groups = |len| -> Vec<_> {
        zip(len).ops().next().unwrap().bind().unwrap().operand_groups.ranges().collect()
    };
    assert_eq!(groups(7), [0..1, 1..3, 3..4, 4..5, 5..7]);
    assert_eq!(groups(3), [0..1, 1..1, 1..2, 2..3, 3..3]);
    assert_eq!(zip(7).findings(), []);
    assert_eq!(zip(6).findings()[0].severity, Severity::Error);
}

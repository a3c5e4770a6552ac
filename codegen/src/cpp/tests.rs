use opsmith_model::{OpDef, ShapeFn};
use opsmith_syntax::{Diagnostics, Source, op, spec};
use proptest::prelude::*;

/// Reads the first of these files, with `include` as the include folder.
fn read_files(files: &[(&str, &str)]) -> Result<Vec<OpDef>, String> {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let prefix = format!("{}{}", root.path().display(), std::path::MAIN_SEPARATOR);
    let relative = |errors: Diagnostics| errors.to_string().replace(&prefix, "");
    let ops = super::read(&root.path().join(files[0].0), &[root.path().join("include")], "test");
    Ok(ops.map_err(relative)?.into_iter().map(|op| op.def).collect())
}

fn read(text: &str) -> Result<Vec<OpDef>, String> {
    read_files(&[("ops.cc", text)])
}

fn names(text: &str) -> Vec<String> {
    read(text).unwrap().into_iter().map(|op| op.name).collect()
}

/// The string that the C++ `expression` gives after `preamble`.
fn string(preamble: &str, expression: &str) -> String {
    let ops = read(&format!("{preamble}\nREGISTER_OP(\"A\").Deprecated(1, {expression});"));
    ops.unwrap().remove(0).deprecation.unwrap().explanation
}

#[test]
fn literals_and_comments_are_read_as_a_compiler_does() {
    assert_eq!(string("", r#""a\t" /* "b" */ u8"\x41\u00e9" R"x()")x""#), "a\tAé)\"");
    assert_eq!(string("", "\"a\\\nb\" // \\\n \"c\"\n R\"(\\\n)\""), "ab\\\n");
    let hidden = "// REGISTER_OP(\"A\");\nauto s = \"REGISTER_OP(\"; char q = '\"'; int n = 1'0;";
    assert_eq!(names(&format!("{hidden} REGISTER_\\\nOP(\"B\");")), ["B"]);
}

#[test]
fn macros_expand_as_a_compiler_does() {
    let preamble = "#define TEXT(...) #__VA_ARGS__\n#define SHOW(...) TEXT(__VA_ARGS__)\n\
        #define CAT(a, b) a ## b\n#define SELF SELF + 1\n#define TWICE(f, x) f(f(x))\n\
        #define BOX(x) [x]\n#define NONE\n#define LATE BOX\n\
        #define GNU(a, rest...) f(a, ## rest)\n#define OPT(a, ...) f(a __VA_OPT__(,) __VA_ARGS__)";
    for (expression, expanded) in [
        (r#"TEXT(  a  +"\n" )"#, r#"a +"\n""#),
        ("TEXT(SELF)", "SELF"),
        ("SHOW(SELF)", "SELF + 1"),
        ("SHOW(CAT(SE, LF) CAT(, a) CAT(b,) CAT(NONE, 1))", "SELF + 1 a b NONE1"),
        ("SHOW(TWICE(BOX, (1, 2)))", "[[(1, 2)]]"),
        ("SHOW(BOX LATE(1))", "BOX [1]"),
        ("SHOW(GNU(1) GNU(1, 2, 3))", "f(1) f(1, 2, 3)"),
        ("SHOW(OPT(1, 2))", "f(1 , 2)"),
    ] {
        assert_eq!(string(preamble, expression), expanded);
    }
}

#[test]
fn conditions_follow_cpp_arithmetic() {
    let preamble = "#define TWO 2\n#define GONE\n#undef GONE\n#define AT_LEAST(n) (TWO >= (n))";
    for (condition, holds) in [
        ("1 + TWO * 3 == 7 && 010 == 0x8L", true),
        ("defined GONE || !defined(TWO) || MISSING", false),
        ("AT_LEAST(3) ? 1 : 7 % TWO - 1", false),
        ("-1 > 0u && -1 < 0 && (1 << 4 | 1) == 17", true),
        ("defined(MISSING) && MISSING(1, 2) || 0 && 1 / 0", false),
        ("__has_include(\"ops.cc\") && !__has_include(<no/such.h>)", true),
        ("TF_MAJOR_VERSION >= 2 && __cplusplus >= 201103L", true),
    ] {
        let text = format!(
            "{preamble}\n#if 0\nit's prose\n#if 1\n#error\n#endif\n#elif {condition}\n\
             REGISTER_OP(\"Yes\");\n#else\nREGISTER_OP(\"No\");\n#endif"
        );
        assert_eq!(names(&text), [if holds { "Yes" } else { "No" }], "{condition}");
    }
    assert_eq!(names("#if MISSING(1)\nint a;\n#endif\nREGISTER_OP(\"A\");"), ["A"]);
}

#[test]
fn constants_are_found_by_scope() {
    let preamble = r#"
        constexpr char kName[] = "outer";
        namespace a::b { static const char* const kName = "inner"; const int kSize = -3; }
        struct Names { static const std::string kFull; static auto Get() { return "got"; } };
        const std::string Names::kFull{std::string(kName) + "!"};
        void Local() { const char* kName = "local"; }
        using namespace a::b;"#;
    for (expression, value) in [
        ("kName", "outer"),
        ("::a::b::kName", "inner"),
        ("Names::kFull.c_str()", "outer!"),
        ("absl::StrCat(Names::Get(), kSize, 0x10)", "got-316"),
        ("tensorflow::GetExplicitPaddingsAttrString()", "explicit_paddings: list(int) = []"),
    ] {
        assert_eq!(string(preamble, expression), value);
    }
}

#[test]
fn headers_are_found_beside_the_file_and_in_include_folders() {
    let ops = read_files(&[
        ("ops.cc", "#include <missing>\n#include \"near.h\"\n#include \"near.h\"\nOP(B);"),
        ("near.h", "#pragma once\n#define FAR <tf/framework/op.h>\n#include FAR\nOP(A);"),
        ("include/tf/framework/op.h", "#define REGISTER_OP(n) x\n#define OP(n) REGISTER_OP(#n)"),
    ]);
    assert_eq!(ops.unwrap().iter().map(|op| &op.name).collect::<Vec<_>>(), ["A", "B"]);
}

#[test]
fn a_shape_function_of_the_file_stays_a_hook() {
    let lambda = "[](Context* c) {\n  // ) isn't code\n  return f<1, 2>(\"})\", ')');\n}";
    let ops = read(&format!(
        "Status ScalarShape(Context* c) {{ return Other(c); }}
         #define OP(name, shape) REGISTER_OP(name).Output(\"y: float\").SetShapeFn(shape);
         OP(\"Own\", ScalarShape) OP(\"Known\", shape_inference::ScalarShape)
         REGISTER_OP(\"Lambda\").SetShapeFn({lambda});"
    ));
    let hooks: Vec<_> = ops.unwrap().into_iter().map(|op| op.shape_fn).collect();
    let hook = |code: &str| Some(ShapeFn::Cpp(code.into()));
    assert_eq!(hooks, [hook("ScalarShape"), None, hook(lambda)]);
}

#[test]
fn every_error_is_reported_where_it_is_written() {
    let header = "#define INNER(t) Input(\"x: \" t).Attr(\"T: {flaot}\")\n\
        #define OUTER(name) REGISTER_OP(#name).INNER(\"T\")\nconst char kSpec[] = \"n: int = 1.5\";";
    let text = r#"#include "common.h"
REGISTER_OP("Oops").Input("rows: widths").Attr("widths: list(int)");
OUTER(Nested);
REGISTER_OP("Split").Attr(/* é */ "s:\t"	"strng").Attr(kSpec);
REGISTER_OP("Computed").Attr(MakeAttr(3)).SetStateful();
REGISTER_OP("Fragment").FROM_MISSING_HEADER;
REGISTER_MY_OP("Wrapped").Input("x: float");
TF_CALL_float(OUTER);
REGISTER_TF_OP_SHIM(Kernel);
REGISTER_OP("Open").Input("x: float"
REGISTER_OP("Unended")
REGISTER_OP(name);
#if VERSION_AT_LEAST(2)
REGISTER_OP("Maybe");
#endif
"#;
    insta::assert_snapshot!(read_files(&[("ops.cc", text), ("common.h", header)]).unwrap_err());
}

#[test]
fn growth_past_a_limit_is_refused() {
    let doubling = |line: fn(usize, usize) -> String| (1..64).map(|n| line(n, n - 1)).collect();
    let macros: String = doubling(|n, m| format!("#define M{n} M{m} M{m}\n"));
    let constants: String = doubling(|n, m| format!("string k{n} = k{m} + k{m};"));
    for text in [
        format!("{macros}M63"),
        format!("string k0 = \"a\"; {constants}"),
        format!("#define F(x) x\n{}{}", "F(".repeat(200), ")".repeat(200)),
        format!("#define F(x) x##x\n#define G(x) F(x)\n{}a{}", "G(".repeat(40), ")".repeat(40)),
        "#include \"ops.cc\"".into(),
    ] {
        assert!(read(&text).unwrap_err().contains("past the limit"), "{text}");
    }
    let deep = "(".repeat(10_000);
    assert!(read(&format!("#if {deep}\nREGISTER_OP(\"A\");\n#endif")).is_err());
    assert!(read(&format!("const char* k = {deep};\nREGISTER_OP(k);")).is_err());
}

const FRAGMENTS: &[&str] = &[
    "REGISTER_OP(\"A\")",
    ".Attr(",
    ".Doc(",
    "\"a: é\"",
    "R\"x(",
    ")x\"",
    "(",
    ")",
    ",",
    ";",
    "{",
    "}",
    "\n#define F(a, ...) ",
    "\n#if ",
    "\n#else\n",
    "\n#endif\n",
    "\n",
    "F",
    "a",
    "#",
    "##",
    "\\",
    "'",
    "\"",
    "__VA_OPT__(",
    "defined ",
    "char k = ",
    "k",
    "::",
    "1",
    "/*",
    "*/",
    "é",
];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_registration_is_read_or_reported_whatever_follows(
        tail in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..24),
    ) {
        if let Ok(ops) = read(&format!("REGISTER_OP(\"First\"){}", tail.concat())) {
            prop_assert_eq!(&ops[0].name, "First");
        }
    }
}

#[test]
fn a_printed_chain_reads_back() {
    let ops = read(
        r#"
        REGISTER_OP("IO>Everything")
            .Input("a: Ref(N * T)").Input("b: resource").Output("c: L")
            .Attr("N: int").Attr("T: {quantizedtype, half, half}").Attr("L: list(numbertype) >= 0")
            .Attr("mode: list({'a\\'b\\n', \"é\"}) = ['é']").Attr("raw: string = '\\xff\\0001'")
            .Attr("floats: list(float) = [1e-7, -inf, nan, 3]")
            .Attr("shapes: list(shape) = [{}, {unknown_rank: 1}, {dim {size: -1}}]")
            .Attr("tensors: list(tensor) = [{dtype: DT_HALF half_val: 15360}, "
                  "{dtype: DT_STRING tensor_shape {dim {size: 2}} string_val: 'x'}, "
                  "{dtype: DT_BOOL tensor_shape {dim {}}}, {dtype: DT_DOUBLE double_val: .1}]")
            .Attr("f: func = {name: 'g' attr {key: 'k' value {list {type: [1, 2]}}}}")
            .SetDoNotOptimize().SetIsCommutative().Deprecated(7, "Use \"Other\"")
            .SetShapeFn([](Context* c) { return Ok(); })
            .Doc("Does it all.\n\nEven )doc\".\n Note: this.\na: One,\n two.\n\n three.\nN: Many.");
        REGISTER_OP("Product")
            .Input("m: float").Input("b: float").Output("c: float")
            .Attr("adj_x: bool").Attr("adj_y: bool").SetShapeFn(BatchMatMulV2Shape);"#,
    )
    .unwrap();
    let printed: String = ops.iter().map(spec::print).collect();
    assert_eq!(read(&printed).unwrap(), ops);
    insta::assert_snapshot!(printed);
}

#[test]
fn a_rule_prints_as_the_shape_function_that_it_equals() {
    let function = |signature: &str| {
        let source = Source::new("test.op", &format!("dialect test; Op{signature};"));
        let printed = spec::print(&op::read(&source).unwrap()[0].def);
        printed.rsplit("::").next().unwrap().trim_end_matches(");\n").to_owned()
    };
    assert_eq!(function("(x: f32[..dims]) -> (y: f32[..dims])"), "UnchangedShape");
    let broadcast = "(x: f32[..p], y: f32[..q]) -> (z: f32[..broadcast(p, q)])";
    assert_eq!(function(broadcast), "BroadcastBinaryOpShapeFn");
    assert_eq!(function("(x: f32[..p], y: f32[..q]) -> (z: f32[..q])"), "UnknownShape");
    assert_eq!(function("(x: f32[n]) -> (y: f32[n])"), "UnknownShape");
}

#[test]
fn a_shim_is_read_from_its_class() {
    let ops = read(
        r#"
        template <Runtime Rt> struct Pad {
          static constexpr char kDoc[] = "Pads.";
          static const char* OpName() { return "Pad"; }
          static std::vector<std::string> Inputs() { return {"x: T", "fill: T",}; }
          static std::vector<std::string> Outputs() { return {}; }
          static std::vector<std::string> Attrs();
          static constexpr char kType[] = "T";
        };
        const char kType[] = "Outer";
        template <Runtime Rt> std::vector<std::string> Pad<Rt>::Attrs() {
          return {absl::StrCat(kType, ": type")};
        }
        class Kernel : public shim::TfOpKernel<Pad> {};
        using Instance = Kernel;
        REGISTER_TF_OP_SHIM(Instance);"#,
    );
    let chain = r#"REGISTER_OP("Pad").Input("x: T").Input("fill: T").Attr("T: type").Doc("Pads.")
        .SetShapeFn(Instance::ShapeInference);"#;
    assert_eq!(ops.unwrap(), read(chain).unwrap());
}

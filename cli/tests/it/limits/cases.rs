//! Files that are past a limit. `cargo xtask conformance limits` times their refusals.

/// A file, the command that must refuse it, and words of the cause.
pub struct Case {
    pub file: &'static str,
    pub command: String,
    pub content: Vec<u8>,
    pub cause: &'static str,
}

impl Case {
    /// Whether an error gives the cause, and a place: the file, a line or a node.
    pub fn is_explained_by(&self, error: &str) -> bool {
        let is_placed = [self.file, ": line ", "node `"].iter().any(|it| error.contains(it));
        is_placed && error.contains(self.cause)
    }
}

/// The command follows from the file's name.
pub fn case(file: &'static str, content: impl Into<Vec<u8>>, cause: &'static str) -> Case {
    let command = match file.split_once('.').unwrap_or_default() {
        ("opsmith", "yaml") => "gen".into(),
        (_, "npy") => format!("run feed.pbtxt --feed x={file} --fetch x"),
        (_, "rule.op") => format!("verify use.pbtxt --ops {file}"),
        (_, "run.pbtxt" | "run.mlir") => format!("run {file} --fetch y"),
        (_, "pbtxt" | "pb" | "mlir") => format!("verify {file}"),
        _ => format!("convert {file} --to yaml"),
    };
    Case { file, command, content: content.into(), cause }
}

/// The programs that must lie beside the cases.
pub const BESIDE: [(&str, &str); 2] =
    [("feed.pbtxt", FEED), ("use.pbtxt", r#"node { name: "y" op: "Grow" }"#)];

/// A program of one placeholder.
pub const FEED: &str =
    r#"node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }"#;

/// `count` lines, in which `$0` stands for the line's number and `$1` for the next one's.
pub fn lines(count: usize, line: &str) -> String {
    let numbered =
        |at: usize| line.replace("$0", &at.to_string()).replace("$1", &(at + 1).to_string());
    (0..count).map(|at| numbered(at) + "\n").collect()
}

fn nest(open: &str, inside: &str, close: &str) -> String {
    [&open.repeat(10_000), inside, &close.repeat(10_000)].concat()
}

pub fn yaml_laughs() -> String {
    "a0: &a0 [x, x]\n".to_owned() + &lines(60, "a$1: &a$1 [*a$0, *a$0]")
}

pub fn mlir_laughs() -> String {
    "#a0 = [1, 1]\n".to_owned() + &lines(60, "#a$1 = [#a$0, #a$0]")
}

pub fn tensor(dtype: &str, sizes: &[u64], value: &str) -> String {
    let dims: String = sizes.iter().map(|size| format!("dim {{ size: {size} }} ")).collect();
    format!("{{ dtype: DT_{dtype} tensor_shape {{ {dims}}} {value} }}")
}

pub fn constant(name: &str, tensor: &str) -> String {
    format!(
        r#"node {{ name: "{name}" op: "Const" attr {{ key: "value" value {{ tensor {tensor} }} }} }}"#
    )
}

/// The header of a `.npy` file.
pub fn array(item: &str, shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '{item}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat()
}

/// The cases that take an unoptimised build little time.
pub fn quick() -> impl Iterator<Item = Case> {
    [op(), cpp(), tablegen(), yaml(), protobuf(), mlir(), arrays()].into_iter().flatten()
}

fn op() -> Vec<Case> {
    let body = |body: &str| format!("dialect d; A(x: f32) -> (y: f32) {{ {body} }}");
    let calls = |count, call| {
        let first = "dialect d; A0(x: f32) -> (y: f32) { x + x }\n".to_owned();
        first + &lines(count, &format!("A$1(x: f32) -> (y: f32) {{ {call} }}"))
    };
    let doubling = lines(40, "let a = [..a, ..a];");
    let rule = format!("dialect d; Grow() -> (y: f32[..{{ let a = [1]; {doubling} a }}]);");
    vec![
        case("list.rule.op", rule, "limit of 1024"),
        case("long.op", vec![b'('; 17 << 20], "limit of 16 MiB"),
        case("brackets.op", body(&nest("(", "x", ")")), "limit of 64"),
        case("chain.op", body(&nest("", "x", " + x")), "limit of 128"),
        case("digits.op", body(&"9".repeat(1 << 20)), "limit of 400 digits"),
        case("wide.op", format!("dialect d; A({});", lines(2001, "x$0: f32,")), "limit of 2000"),
        case("recursive.op", body("A(x)"), "never ends"),
        case("nested.op", calls(20, "A$0(x)"), "limit of 16 composite ops"),
        case("doubling.op", calls(15, "A$0(A$0(A$0(x)))"), "limit of 10000 parts"),
    ]
}

fn cpp() -> Vec<Case> {
    let attr = |spec: &str| format!("REGISTER_OP(\"A\").Attr({spec});");
    let default = |tensor: String| attr(&format!("\"a: tensor = {tensor}\""));
    let long = format!("string_val: '{}'", "x".repeat(10_000));
    let inputs = lines(2001, r#".Input("x$0: float")"#);
    let func = nest("{ name: 'f' attr { key: 'k' value { func ", "{}", "} } }");
    vec![
        case("self.cc", "#include \"self.cc\"\n".repeat(2), "limit of 200"),
        case("doubling.cc", lines(60, "#define A$1 A$0 A$0") + "A60", "limit of 524288 tokens"),
        case(
            "arguments.cc",
            "#define F(x) x\n".to_owned() + &"F(".repeat(200) + &")".repeat(200),
            "limit of 100",
        ),
        case("condition.cc", format!("#if {}\n#endif", nest("(", "1", ")")), "limit of 100"),
        case("string.cc", attr(&nest("(", "\"a: int\"", ")")), "limit of 64"),
        case("default.cc", attr(&format!("\"f: func = {func}\"")), "limit of 32"),
        case("tensor.cc", default(tensor("FLOAT", &[1 << 30], "")), "limit of 65536"),
        case("strings.cc", default(tensor("STRING", &[65_000], &long)), "limit of 65536"),
        case("wide.cc", format!("REGISTER_OP(\"A\"){inputs};"), "limit of 2000"),
    ]
}

fn tablegen() -> Vec<Case> {
    let recursive = "class A<int n> { int v = A<!add(n, 1)>.v; } def X : A<0>;";
    vec![
        case("self.td", "include \"self.td\"\n".repeat(2), "limit of 100 deep"),
        case("recursive.td", recursive, "limit of 10000 levels"),
        case("lists.td", format!("defvar x = {};", nest("[", "", "]")), "limit of 200 levels"),
        case("fields.td", format!("def A {{ {} }}", lines(3000, "int a$0;")), "limit of 2000"),
        case("range.td", "defvar x = !range(1000000000000);", "limit of 4000000 steps"),
        case("bits.td", "def A { bits<2000000000> b; }", "limit of 4000000 steps"),
    ]
}

fn yaml() -> Vec<Case> {
    let aliases = format!("sources: [&a {}, {}]", "x".repeat(1 << 16), "*a, ".repeat(1 << 16));
    let inputs = lines(2001, "x$0: f32,").replace('\n', " ");
    vec![
        case("laughs.yaml", yaml_laughs(), "aliases expand past the limit"),
        case("brackets.yaml", nest("[", "", "]"), "limit of 128"),
        case("dashes.yaml", nest("- ", "", ""), "limit of 128"),
        case("wide.yaml", format!("ops: {{A: {{inputs: {{{inputs}}}}}}}"), "limit of 2000"),
        case("opsmith.yaml", aliases, "aliases expand past the limit"),
        case("opsmith.yaml", nest("[", "", "]"), "limit of 128"),
    ]
}

fn protobuf() -> Vec<Case> {
    let one = |dtype, sizes: &[u64], value: &str| constant("c", &tensor(dtype, sizes, value));
    let large = tensor("FLOAT", &[100_000_000], "float_val: 1");
    let long = format!("string_val: '{}'", "x".repeat(10_000));
    let unpack = |num: u64| {
        let attr = format!(r#"attr {{ key: "num" value {{ i: {num} }} }}"#);
        format!(r#"node {{ name: "u$0" op: "Unpack" input: "x" {attr} }}"#)
    };
    let unknown =
        r#"node { name: "u$0" op: "Q" } node { name: "n$0" op: "Neg" input: "u$0:65000" }"#;
    let gather = r#"node { name: "g$1" op: "Gather" input: "g$0" input: "g$0" }"#;
    let doubling = constant("g0", &tensor("INT32", &[1, 1], "")) + &lines(60, gather);
    let sizes = constant("sizes", &tensor("INT32", &[2], "int_val: 1000000"));
    let fill = sizes
        + &one("FLOAT", &[], "")
        + r#"node { name: "y" op: "Fill" input: "sizes" input: "c" }"#;
    let text = constant("sizes", &tensor("INT32", &[1], "int_val: 1000000"))
        + &one("STRING", &[], &long)
        + r#"node { name: "y" op: "Fill" input: "sizes" input: "c" }"#;
    let default = tensor("FLOAT", &[1 << 30], "");
    let op = format!(
        r#"op {{ name: "A" attr {{ name: "a" type: "tensor" default_value {{ tensor {default} }} }} }}"#
    );
    vec![
        case("nested.pbtxt", nest("node { attr { value { func { ", "", ""), "limit of 64"),
        case("shape.pbtxt", one("FLOAT", &[1 << 20; 2], ""), "limit of 8 GiB"),
        case("rank.pbtxt", one("FLOAT", &[1; 255], ""), "limit of 254"),
        case("ranks.pbtxt", doubling, "limit of 254"),
        case("repeated.pbtxt", lines(100, &constant("c$0", &large)), "limit of 1 GiB"),
        case("strings.pbtxt", one("STRING", &[1 << 20], &long), "limit of 1 GiB"),
        case("results.pbtxt", FEED.to_owned() + &lines(1, &unpack(1 << 31)), "limit of 65536"),
        case("unpacks.pbtxt", FEED.to_owned() + &lines(2000, &unpack(65_000)), "limit of 1048576"),
        case("unknown.pbtxt", lines(2000, unknown), "limit of 1048576"),
        case("fill.run.pbtxt", fill, "limit of 8 GiB"),
        case("text.run.pbtxt", text, "limit of 8 GiB"),
        case("default.ops.pbtxt", op, "limit of 1 GiB"),
    ]
}

fn mlir() -> Vec<Case> {
    let ty = "tensor<2000000000xf32>";
    let constant = format!(
        r#"%0 = "tf.Const"() {{value = dense<1.0> : {ty}}} : () -> {ty}
        "tf.Neg"(%0) : ({ty}) -> {ty} loc("y")"#
    );
    let switch = "tf_executor._SwitchN %x, %i of 65000 : tensor<f32>";
    vec![
        case(
            "regions.mlir",
            r#""a.b"() ({"#.repeat(70) + &"}) : () -> ()".repeat(70),
            "limit of 64",
        ),
        case("lists.mlir", format!("#a = {}", nest("[", "", "]")), "limit of 100"),
        case("laughs.mlir", mlir_laughs(), "limit of 4 MiB"),
        case("constant.run.mlir", constant, "limit of 1 GiB"),
        case("results.mlir", lines(2000, switch), "limit of 4 MiB"),
    ]
}

fn arrays() -> Vec<Case> {
    vec![
        case("shape.npy", array("<f4", "(1000000, 1000000)"), "limit of 8 GiB"),
        case("empty.npy", array("<f4", "(2000000000,)"), "cut short"),
        case("header.npy", *b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "the limit is 10000"),
    ]
}

//! Input that is past a limit, or that is saved in an untidy way.

mod cases;

use crate::Folder;
use std::fs;

#[test]
fn input_past_a_limit_is_refused_with_its_place_and_cause() {
    let folder = cases::BESIDE.iter().fold(Folder::new(), |it, (name, text)| it.with(name, text));
    for case in cases::quick() {
        fs::write(folder.0.path().join(case.file), &case.content).unwrap();
        let error = folder.run(&case.command, 1);
        assert!(case.is_explained_by(&error), "{}: {error}", case.file);
    }
}

/// For each text format: a command, and a file that ` @` makes wrong on its third line.
const TEXTS: [(&str, &str, &str); 8] = [
    ("convert a.op --to yaml", "a.op", "dialect d; // é\n/// Naïve\nA(; a: string = \"é\") @;\n"),
    (
        "convert a.cc --to yaml",
        "a.cc",
        "#define DOC \\\n  R\"(Naïve)\" // é\nREGISTER_OP(\"A\").Attr(\"a: string = 'é'\") @.Doc(DOC);\n",
    ),
    ("records a.td", "a.td", "def A { // é\n  code c = [{ é\n é }] @; }\n"),
    ("convert a.yaml --to op", "a.yaml", "# é\nops:\n  A: {summary: \"é\" @}\n"),
    ("convert a.pbtxt --to op", "a.pbtxt", "# é\nop {\n  summary: \"é\" @ name: \"A\" }\n"),
    ("opt a.pbtxt", "a.pbtxt", "# é\nnode {\n  device: \"é\" @ name: \"n\" op: \"NoOp\" }\n"),
    ("opt a.mlir", "a.mlir", "// é\n\"a.b\"()\n  {a = \"é\" @} : () -> ()\n{-#\n#-}\n"),
    ("gen", "opsmith.yaml", "# é\noutput: out\nsources: [\"é.op\" @]\n"),
];

#[test]
fn untidy_files_read_like_clean_ones() {
    let variants: [fn(&str) -> String; 5] = [
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| format!("\u{feff}{text}"),
        |text| text.replace(" @", "\t@"),
        |text| text.trim_end().into(),
    ];
    for (command, file, text) in TEXTS {
        let fault = text.lines().nth(2).unwrap().chars().position(|it| it == '@').unwrap() + 1;
        let read = |text: &str| {
            let folder = Folder::new().with("é.op", "dialect d; A();");
            let folder = folder.with(file, text);
            let error = folder.run(command, 1);
            let places = [format!("{file}:3:{fault}\n"), format!("line 3, column {fault}:")];
            assert!(places.iter().any(|place| error.contains(place)), "{text:?}: {error}");
            folder.with(file, &text.replace('@', "")).run(command, 0)
        };
        let clean = read(text);
        variants.iter().for_each(|variant| assert_eq!(read(&variant(text)), clean, "{file}"));
    }
}

#[test]
fn a_file_that_is_not_utf8_is_refused_at_its_first_wrong_byte() {
    let folder = Folder::new();
    for (command, file, _) in TEXTS {
        fs::write(folder.0.path().join(file), b"\r\n caf\xe9").unwrap();
        assert!(folder.run(command, 1).contains("line 2, column 5: this is not UTF-8"), "{file}");
        fs::write(folder.0.path().join(file), b"u\0t\0f\0").unwrap();
        assert!(folder.run(command, 1).contains("line 1, column 2: this is a NUL"), "{file}");
    }
}

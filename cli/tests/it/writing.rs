//! Where results and messages go.

use super::{Folder, TRIPLE, USES_TRIPLE};
use std::{fs, io, process::Command};

#[test]
fn no_included_file_is_written_over() {
    let folder = Folder::new()
        .with("a.td", r#"include "b.td""#)
        .with("b.td", "def B;")
        .with("a.cc", r#"#include "b.h""#)
        .with("b.h", r#"REGISTER_OP("B");"#);
    for command in [
        "convert a.td --to td -o b.td",
        "records a.td -o b.td",
        "convert a.cc --to register-op -o b.h",
    ] {
        assert!(folder.run(command, 1).contains("is also an input"), "{command}");
    }
    let folder = folder.with("a.td", r#"include "b.mlir""#).with("b.mlir", "def B;");
    assert!(folder.run("opt model.pb --ops a.td -o b.mlir", 1).contains("is also an input"));
}

#[test]
fn a_suffix_must_fit_in_either_case() {
    let folder = Folder::new().with("t.op", TRIPLE);
    folder.run("doc t.op -o T.HTML", 0);
    folder.run("draw model.pb -o M.DOT", 0);
    folder.run("convert t.op --to op -o t.txt", 0);
    assert!(folder.run("convert t.op --to op -o t.yaml", 1).contains("ends in .op"));
    assert!(folder.run("run model.pb --feed x=x.npy -o out.npy", 1).contains("end in .npz"));
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_mode_and_a_read_only_one_its_contents() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new().with("t.op", TRIPLE).with("t.md", "");
    let file = folder.0.path().join("t.md");
    for (mode, status) in [(0o444, 1), (0o600, 0)] {
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
        folder.run("doc t.op -o t.md", status);
        let after = file.metadata().unwrap();
        assert_eq!((after.permissions().mode() & 0o777, after.len() > 0), (mode, status == 0));
    }
}

#[test]
fn a_closed_standard_error_changes_no_status() {
    let folder = Folder::new().with("t.op", TRIPLE).with("t.pbtxt", USES_TRIPLE);
    for (arguments, status) in [(["verify", "t.pbtxt"], 1), (["gen", "t.op"], 0)] {
        let (_, closed) = io::pipe().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_opsmith"));
        command.args(arguments).current_dir(&folder.0).stderr(closed);
        assert_eq!(command.status().unwrap().code(), Some(status));
    }
}

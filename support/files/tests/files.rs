//! Input is read within limits, and output is whole or absent.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use flowgauge_files::{Error, OutDir, csv_text, open, read_text, refuse_foreign, replace};

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn write_folder(path: &Path, files: &[(&str, &str)]) -> Result<(), Error> {
    let mut out = OutDir::new(path)?;
    files.iter().try_for_each(|(name, content)| out.write(name, content))?;
    out.commit()
}

#[test]
fn text_reads_the_same_however_it_is_stored() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("text");
    let utf16: Vec<u8> = "\u{feff}Zürich\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for stored in
        ["\u{feff}Zürich\n".into(), utf16, zstd::encode_all("Zürich\n".as_bytes(), 1).unwrap()]
    {
        fs::write(&path, stored).unwrap();
        assert_eq!(read_text(&path, 1 << 20).unwrap(), "Zürich\n");
    }
    fs::write(&path, b"a\nZ\xfcrich").unwrap();
    assert!(matches!(read_text(&path, 1 << 20), Err(Error::NotText { line: 2, .. })));
    assert!(matches!(read_text(&path, 4), Err(Error::TooLarge { .. })));
    fs::write(&path, "").unwrap();
    assert_eq!(read_text(&path, 4).unwrap(), "");
}

#[test]
fn endless_expansion_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("zeros.zst");
    fs::write(&path, zstd::encode_all(&vec![0; 16 << 20][..], 1).unwrap().repeat(64)).unwrap();
    let error = io::copy(&mut open(&path).unwrap(), &mut io::sink()).unwrap_err();
    assert!(error.to_string().contains("decompression limit"), "{error}");
}

#[test]
fn a_failed_write_leaves_the_earlier_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    fs::write(&path, "earlier").unwrap();
    let outcome = replace(&path, |out| {
        out.write_all(b"half")
            .and(Err::<(), _>(io::ErrorKind::StorageFull.into()))
            .map_err(Error::writing(&path))
    });
    assert!(outcome.is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(names(folder.path()), ["store"]);
    assert!(refuse_foreign(&path, |head| head.starts_with(b"ear")).is_ok());
    assert!(matches!(refuse_foreign(&path, |_| false), Err(Error::Foreign { .. })));
}

#[test]
fn a_folder_replaces_only_its_own_files() {
    let root = tempfile::tempdir().unwrap();
    let out = root.path().join("a/out");
    write_folder(&out, &[("plan", "1"), ("old", "1")]).unwrap();
    fs::write(out.join("notes"), "mine").unwrap();
    write_folder(&out, &[("plan", "2")]).unwrap();
    assert_eq!(names(&out), [".flowgauge-files", "notes", "plan"]);

    assert!(matches!(
        write_folder(&out, &[("plan", "3"), ("notes", "x")]),
        Err(Error::Foreign { .. })
    ));
    assert_eq!(fs::read_to_string(out.join("plan")).unwrap(), "2");
    fs::write(out.join("plan"), "edited").unwrap();
    assert!(matches!(write_folder(&out, &[("plan", "3")]), Err(Error::Foreign { .. })));
}

#[test]
fn an_abandoned_folder_leaves_nothing() {
    let root = tempfile::tempdir().unwrap();
    OutDir::new(&root.path().join("a/out")).unwrap().write("plan", "1").unwrap();
    assert!(names(root.path()).is_empty());
}

#[test]
fn a_formula_stays_text() {
    assert_eq!(csv_text("=SUM(A1)"), "'=SUM(A1)");
    assert_eq!(csv_text("a=b"), "a=b");
}

//! A scratch folder in which tests use the binary as a user would, and follow the manual.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::repo;

/// A finished command.
#[derive(Debug)]
pub struct Run {
    /// -1 if a signal ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }
}

pub struct Sandbox {
    folder: TempDir,
    binary: PathBuf,
}

impl Sandbox {
    /// `binary` is `env!("CARGO_BIN_EXE_flowgauge")`, which only a test can name.
    pub fn new(binary: &str) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), binary: binary.into() }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// Bash in this folder, with `flowgauge` on its path and a git identity of its own.
    pub fn shell(&self, line: &str) -> Command {
        let path = format!(
            "{}:{}",
            self.binary.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut shell = Command::new("bash");
        shell
            .args(["-c", line])
            .current_dir(self.path())
            .env("PATH", path)
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.org");
        }
        shell
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.shell(line))
    }

    /// Does what a page of the manual shows, and returns the number of commands that it ran.
    ///
    /// - A block with `file=NAME` is written to that file.
    /// - In an `sh` block, each line that starts with `flowgauge ` must succeed.
    /// - In a `console` block, each line behind `$ ` is run, and must print the lines under it in
    ///   that order. It exits with 1 if they start with `FAIL`, and otherwise with 0.
    pub fn follow(&self, page: &str) -> usize {
        let mut commands = 0;
        for (info, body) in code_blocks(page) {
            if let Some((_, name)) = info.split_once("file=") {
                self.write(name, &body);
                continue;
            }
            let body = format!("\n{}", body.replace("\\\n", ""));
            let steps: Vec<&str> = match info.as_str() {
                "sh" => body.lines().filter(|line| line.starts_with("flowgauge ")).collect(),
                "console" => body.split("\n$ ").skip(1).collect(),
                _ => continue,
            };
            commands += steps.len();
            steps.into_iter().for_each(|step| self.confirm(step));
        }
        commands
    }

    fn confirm(&self, step: &str) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let run = self.run(command);
        assert_eq!(
            run.status,
            i32::from(shown.starts_with("FAIL")),
            "{command}\n{}{}",
            run.stdout,
            run.stderr
        );
        let mut printed = run.stdout.lines();
        for line in shown.lines().filter(|line| *line != "...") {
            assert!(
                printed.any(|printed| printed == line),
                "`{command}` did not print\n{line}\nbut\n{}",
                run.stdout
            );
        }
    }
}

/// The info string and the text of each fenced block of a page in this repository.
pub fn code_blocks(page: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(repo(page)).unwrap();
    let fenced = text.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.map(|(info, body)| (info.to_owned(), format!("{body}\n"))).collect()
}

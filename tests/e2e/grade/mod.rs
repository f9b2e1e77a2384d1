//! `runner grade`, and the hand-ins that it reads.

mod files;
mod flags;
mod formats;
mod made_up;
mod real_runs;

use std::fs;
use std::path::Path;

use assert_cmd::assert::Assert;
use labs::Lab;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::runner;

const SALT: &str = "spring";
const COURSE: &str = "salt = \"spring\"\n[labs]\nnormal = 5\ntag = 5\ndelay = 10\n";

fn course_labs() -> [&'static Lab; 3] {
    ["normal", "tag", "delay"].map(|name| labs::find(name).unwrap())
}

fn output(id: &str) -> String {
    made_up::output(&course_labs(), id, SALT)
}

fn hand_in(id: &str) -> String {
    made_up::hand_in(&course_labs(), id, SALT)
}

/// The text with the first value of this name changed.
fn with_value(text: &str, name: &str, value: &str) -> String {
    let (before, after) = text.split_once(&format!(" {name}=")).unwrap();
    format!("{before} {name}={value}{}", after.trim_start_matches(|c: char| !c.is_whitespace()))
}

/// An instructor's folder: `course.toml`, `uploads/`, and perhaps `roster.csv`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.write("course.toml", COURSE);
        desk
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn upload(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.write(&format!("uploads/{name}"), content)
    }

    fn grade(&self, format: &str) -> Assert {
        let mut command = runner();
        command.current_dir(self.path()).args([
            "grade",
            "uploads",
            "--course",
            "course.toml",
            "--format",
            format,
        ]);
        if self.path().join("roster.csv").exists() {
            command.args(["--roster", "roster.csv"]);
        }
        command.assert()
    }

    fn report(&self, format: &str) -> String {
        String::from_utf8(self.grade(format).success().get_output().stdout.clone()).unwrap()
    }

    fn json(&self, format: &str) -> Value {
        serde_json::from_str(&self.report(format)).unwrap()
    }

    /// `student|score|flags` for each row of the CSV.
    fn summary(&self) -> Vec<String> {
        let sheet = self.report("csv");
        let rows = csv::Reader::from_reader(sheet.as_bytes()).into_records().map(Result::unwrap);
        rows.map(|row| format!("{}|{}|{}", &row[0], &row[3], &row[5])).collect()
    }
}

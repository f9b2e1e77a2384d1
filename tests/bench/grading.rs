//! `cargo bench --bench grading`: how the time to grade grows from a class of 120 to one of 1,200.
//! Each student is on the roster and hands in every lab with its predictions.

#[path = "../e2e/grade/made_up.rs"]
mod made_up;

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

fn main() {
    let (small, large) = (time_to_grade(120), time_to_grade(1200));
    println!("{} labs a student, best of 3", labs::LABS.len());
    println!("  120 hand-ins  {small:.0?}");
    println!("1,200 hand-ins  {large:.0?}  ({:.1} times as long)", large.div_duration_f64(small));
}

fn time_to_grade(students: usize) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    let labs = Vec::from_iter(labs::LABS);
    let mut roster = String::from("Student ID,Name\n");
    for id in (0..students).map(|number| format!("0024{number:04}")) {
        roster += &format!("{id},Student {id}\n");
        fs::write(folder.path().join(format!("{id}.txt")), made_up::hand_in(&labs, &id, "")).unwrap();
    }
    fs::write(folder.path().join("roster.csv"), roster).unwrap();

    let once = |_| {
        let mut grade = Command::new(env!("CARGO_BIN_EXE_runner"));
        grade.current_dir(&folder).args(["grade", ".", "--roster", "roster.csv", "--format", "csv"]);
        let start = Instant::now();
        let sheet = grade.output().unwrap().stdout;
        let time = start.elapsed();
        // A fast wrong answer does not count.
        let rows = csv::Reader::from_reader(sheet.as_slice()).into_records().map(Result::unwrap);
        assert_eq!(rows.filter(|row| row[3] == row[4] && row[5].is_empty()).count(), students);
        time
    };
    (0..3).map(once).min().unwrap()
}

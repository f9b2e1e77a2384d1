//! What each `--format` writes.

use predicates::str::contains;
use quick_xml::events::Event;

use super::{Desk, output};
use crate::support::runner;

#[test]
fn csv_opens_in_excel_and_runs_no_formula() {
    let desk = Desk::new();
    desk.write("roster.csv", "id,name\n007,张三\n008,@SUM(1);=1+1\n");
    desk.upload("a.txt", output("007")).upload("b.txt", output("=cmd|calc"));
    let sheet = desk.report("csv").replace('\\', "/");
    let rows: Vec<&str> = sheet.lines().collect();
    assert_eq!(rows[0], "\u{feff}student,name,file,score,max,flags,normal,tag,delay,notes");
    assert_eq!(rows[1], "007,张三,uploads/a.txt,20,20,,5,5,10,");
    assert!(rows[2].starts_with("008,'@SUM(1);'=1+1,,,20,no-hand-in,,,,"), "{sheet}");
    assert!(rows[3].starts_with("'=cmd|calc,"), "{sheet}");
}

#[test]
fn a_canvas_export_comes_back_filled_in_without_its_other_grades() {
    let export = "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (6),RocketMQ labs (7),Final Score\n\
        \x20   Points Possible,,,,,10,20,(read only)\n\
        \"Lee, Ann\",501,007,alee,A,9,,90\n\
        \"Wu, Bo\",502,008,bwu,A,8,,80\n";
    let desk = Desk::new();
    desk.write("roster.csv", export).upload("a.txt", output("alee")).upload("b.txt", output("009"));
    let filled = "Student,ID,SIS User ID,SIS Login ID,Section,RocketMQ labs (7)\n\
        \"Lee, Ann\",501,007,alee,A,20\n\
        \"Wu, Bo\",502,008,bwu,A,\n";
    desk.grade("gradebook").success().stdout(filled).stderr(contains("Left out: 009 (not-on-roster)"));
}

#[test]
fn a_students_text_stays_text_in_a_terminal_and_in_xml() {
    let desk = Desk::new();
    desk.upload("a.txt", output("<b>&\x1b[2J").replace("delay=PASS", "delay=ERROR"));
    assert!(desk.report("table").contains("<b>&\\u{1b}[2J"));

    let xml = desk.report("junit");
    assert!(
        !xml.contains('\x1b') && xml.contains(r#"tests="3" failures="0" errors="1" skipped="0""#),
        "{xml}"
    );
    let mut reader = quick_xml::Reader::from_str(&xml);
    let events =
        std::iter::from_fn(|| Some(reader.read_event().unwrap()).filter(|event| *event != Event::Eof));
    assert_eq!(events.filter(|event| matches!(event, Event::End(_))).count(), 10);
}

#[test]
fn gradescope_gets_one_students_tests() {
    let desk = Desk::new();
    desk.upload("a.txt", output("007").replace("delay=PASS", "delay=FAIL")).upload("screen.png", "");
    let results = desk.json("gradescope");
    assert_eq!(results["score"], 10.0);
    assert_eq!(results["output_format"], "text");
    assert!(results["output"].as_str().unwrap().contains("screen.png"));
    let statuses: Vec<_> = results["tests"].as_array().unwrap().iter().map(|test| &test["status"]).collect();
    assert_eq!(statuses, ["passed", "passed", "failed"]);

    desk.upload("b.txt", output("008")).grade("gradescope").code(2).stderr(contains("for one student"));
}

#[test]
fn the_example_course_file_is_valid() {
    let desk = Desk::new();
    desk.write("course.toml", include_str!("../../../docs/course.toml")).upload("a.txt", output("007"));
    assert_eq!(desk.json("json")["max"], 100);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        runner().args(["completions", shell]).assert().success().stdout(contains("roster"));
    }
}

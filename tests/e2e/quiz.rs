//! `runner quiz`.

use predicates::prelude::*;
use predicates::str::contains;
use quick_xml::events::Event;

use crate::support::runner;

fn printed(args: &[&str]) -> String {
    String::from_utf8(runner().arg("quiz").args(args).assert().success().get_output().stdout.clone()).unwrap()
}

fn question_count() -> usize {
    labs::chapters().iter().map(|chapter| chapter.questions.len()).sum()
}

#[test]
fn weak_questions_come_back_first_and_the_summary_says_what_to_reread() {
    let folder = tempfile::tempdir().unwrap();
    let questions_asked = |input: &str, summary: &str| -> Vec<String> {
        let mut quiz = runner();
        quiz.args(["quiz", "delay", "--progress"])
            .arg(folder.path().join("progress.json"))
            .write_stdin(input);
        let ended = quiz.assert().success().stdout(contains(summary));
        let screen = String::from_utf8_lossy(&ended.get_output().stdout);
        let questions = screen.split("---\n").skip(1).filter_map(|card| card.split_once("Your answer"));
        questions.map(|(question, _)| question.to_owned()).collect()
    };
    let first = questions_asked("mine\n3\n\nwhat?\n２\n\n1\n", "runner learn delay");
    let second = questions_asked("\n3\n\n3\nq\n", "You knew 2, partly knew 0 and missed 0");
    assert_eq!(second[..2], [first[2].clone(), first[1].clone()]);
}

#[test]
fn the_list_has_every_question_and_no_answer() {
    let list = printed(&["--list"]);
    assert!(list.contains(&format!("{}. ", question_count())) && !list.contains("A full answer"));
    runner()
        .args(["quiz", "--list", "retry"])
        .assert()
        .stdout(contains("(retry)").and(contains("(delay)").not()));
    runner().args(["quiz", "nonsense"]).assert().code(2);
}

#[test]
fn the_moodle_export_is_xml_with_marking_notes_for_every_question() {
    for (language, heading) in [("en", "A full answer says"), ("zh", "得分点")] {
        let xml = printed(&["--export", "moodle", "--lang", language]);
        let (mut reader, mut notes) = (quick_xml::Reader::from_str(&xml), 0);
        loop {
            match reader.read_event().unwrap() {
                Event::Start(tag) => notes += usize::from(tag.starts_with("graderinfo")),
                Event::Eof => break,
                _ => {}
            }
        }
        assert!(xml.starts_with("<?xml") && !xml.contains("<p>"));
        assert_eq!((notes, xml.matches(heading).count()), (question_count(), question_count()));
    }
}

#[test]
fn the_anki_export_has_a_note_of_four_fields_for_every_question() {
    let text = printed(&["--export", "anki", "--lang", "zh"]);
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(b'\t').comment(Some(b'#')).has_headers(false);
    let notes: Vec<_> = reader.from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    let fronts: std::collections::BTreeSet<&str> = notes.iter().map(|note| &note[0]).collect();
    assert_eq!(fronts.len(), question_count());
    assert!(notes.iter().all(|note| note.len() == 4 && note[1].contains("<li>") && &note[2] == "RocketMQ"));
}

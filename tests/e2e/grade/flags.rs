//! Points, and each flag.

use super::{Desk, SALT, course_labs, hand_in, made_up, output, with_value};
use crate::support::runner;

#[test]
fn the_roster_shows_who_is_absent_and_who_is_a_stranger() {
    let desk = Desk::new();
    desk.write("roster.csv", "Student ID,Name\n1,Ann Lee\n2,Bo Wu\n3,Cy Ito\n");
    desk.upload("a.txt", output("001"))
        .upload("Cy Ito_7_assignsubmission_file/a.pdf", "")
        .upload("d.txt", output("4"));
    assert_eq!(desk.summary(), ["001|20|", "2||no-hand-in", "3||unreadable", "4|20|not-on-roster"]);
}

#[test]
fn of_several_hand_ins_each_labs_best_run_counts() {
    let desk = Desk::new();
    desk.upload("a.txt", output("s1").replace("delay=PASS", "delay=FAIL"));
    assert_eq!(desk.summary(), ["s1|10|"]);
    desk.upload("b.txt", output("S1").replace("normal=PASS", "normal=ERROR"));
    assert_eq!(desk.summary(), ["s1|20|several-hand-ins"]);
}

#[test]
fn a_copy_under_a_new_id_has_the_same_run_and_another_variant() {
    let desk = Desk::new();
    desk.upload("a.txt", hand_in("001"))
        .upload("b.txt", hand_in("001").replace("student=001", "student=002"));
    let summary = desk.summary();
    assert_eq!(summary[0], "001|20|same-run");
    assert!(summary[1].ends_with("|same-run other-variant") && !summary[1].contains("|20|"), "{summary:?}");
}

#[test]
fn an_unchanged_copy_is_flagged_for_both_students() {
    let desk = Desk::new();
    desk.write("roster.csv", "id,name\n001,\"Lee, Ann\"\n002,\"Wu, Bo\"\n")
        .upload("wubo_8_9_out.txt", hand_in("001"));
    assert_eq!(desk.summary(), ["001|20|other-name", "002||no-hand-in other-name"]);
}

#[test]
fn a_forgotten_course_file_is_suggested() {
    let table = Desk::new().upload("a.txt", made_up::output(&course_labs(), "001", "")).report("table");
    assert!(table.contains("other-variant") && table.contains("was --course left out?"), "{table}");
}

#[test]
fn answers_for_another_salt_are_flagged_and_a_rejected_run_is_no_mistake_of_the_class() {
    let desk = Desk::new();
    let answer = "diagnosis round=1 v=1 answer=no-route hints=0";
    desk.upload(
        "a.txt",
        format!("rocketmq-lab hand-in format=1 student=7 salt=none\n{answer}\nend of hand-in\n"),
    );
    assert!(desk.report("table").contains("other-variant: uploads/a.txt: its answers are for another salt"));

    let table = Desk::new().upload("a.txt", made_up::output(&course_labs(), "001", "")).report("table");
    assert!(table.contains("REJECTED") && table.ends_with("Missed most\n  nothing\n"), "{table}");
}

#[test]
fn a_forgotten_course_file_is_not_suggested_on_the_strength_of_one_line() {
    let partly_unsalted = with_value(&made_up::output(&course_labs(), "001", ""), "actualDelayMs", "3");
    let table = Desk::new().upload("a.txt", partly_unsalted).report("table");
    assert!(table.contains("other-variant") && !table.contains("left out"), "{table}");
}

#[test]
fn each_fault_of_a_file_has_its_flag() {
    let (saved, written) = (output("001"), hand_in("001"));
    let cut = |text: &str| text[..text.find("actualDelayMs=").unwrap() + "actualDelayMs=10".len()].to_owned();
    for (text, expected) in [
        (with_value(&saved, "actualDelayMs", "3"), "001|10|impossible-value"),
        (saved.replace(" run=", " sabotage=yes run="), "001|0|sabotaged"),
        (cut(&saved), "001|10|cut-off"),
        (cut(&written), "001|10|cut-off"),
        (written.replace("end of hand-in\n", ""), "001|20|cut-off"),
        (with_value(&saved, "v", "999"), "001|15|unknown-version"),
        (made_up::hand_in(&[], "001", SALT), "001||no-hand-in"),
        (written.replace("format=1", "format=2"), "001||unknown-version"),
    ] {
        assert_eq!(Desk::new().upload("a.txt", &text).summary(), [expected], "{text}");
    }
}

#[test]
fn lines_without_an_id_are_filed_by_the_files_name() {
    let pasted = output("2024001").split_once('\n').unwrap().1.to_owned();
    let desk = Desk::new();
    assert_eq!(desk.upload("2024001.txt", pasted).summary(), ["2024001|20|no-id"]);
}

#[test]
fn error_and_skip_are_shown_as_such_and_not_as_mistakes() {
    let text =
        output("001").replace("normal=PASS", "normal=ERROR").replace("tagFilter=PASS", "tagFilter=SKIP");
    let desk = Desk::new();
    assert!(desk.upload("a.txt", text).report("csv").contains(",10,20,,ERROR,SKIP,10,"));
    assert!(desk.report("table").ends_with("Missed most\n  nothing\n"));
}

#[test]
fn predictions_earn_their_share_and_the_commonest_mistake_comes_last_in_the_table() {
    let tag = labs::find("tag").unwrap();
    let predictions = tag.variant(None).predictions();
    let (asked, first) = (predictions.len(), &predictions[0].id);
    let right = |id| made_up::hand_in(&[tag], id, SALT);
    let desk = Desk::new();
    desk.write(
        "course.toml",
        format!("salt = '{SALT}'\n[labs]\ntag = {{ run = 4, predictions = {} }}", 2 * asked),
    );
    desk.upload("1.txt", right("1")).upload("2.txt", with_value(&right("2"), "answer", "wrong"));
    desk.upload("3.txt", output("3"));
    let full = 4 + 2 * asked;
    assert_eq!(
        desk.summary(),
        [format!("1|{full}|"), format!("2|{}|", full - 2), "3|4|no-predictions".into()]
    );
    assert!(desk.report("table").ends_with(&format!("Missed most\n  1/2  tag  {first}\n")));

    // Handing in every possible answer must not pay.
    desk.upload("2 again.txt", right("2"));
    assert_eq!(desk.summary()[1], format!("2|{}|several-hand-ins", full - 2));
}

#[test]
fn each_round_of_diagnose_earns_its_points() {
    // Rounds 1 and 2 have different faults, so exactly one of the ten is right in each.
    let faults = "consumer-offline no-route unreachable-broker mixed-subscriptions shared-client-id unread-queues \
        poison-message dead-letters undecided-transactions stored-offset";
    let desk = Desk::new();
    desk.write("course.toml", "[labs]\ntag = 1\n[diagnose]\nrounds = 2\npoints = 5\n");
    let score_for = |fault: &str| {
        let rounds: String =
            (1..=3).map(|round| format!("diagnosis round={round} v=1 answer={fault} hints=0\n")).collect();
        desk.upload("a.txt", format!("rocketmq-lab hand-in format=1 student=7\n{rounds}end of hand-in\n"));
        desk.json("json")["students"][0]["score"].as_f64().unwrap()
    };
    let earned: Vec<f64> = faults.split_whitespace().map(score_for).filter(|score| *score > 0.0).collect();
    assert_eq!(earned, [5.0, 5.0]);
}

#[test]
fn without_a_course_file_output_alone_earns_full_marks_until_someone_predicts() {
    let core: Vec<_> = labs::LABS.iter().filter(|lab| lab.is_core()).collect();
    let desk = Desk::new();
    let scores = || {
        let graded = runner()
            .current_dir(desk.path())
            .args(["grade", "uploads", "--format", "json"])
            .assert()
            .success();
        let report: serde_json::Value = serde_json::from_slice(&graded.get_output().stdout).unwrap();
        (report["students"][0]["score"].as_f64().unwrap(), report["max"].as_f64().unwrap())
    };
    desk.upload("1.txt", made_up::output(&core, "1", ""));
    assert_eq!(scores(), (70.0, 70.0));
    desk.upload("2.txt", made_up::hand_in(&core[..1], "2", ""));
    assert_eq!(scores(), (70.0, 70.0 + core[0].variant(None).predictions().len() as f64));
}

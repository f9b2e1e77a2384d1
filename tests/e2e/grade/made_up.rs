//! What a student's passing run would print, written from their variant, so that a class needs no servers.

use labs::{Expected, Lab, Line, Student, Verdict};

/// Saved output of `runner lab`.
pub fn output(labs: &[&'static Lab], id: &str, salt: &str) -> String {
    let student = Student::new(id, salt);
    let start =
        Line::new("clusterStart", Verdict::Pass).with("student", id).with("run", format!("run-of-{id}"));
    let results = labs.iter().map(|lab| {
        let values =
            lab.variant(Some(&student)).expected().into_iter().map(|(id, expected)| match expected {
                Expected::Exactly(answer) => (id, answer.to_string()),
                Expected::Between(range) => (id, range.start().to_string()),
                Expected::Anything => (id, "1".to_owned()),
            });
        values
            .fold(Line::new(&lab.key(), Verdict::Pass), |line, (id, value)| line.with(id, value))
            .with("v", lab.version)
    });
    let stop = Line::new("clusterStop", Verdict::Pass);
    [start].into_iter().chain(results).chain([stop]).map(|line| format!("{line}\n")).collect()
}

/// A hand-in with that output, and every prediction right.
pub fn hand_in(labs: &[&'static Lab], id: &str, salt: &str) -> String {
    let mut text = format!("rocketmq-lab hand-in format=1 student={}\n", labs::line::escape(id));
    text += &output(labs, id, salt);
    for lab in labs {
        for asked in lab.variant(Some(&Student::new(id, salt))).predictions() {
            let answer = labs::line::escape(&asked.expected.to_string());
            text +=
                &format!("prediction lab={} v={} id={} answer={answer}\n", lab.name(), lab.version, asked.id);
        }
    }
    text + "end of hand-in\n"
}

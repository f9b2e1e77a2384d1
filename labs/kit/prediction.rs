//! A question put before a run, and the reading of what a student types for it.

use super::answer::Answer;
use super::chapter::Choice;
use super::language::Text;

/// A prediction, with one variant's values filled in.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// The check whose observed value settles it.
    pub id: String,
    pub ask: Text,
    pub why: Text,
    /// For a choice. They are offered as a, b, c and so on.
    pub choices: Vec<Choice>,
    /// For a set or an order: everything that it may be made of.
    pub items: Vec<String>,
    /// The right answer, computed without running.
    pub expected: Answer,
}

impl Prediction {
    /// Reads an answer as people type it. `None` means that we should ask again.
    pub fn read(&self, typed: &str) -> Option<Answer> {
        let typed = to_half_width(typed);
        let typed = typed.trim().trim_end_matches(['.', '。']);
        match self.expected {
            Answer::Number(_) => read_number(typed).map(Answer::Number),
            Answer::Word(_) => self.read_choice(typed).map(Answer::from),
            Answer::Set(_) => self.read_items(typed).map(Answer::set),
            Answer::Order(_) => self.read_items(typed).map(Answer::order),
        }
    }

    /// An answer in the words in which it was offered.
    pub fn show(&self, answer: &Answer) -> String {
        let written = answer.to_string();
        match self.choices.iter().find(|choice| choice.value == written) {
            Some(choice) => choice.text.to_string(),
            None => written.replace(',', ", "),
        }
    }

    fn read_choice(&self, typed: &str) -> Option<&str> {
        let typed = typed.trim_matches(['(', ')']).to_lowercase();
        let typed = match typed.as_str() {
            "y" | "true" | "是" | "会" | "能" | "对" => "yes",
            "n" | "false" | "否" | "不" | "不是" | "不会" | "不能" => "no",
            other => other,
        };
        let named = |choice: &&Choice| {
            [&choice.value, &choice.text.en, &choice.text.zh].iter().any(|name| name.to_lowercase() == typed)
        };
        let lettered = || ('a'..).zip(&self.choices).find(|(letter, _)| letter.to_string() == typed);
        let choice = self.choices.iter().find(named).or_else(|| Some(lettered()?.1))?;
        Some(&choice.value)
    }

    fn read_items(&self, typed: &str) -> Option<Vec<&str>> {
        if ["none", "nothing", "{}", "无", "没有", "空"].contains(&typed.to_lowercase().as_str()) {
            return Some(Vec::new());
        }
        let spaced = typed.replace("->", " ");
        let words = spaced
            .split(|c: char| c.is_whitespace() || ",;、>→{}[]()和".contains(c))
            .filter(|word| !["", "and", "then"].contains(word));
        let items: Vec<&str> = words.map(|word| self.read_item(word)).collect::<Option<_>>()?;
        (!items.is_empty()).then_some(items)
    }

    /// An item by its name in any letter case, or by its number alone: `3` for `order-3`.
    fn read_item(&self, word: &str) -> Option<&str> {
        let only = |fits: &dyn Fn(&str) -> bool| {
            let mut found = self.items.iter().filter(|item| fits(item));
            found.next().filter(|_| found.next().is_none()).map(String::as_str)
        };
        only(&|item| item == word)
            .or_else(|| only(&|item| item.eq_ignore_ascii_case(word)))
            .or_else(|| only(&|item| item.trim_start_matches(|c: char| !c.is_ascii_digit()) == word))
    }
}

/// One whole number, with any unit or noun around it: `10s`, `queue 3`, `1,000`, `第 2 个`.
fn read_number(typed: &str) -> Option<i64> {
    // Times are asked in seconds, so dropping another unit would change the answer.
    let unit = typed.rsplit(|c: char| c.is_ascii_digit()).next()?.trim().to_lowercase();
    if ["m", "ms", "min", "mins", "minute", "minutes", "毫秒", "分", "分钟"].contains(&unit.as_str()) {
        return None;
    }
    let digits = typed.trim_matches(|c: char| !c.is_ascii_digit() && c != '-');
    let digits = digits.strip_suffix(".0").unwrap_or(digits);
    let mut groups = digits.split(',');
    let leading = groups.next()?;
    groups.try_fold(leading.parse().ok()?, |number: i64, group| {
        let rest: i64 = group.parse().ok().filter(|_| group.len() == 3)?;
        number.checked_mul(1000)?.checked_add(rest)
    })
}

/// A Chinese input method types `１，２` for `1,2`.
pub(crate) fn to_half_width(typed: &str) -> String {
    let narrow = |c| match c {
        '！'..='～' => char::from_u32(c as u32 - '！' as u32 + '!' as u32).unwrap_or(c),
        '\u{3000}' => ' ',
        _ => c,
    };
    typed.chars().map(narrow).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prediction(expected: Answer) -> Prediction {
        let text = |en: &str, zh: &str| Text { en: en.into(), zh: zh.into() };
        Prediction {
            id: "any".into(),
            ask: text("", ""),
            why: text("", ""),
            choices: vec![
                Choice { value: "yes".into(), text: text("It arrives", "会收到") },
                Choice { value: "no".into(), text: text("It does not", "收不到") },
            ],
            items: ["order-1", "order-2", "order-12"].map(String::from).into(),
            expected,
        }
    }

    #[test]
    fn numbers_are_read_as_people_type_them() {
        let number = prediction(0.into());
        for typed in ["10", " 10 ", "10s", "10 seconds", "１０", "10秒", "queue 10", "10.", "10.0"] {
            assert_eq!(number.read(typed), Some(10.into()), "{typed}");
        }
        assert_eq!(number.read("10，000"), Some(10_000.into()));
        for typed in ["", "ten", "1 or 2", "1,2", "2.5", "10ms", "10 mins", "3-4", "99999999999999999999"] {
            assert_eq!(number.read(typed), None, "{typed}");
        }
    }

    #[test]
    fn a_choice_is_read_by_letter_value_or_wording() {
        let choice = prediction(true.into());
        for typed in ["b", "B", "（ｂ）", "No", "n", "不会", "it does not", "收不到"] {
            assert_eq!(choice.read(typed), Some(false.into()), "{typed}");
        }
        assert_eq!(choice.read("c"), None);
    }

    #[test]
    fn a_set_ignores_order_and_an_order_does_not() {
        let (set, order) = (prediction(Answer::set([""; 0])), prediction(Answer::order([""; 0])));
        for typed in ["order-2, order-1", "ORDER-2 order-1", "２，１", "2、1", "2 -> 1", "{2 and 1}"] {
            assert_eq!(set.read(typed), Some(Answer::set(["order-1", "order-2"])), "{typed}");
            assert_eq!(order.read(typed), Some(Answer::order(["order-2", "order-1"])), "{typed}");
        }
        assert_eq!(set.read("无"), Some(Answer::set([""; 0])));
        assert_eq!(set.read("order-3"), None);
        assert_eq!(set.read(" , "), None);
    }
}

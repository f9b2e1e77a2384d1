//! SQL92: the first line is the expression, and the rest are a message's properties.

#![no_main]

use broker::sql::Expression;
use wire::Properties;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (expression, properties) = text.split_once('\n').unwrap_or((text, "a\u{1}1\u{2}b\u{1}x\u{2}"));
    if let Ok(expression) = Expression::parse(expression) {
        expression.matches(Properties(properties));
    }
});

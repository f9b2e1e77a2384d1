//! `--help` and usage errors in Chinese. The English is in the doc comments that clap reads, and
//! usage.zh.toml translates each of those sentences.

use std::collections::HashMap;
use std::ffi::OsString;

use clap::builder::StyledStr;
use clap::{Arg, Command};
use labs::Language;

type Translations = HashMap<String, String>;

fn translations() -> Translations {
    toml::from_str(include_str!("usage.zh.toml")).expect("a test reads this file")
}

/// What clap itself says, which it has no setting for.
const CLAP_PHRASES: &[(&str, &str)] = &[
    ("Usage: ", "用法："),
    ("Commands:", "命令："),
    ("Arguments:", "参数："),
    ("Options:", "选项："),
    ("Print this message or the help of the given subcommand(s)", "显示本帮助，或某个命令的帮助"),
    ("Print help", "显示帮助"),
    ("Print version", "显示版本"),
    ("[default: ", "[默认："),
    ("[possible values: ", "[可选："),
    ("[env: ", "[环境变量："),
    ("For more information, try '--help'.", "加上 --help 可以查看用法。"),
    ("error: ", "错误："),
    ("the following required arguments were not provided:", "缺少以下参数："),
    ("unrecognized subcommand", "没有这个命令："),
    ("unexpected argument", "无法识别参数"),
    ("' found\n", "'\n"),
    ("a value is required for ", ""),
    ("but none was supplied", "后面缺少取值"),
    ("invalid value ", ""),
    ("' for '", "' 不能用于 '"),
    (": invalid digit found in string", "：应为整数"),
    (" is not in ", " 超出了范围 "),
    ("the argument ", ""),
    ("cannot be used with", "不能搭配"),
    ("tip: ", "提示："),
    ("a similar subcommand exists:", "是不是想输入"),
    ("some similar subcommands exist:", "是不是想输入"),
    ("a similar argument exists:", "是不是想输入"),
    ("a similar value exists:", "是不是想输入"),
];

/// Prints the help or the complaint that the command line called for, and exits.
pub fn exit(command: Command, error: clap::Error) -> ! {
    if Language::current() == Language::English {
        error.exit();
    }
    let text = render(command, std::env::args_os(), &error);
    if error.use_stderr() {
        eprint!("{text}");
    } else {
        _ = crate::text::print(&text);
    }
    std::process::exit(error.exit_code())
}

/// The `error` that `command` gave for `words`, in the current language. To clap, help is an error too.
pub fn render(
    command: Command,
    words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    error: &clap::Error,
) -> String {
    if Language::current() == Language::English {
        return error.to_string();
    }
    // Wrapping comes last, or it would break up the phrases that are to be replaced.
    let again = translate(command, &translations()).term_width(0).try_get_matches_from(words).err();
    let text = again.as_ref().unwrap_or(error).to_string();
    let text = CLAP_PHRASES.iter().fold(text, |text, (english, chinese)| text.replace(english, chinese));
    crate::text::fitted(&text, crate::text::terminal_width())
}

fn translate(mut command: Command, chinese: &Translations) -> Command {
    let of = |english: Option<&StyledStr>| chinese.get(&english?.to_string()).cloned();
    if let Some(about) = of(command.get_about()) {
        command = command.about(about);
    }
    let argument = |argument: Arg| match of(argument.get_help()) {
        Some(help) => argument.help(help),
        None => argument,
    };
    command.mut_args(argument).mut_subcommands(|subcommand| translate(subcommand, chinese))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;

    fn sentences(command: &Command) -> BTreeSet<String> {
        let shown = command.get_arguments().filter(|argument| !argument.is_hide_set());
        let own = shown.filter_map(Arg::get_help).chain(command.get_about()).map(ToString::to_string);
        own.chain(command.get_subcommands().flat_map(sentences)).collect()
    }

    #[test]
    fn every_sentence_of_the_help_is_translated_and_no_other() {
        let (english, translated) = (sentences(&crate::Cli::command()), translations().into_keys().collect());
        let odd: Vec<_> = english.symmetric_difference(&translated).collect();
        assert!(odd.is_empty(), "{odd:#?}");
        assert!(
            sentences(&translate(crate::Cli::command(), &translations())).iter().all(|it| !it.is_ascii())
        );
    }
}

//! A pool's `jvmOptions`. No message quotes an option, as people put passwords in system properties.

use crate::{Pool, Problem};

/// How the options start that tune a JVM. Any other would choose what it runs, or take the next argument as its value.
const TUNING: &[&str] = &[
    "-D",
    "-X",
    "-agentlib:",
    "-agentpath:",
    "-javaagent:",
    "-verbose",
    "-server",
    "-ea",
    "-da",
    "-enableassertions",
    "-disableassertions",
    "--add-exports=",
    "--add-modules=",
    "--add-opens=",
    "--add-reads=",
    "--enable-native-access=",
    "--enable-preview",
    "--sun-misc-unsafe-memory-access=",
];

/// The starts of options, each group with its objection.
const REFUSED: &[(&[&str], &str)] = &[
    (
        &[
            "-Xms",
            "-Xmx",
            "-XX:InitialHeapSize",
            "-XX:InitialRAM",
            "-XX:MaxHeapSize",
            "-XX:MaxRAM",
            "-XX:MinHeapSize",
            "-XX:MinRAM",
        ],
        "sizes the heap: remove it, and set heap",
    ),
    (&["-Djava.class.path=", "-cp", "-classpath", "--class-path"], "replaces Kafka's class path: use spec.plugins"),
    (
        &["-Dlog4j.configuration=", "-Dlog4j.configurationFile=", "-Dlog4j2.configurationFile="],
        "replaces the file through which log levels change: use logging",
    ),
    (&["-Djava.security.properties="], "replaces the file that keeps the JVM's DNS cache short: remove it"),
    (
        &["-XX:SharedArchiveFile", "-Xshare:dump", "-Xshare:on"],
        "conflicts with the image's class-data archive: remove it",
    ),
    (&["-XX:Flags=", "-XX:VMOptionsFile="], "reads options from a file: list them here instead"),
];

pub fn problems(pool: &Pool) -> Vec<Problem> {
    problems_at(&pool.field(), &pool.jvm_options)
}

pub fn problems_at(at: &str, options: &[String]) -> Vec<Problem> {
    let problem = |(index, option): (usize, &String)| {
        Some(Problem::new(format!("{at}.jvmOptions[{index}]"), objection(option.trim())?))
    };
    options.iter().enumerate().filter_map(problem).collect()
}

fn objection(option: &str) -> Option<String> {
    for (starts, objection) in REFUSED {
        if let Some(start) = starts.iter().find(|start| option.starts_with(**start)) {
            return Some(format!("{} {objection}", start.trim_end_matches('=')));
        }
    }
    // The text of a property or of a command can have spaces.
    let has_text = option.starts_with("-D") || option.starts_with("-XX:On");
    let objection = if option.contains(char::is_control) {
        "has a line break or another control character: give each option an entry of its own"
    } else if !has_text && option.contains(" -") {
        "has several options: give each an entry of its own"
    } else if !TUNING.iter().any(|start| option.starts_with(start)) {
        "is not an option that tunes the JVM: write one like -XX:MaxGCPauseMillis=50, -Dname=value or --add-opens=module/package=ALL-UNNAMED"
    } else {
        return None;
    };
    Some(objection.to_owned())
}

#[test]
fn only_what_tunes_the_jvm_is_taken() {
    for (option, words) in [
        ("-XX:MaxGCPauseMillis=50", None),
        ("-XX:+UseZGC", None),
        ("-Xmn256m", None),
        ("-Dgreeting=a \"b\" -c $(d)", None),
        ("-XX:OnOutOfMemoryError=kill -9 %p", None),
        ("--add-opens=java.base/java.nio=ALL-UNNAMED", None),
        ("-Xmx4g", Some("-Xmx sizes the heap")),
        ("-XX:MaxRAMPercentage=75", Some("-XX:MaxRAM sizes the heap")),
        ("-cp", Some("spec.plugins")),
        ("-Dlog4j2.configurationFile=/hunter", Some("use logging")),
        ("-XX:VMOptionsFile=/hunter", Some("list them here")),
        ("-Xss1m -Xmx4g", Some("several options")),
        ("-Da=hunter\n-Xmx4g", Some("line break")),
        ("--add-opens", Some("is not an option")),
        ("-jar", Some("is not an option")),
        ("@/hunter", Some("is not an option")),
        ("", Some("is not an option")),
    ] {
        let found = objection(option);
        assert_eq!(found.is_some(), words.is_some(), "{option}: {found:?}");
        let message = found.unwrap_or_default();
        assert!(message.contains(words.unwrap_or_default()) && !message.contains("hunter"), "{option}: {message}");
    }
}

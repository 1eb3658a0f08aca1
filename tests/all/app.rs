//! The app, end to end in a pseudo-terminal.

use std::time::Duration;

use crate::support::Home;
use crate::terminal::Terminal;

const F2: &str = "\x1bOQ";
#[cfg(unix)]
const CTRL_Z: &str = "\x1a";
const CTRL_C: &str = "\x03";

#[test]
fn a_newcomer_makes_a_paper_under_two_sessions_and_sees_the_saving() {
    let home = Home::new();
    home.write("config.toml", "pace_seconds = 0");
    let mut app = Terminal::open(&home, &[], (80, 24));
    app.wait_for("Type /brief");
    app.press("/brief\r");
    app.wait_for("Published \"The Morning Brief\"");
    app.press(F2);
    app.wait_for("2 Smart. Content IDs");
    app.press("/brief\r");
    let screen = app.wait_for("Published \"The Morning Brief\"");

    let meter_row = screen.lines().find(|line| line.starts_with("│2 ")).unwrap();
    let saving: u32 = meter_row.split_once(" -").unwrap().1[..2].parse().unwrap();
    assert!(saving >= 80, "{screen}");

    app.wait_for("F4 compare");
    std::thread::sleep(Duration::from_millis(300));
    let drawn = app.output().len();
    std::thread::sleep(Duration::from_millis(600));
    assert_eq!(app.output().len(), drawn, "it redraws while idle");

    app.press(CTRL_C);
    assert!(app.child.wait().unwrap().success());
    app.wait_until("the terminal restored", |screen| !screen.alternate_screen() && !screen.bracketed_paste());

    let mut replay = Terminal::open(&home, &["replay"], (80, 24));
    replay.wait_for("paused · step 1 of");
    replay.press("/skip\r");
    replay.wait_for("published · 7 stories");
}

#[cfg(unix)]
#[test]
fn the_terminal_is_restored_on_sigterm_and_sighup() {
    for signal in ["-TERM", "-HUP"] {
        let home = Home::new();
        let mut app = Terminal::open(&home, &[], (80, 24));
        app.wait_for("Type /brief");
        let id = app.child.process_id().unwrap().to_string();
        assert!(std::process::Command::new("sh").args(["-c", "kill $0 $1", signal, &id]).status().unwrap().success());
        assert!(app.child.wait().unwrap().success());
        app.wait_until("the terminal restored", |screen| !screen.alternate_screen() && !screen.hide_cursor());
    }
}

#[cfg(unix)]
#[test]
fn ctrl_z_hands_the_terminal_to_the_shell_and_fg_redraws_everything() {
    let mut home = Home::new();
    home.variables.insert("APP".into(), crate::support::BINARY.into());
    let mut shell = Terminal::running("bash", &home, &["--norc", "--noprofile", "-i"], (80, 24));
    shell.press("\"$APP\"\r");
    shell.wait_for("Type /brief");
    shell.press("half a thought");
    let before = shell.wait_for("half a thought");

    shell.press(CTRL_Z);
    shell.wait_until("the shell", |screen| !screen.alternate_screen() && screen.contents().contains("Stopped"));
    shell.press("fg\r");
    // A cell that was never written and one that holds a space look the same.
    shell.wait_until("the same screen", |screen| screen.contents().split_whitespace().eq(before.split_whitespace()));

    shell.press(CTRL_Z);
    shell.wait_until("the shell", |screen| screen.contents().matches("Stopped").count() == 2);
    shell.press("app=$(jobs -p); kill %1; while kill -0 $app 2>&-; do sleep 0.1; done; echo ended $((6 * 7))\r");
    shell.wait_for("ended 42");
}

#[cfg(unix)]
#[test]
fn the_app_exits_when_its_terminal_closes_without_a_sighup() {
    use std::io::Read;

    let home = Home::new();
    let pty = portable_pty::native_pty_system().openpty(portable_pty::PtySize::default()).unwrap();
    let mut command = portable_pty::CommandBuilder::new(crate::support::BINARY);
    command.env_clear();
    home.environment().into_iter().for_each(|(name, value)| command.env(name, value));
    command.cwd(home.folder.path());
    // Only a controlling terminal sends SIGHUP.
    command.set_controlling_tty(false);
    let mut app = pty.slave.spawn_command(command).unwrap();
    let mut output = pty.master.try_clone_reader().unwrap();
    drop(pty.slave);
    let mut screen = vt100::Parser::default();
    while !screen.screen().contents().contains("Type /brief") {
        let mut byte = [0];
        output.read_exact(&mut byte).unwrap();
        screen.process(&byte);
    }

    drop((output, pty.master));
    let status = (0..300).find_map(|_| {
        std::thread::sleep(Duration::from_millis(100));
        app.try_wait().unwrap()
    });
    if status.is_none() {
        let _ = app.kill();
    }
    assert!(status.is_some_and(|status| status.success()));
}

#[test]
fn lines_pasted_without_bracketed_paste_wait_in_the_prompt() {
    let home = Home::new();
    let mut app = Terminal::open(&home, &[], (80, 24));
    app.wait_for("Type /brief");
    let lines: String = (1..=150).map(|number| format!("pasted line {number}\r")).collect();
    app.press(&lines);
    let screen = app.wait_for("pasted line 150");
    assert!(screen.contains("See what an agent's context costs"), "{screen}");
}

#[test]
fn over_ssh_a_copy_is_asked_of_the_terminal_and_not_reported_as_done() {
    let mut home = Home::new();
    home.variables.insert("SSH_TTY".into(), "/dev/pts/9".into());
    let mut app = Terminal::open(&home, &[], (80, 24));
    app.wait_for("Type /brief");
    app.press("/model\r");
    app.wait_for("writer NAME");
    app.press("/copy\r");
    assert!(!app.wait_for("Asked the terminal to copy").contains("Copied"));
    // OSC 52, and "The model" in base 64.
    assert!(String::from_utf8_lossy(&app.output()).contains("\x1b]52;c;VGhlIG1vZGVs"));
}

#[test]
fn without_a_terminal_the_app_names_the_commands_that_need_none() {
    assert!(Home::new().run(&[]).failure().contains("use `brief`, `compare` or `chat`"));
}

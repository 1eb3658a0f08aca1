use serde_json::json;

use super::*;
use crate::host::ChildCommand;

fn read(text: &str) -> Result<Vec<ConfiguredServer>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read_config(file.path(), &Env::from_iter([("API_TOKEN", "t0")]))
}

#[test]
fn both_shapes_are_read_as_editors_save_them() {
    let text = "\u{feff}{\r\n // mine\r\n \"mcpServers\": {\"a\": {\"Command\": \"run\", \"args\": [\"${API_TOKEN}\", 2],}},\r\n\
                    \"servers\": {\"b\": {\"type\": \"http\", \"url\": \"http://h/mcp\", \"headers\": {\"K\": \"${input:api-token}\"}}}}";
    let servers = read(text).unwrap();
    assert!(matches!(&servers[0].endpoint, Ok(Endpoint::Child(command)) if command.args == ["t0", "2"]));
    assert!(matches!(&servers[1].endpoint, Ok(Endpoint::Http { headers, .. }) if headers["K"] == "t0"));
}

#[test]
fn the_shipped_example_parses() {
    let env = Env::from_iter([("BRAVE_API_KEY", "b"), ("PERPLEXITY_API_KEY", "p")]);
    let servers =
        read_config(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data/mcp.example.json"), &env).unwrap();
    let commands = servers.into_iter().map(|server| match server.endpoint.unwrap() {
        Endpoint::Child(command) => {
            format!("{} {} {:?}", server.name, command.command.display(), command.variables)
        }
        _ => String::new(),
    });
    let brave = r#"brave npx {"BRAVE_API_KEY": "b"}"#;
    let perplexity = r#"perplexity npx {"PERPLEXITY_API_KEY": "p"}"#;
    assert_eq!(commands.collect::<Vec<_>>(), [brave, perplexity, "fetch uvx {}", "filesystem npx {}"]);
}

#[test]
fn keys_written_into_an_entry_are_known_wherever_they_stand() {
    let text = r#"{"servers": {
            "a": {"command": "x", "args": ["--api-key", "one-11111", "--token=two-22222", "/my/folder"], "env": {"GH_PAT": "three-333"}},
            "b": {"url": "http://h/mcp?x=1&apiKey=one-11111", "headers": {"Authorization": "Bearer two-22222", "X-Key": "three-333"}}}}"#;
    for server in read(text).unwrap() {
        let Ok(Endpoint::Child(ChildCommand { secrets, .. }) | Endpoint::Http { secrets, .. }) = server.endpoint else {
            unreachable!()
        };
        assert_eq!(secrets.redact("one-11111 two-22222 three-333 /my/folder"), "[hidden] [hidden] [hidden] /my/folder");
    }
}

#[test]
fn a_mistyped_address_or_protocol_is_reported() {
    let text = r#"{"servers": {"a": {"url": "localhost:8080"}, "b": {"command": "x", "protocol": "2025"}}}"#;
    let errors: Vec<_> =
        read(text).unwrap().into_iter().map(|each| format!("{:#}", each.endpoint.err().unwrap())).collect();
    assert!(errors[0].contains("must be an http or https address") && errors[1].contains("2026-07-28"), "{errors:?}");
}

#[test]
fn a_broken_entry_costs_only_itself_and_is_named_by_line() {
    let servers = read("{\"servers\": {\"a\": {\"command\": \"x\"},\n\"b\": {\"command\": \"${NOPE}\"}}}").unwrap();
    assert!(servers[0].endpoint.is_ok());
    let error = format!("{:#}", servers[1].endpoint.as_ref().err().unwrap());
    assert!(error.ends_with("line 2: set NOPE in the environment or in the config folder's .env"), "{error}");
    assert!(read("{\n\"servers\": {]}").err().unwrap().to_string().contains("line 2"));
}

/// The one entry of a file: its words and variables, or its URL and headers.
fn entry_of(file: Value) -> Result<String> {
    Ok(match read(&file.to_string())?.remove(0).endpoint? {
        Endpoint::Child(child) => format!("{} {:?} {:?}", child.command.display(), child.args, child.variables),
        Endpoint::Http { url, headers, .. } => format!("{url} {headers:?}"),
        Endpoint::InProcess(_) => unreachable!(),
    })
}

#[test]
fn every_hosts_spelling_of_a_server_gives_the_same_endpoint() {
    let env = json!({"PORT": 80});
    let plain = json!({"command": "run", "args": ["-y", "my files"], "env": env});
    let files = [
        json!({"mcpServers": {"a": plain}}),
        json!({"a": plain}),
        json!({"editor.fontSize": 12, "mcp": {"inputs": [], "servers": {"a": plain}}}),
        json!({"amp.mcpServers": {"a": plain}}),
        json!({"mcp_servers": {"a": {"transport": plain, "timeout": 60, "cwd": null}}}),
        json!({"theme": "One", "context_servers": {"a": {"command": {"path": "run", "args": ["-y", "my files"], "env": env}}}}),
        json!({"mcp": {"a": {"type": "local", "command": ["run", "-y", "my files"], "environment": env, "enabled": true}}}),
        json!({"mcpServers": {"a": {"command": "run -y 'my files'", "args": null, "env": env}}}),
        json!({"mcpServers": {"a": {"command": "run -y", "args": "\"my files\"", "env": env}}}),
    ];
    for file in files {
        assert_eq!(entry_of(file.clone()).unwrap(), r#"run ["-y", "my files"] {"PORT": "80"}"#, "{file}");
    }
    for (key, kind) in [("url", "streamable-http"), ("serverUrl", ""), ("httpUrl", ""), ("url", "remote")] {
        let file = json!({"mcpServers": {"a": {"type": kind, key: "http://h/mcp", "headers": {"N": 1}}}});
        assert_eq!(entry_of(file).unwrap(), r#"http://h/mcp {"N": "1"}"#);
    }
    assert!(
        format!("{:#}", entry_of(json!({"a": {"command": "x", "enabled": false}})).unwrap_err()).contains("disabled")
    );
    assert!(entry_of(json!({"mcpSevers": {"a": plain}})).unwrap_err().to_string().contains("inside \"mcpServers\""));
}

#[cfg(unix)]
#[test]
fn a_program_whose_path_has_a_space_is_not_split() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("my server");
    std::os::unix::fs::symlink("/bin/sh", &program).unwrap();
    assert_eq!(entry_of(json!({"a": {"command": program}})).unwrap(), format!("{} [] {{}}", program.display()));
}

#[test]
fn variables_and_the_home_folder_are_expanded_once() {
    let env = Env::from_iter([("SET", "yes"), ("ODD", "${SET}")]);
    let home = std::env::home_dir().unwrap().display().to_string();
    let cases = [
        ("${SET:-no} ${env:UNSET:-http://h:1/a} ${UNSET:-}.", "yes http://h:1/a .".to_owned()),
        ("${UNSET:-${SET}} {env:SET} ${ODD}", "yes yes ${SET}".into()),
        ("$SET", "yes".into()),
        ("$UNSET", "$UNSET".into()),
        ("~/notes", format!("{home}/notes")),
        ("--root=~", format!("--root={home}")),
        ("${UNSET:-~/a}", format!("{home}/a")),
        ("pkg@~1.2 ~old pa$SET\nline two", "pkg@~1.2 ~old pa$SET\nline two".into()),
    ];
    for (text, expanded) in cases {
        assert_eq!(variables::expand(text, &env).unwrap(), expanded);
    }
    assert!(variables::expand("C:\new\tools", &env).unwrap_err().to_string().contains("each backslash twice"));
}

#[test]
fn a_password_in_any_url_of_an_entry_is_a_secret() {
    let text = r#"{"a": {"command": "x", "args": ["postgres://me:one%2F11111@db/shop", "--header", "Authorization: Bearer two-22222"]},
                   "b": {"url": "https://me:one%2F11111@h/mcp?region=eu-west-1&sig=two-22222"}}"#;
    for server in read(text).unwrap() {
        let Ok(Endpoint::Child(ChildCommand { secrets, .. }) | Endpoint::Http { secrets, .. }) = server.endpoint else {
            unreachable!()
        };
        assert_eq!(secrets.redact("one/11111 one%2F11111 two-22222 eu-west-1"), "[hidden] [hidden] [hidden] eu-west-1");
    }
}

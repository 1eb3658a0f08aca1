//! The README's table of figures is what `compare` counts today.

use crate::support::Home;

#[test]
fn the_readme_gives_the_figures_of_compare() {
    let mut home = Home::new();
    home.variables.remove("COPYDESK_EMBED");
    let race = home.run(&["compare", "--sessions", "1,skim,2,3", "--json"]).json();
    let readme = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/README.md")).unwrap();
    let rows = readme.lines().skip_while(|line| !line.starts_with("| Session |")).skip(2);
    let cells = |row: &str| row.split('|').skip(3).take(6).map(|cell| cell.trim().replace(',', "")).collect();
    let stated: Vec<Vec<String>> = rows.take_while(|line| line.starts_with('|')).map(cells).collect();
    let figures = |run: &serde_json::Value| {
        let tokens = ["peak_context", "total_input"].map(|key| run[key].to_string());
        let costs = ["cost", "cost_with_cache"].map(|key| format!("${:.4}", run[key].as_f64().unwrap()));
        let shared = run["quality"]["stories_shared"].as_u64().or(run["stories"].as_u64()).unwrap().to_string();
        [tokens, costs, [shared, run["quality"]["habits_broken"].to_string()]].concat()
    };
    assert_eq!(stated, race["runs"].as_array().unwrap().iter().map(figures).collect::<Vec<_>>());
}

//! OPML, in which feed readers exchange subscriptions. A file is read whole or refused with its line,
//! since nobody would notice a few feeds lost among hundreds.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use copydesk_platform::text::one_line;
use copydesk_platform::{MAX_BODY, decode, files};
use roxmltree::{Document, Error, Node, ParsingOptions};

use super::find::web_address;
use super::subscription::Subscription;
use super::xml_repair;

/// The subscriptions in an OPML file.
pub fn read(path: &Path) -> Result<Vec<Subscription>> {
    let file = path.display();
    let size = path.metadata().map_or(0, |about| about.len());
    ensure!(size <= MAX_BODY as u64, "{file} is larger than the limit of {} MiB", MAX_BODY >> 20);
    ensure!(path.exists(), "there is no file {file}");
    let text = decode(&std::fs::read(path).with_context(|| format!("can't read {file}"))?, None);
    let feeds = parse(&text).map_err(|(line, cause)| anyhow!("{file}, line {line}: {cause}. Nothing was imported"))?;
    ensure!(!feeds.is_empty(), "{file} lists no feeds: no <outline> in it has an xmlUrl");
    Ok(feeds)
}

/// An error is a line and a cause.
fn parse(text: &str) -> Result<Vec<Subscription>, (usize, String)> {
    let xml = &xml_repair::repair(text);
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(xml, options).map_err(|error| explain(&error, xml))?;
    let outlines = document.descendants().filter(|node| node.tag_name().name().eq_ignore_ascii_case("outline"));
    let read = |node: Node| {
        let line = || files::line_at(xml, node.range().start);
        subscription(node).map_err(|error| (line(), format!("{error:#}"))).transpose()
    };
    outlines.filter_map(read).collect()
}

/// `None` for a folder or a note.
fn subscription(outline: Node) -> Result<Option<Subscription>> {
    let Some(address) = attribute(outline, "xmlUrl") else {
        let claims_feed = attribute(outline, "type").is_some_and(|kind| kind.eq_ignore_ascii_case("rss"));
        ensure!(!claims_feed || outline.first_element_child().is_some(), "this feed has no xmlUrl");
        return Ok(None);
    };
    let url = String::from(web_address(&address)?);
    let name = |node: Node| attribute(node, "title").or_else(|| attribute(node, "text"));
    let mut folders: Vec<String> = outline.ancestors().skip(1).filter_map(name).collect();
    folders.reverse();
    let title = name(outline).unwrap_or_else(|| url.clone());
    Ok(Some(Subscription { url, title, folders, trusted: true, ..Subscription::default() }))
}

/// Exporters disagree on letter case: `xmlUrl`, `xmlurl`, `xmlURL`.
fn attribute(node: Node, name: &str) -> Option<String> {
    let found = node.attributes().find(|attribute| attribute.name().eq_ignore_ascii_case(name))?;
    Some(one_line(found.value())).filter(|value| !value.is_empty())
}

fn explain(error: &Error, xml: &str) -> (usize, String) {
    let line = error.pos().row as usize;
    match error {
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream | Error::NoRootNode => {
            (xml.lines().count().max(1), "the file ends before </opml>; export it again".into())
        }
        other => (line, format!("this is not well-formed XML ({other})")),
    }
}

/// Marks a file as our own export.
pub const HEAD: &str = "<head><title>copydesk subscriptions</title></head>";

/// The subscriptions as an OPML document, grouped by folder.
pub fn write(feeds: &[Subscription]) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<opml version=\"2.0\">\n");
    xml += &format!("  {HEAD}\n  <body>\n");
    let mut feeds: Vec<&Subscription> = feeds.iter().collect();
    feeds.sort_by_key(|feed| &feed.folders);
    write_level(&mut xml, &feeds, 0);
    xml + "  </body>\n</opml>\n"
}

/// Writes feeds that share their first `depth` folders.
fn write_level(xml: &mut String, feeds: &[&Subscription], depth: usize) {
    let indent = "  ".repeat(depth + 2);
    for group in feeds.chunk_by(|a, b| a.folders.get(depth) == b.folders.get(depth)) {
        if let Some(folder) = group[0].folders.get(depth) {
            *xml += &format!("{indent}<outline text=\"{}\">\n", escape(folder));
            write_level(xml, group, depth + 1);
            *xml += &format!("{indent}</outline>\n");
            continue;
        }
        for feed in group {
            let title = escape(&feed.title);
            let url = escape(&feed.url);
            *xml += &format!("{indent}<outline type=\"rss\" text=\"{title}\" title=\"{title}\" xmlUrl=\"{url}\"/>\n");
        }
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    const NESTED: &str = r#"
        <?xml version="1.0"?>
        <opml><body>
          <outline text="Top" xmlurl="feed://top.example/rss"/>
          <outline text="Science"><outline title="Sea &amp; &quot;sky&quot;">
            <outline text="Tides &lt;daily&gt;" xmlUrl=" https://tides.example/?a=1&amp;b=2 "/>
          </outline></outline>
        </body></opml>"#;

    #[test]
    fn nested_folders_and_awkward_titles_survive_a_round_trip() {
        let feeds = parse(NESTED).unwrap();
        assert_eq!([&feeds[0].url, &feeds[1].url], ["https://top.example/rss", "https://tides.example/?a=1&b=2"]);
        assert_eq!(feeds[1].title, "Tides <daily>");
        assert_eq!(feeds[1].folders, ["Science", "Sea & \"sky\""]);
        assert_eq!(parse(&write(&feeds)).unwrap(), feeds);
    }

    #[test]
    fn a_sloppy_file_in_a_legacy_charset_reads_like_a_clean_one() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let xml = b"<?xml version='1.0' encoding='ISO-8859-15'?><opml><body>\x0b\
            <outline text='Caf\xe9 &ndash; Q&A < 5\xa4' xmlUrl='https://a.example/?a=1&copy=2&amp;c=3'/></body></opml>";
        std::fs::write(&file, xml).unwrap();
        let feed = read(file.path()).unwrap().remove(0);
        assert_eq!([feed.title, feed.url], ["Café – Q&A < 5€", "https://a.example/?a=1&copy=2&c=3"]);
    }

    #[test]
    fn each_error_is_given_with_its_line() {
        let cases = [
            ("title=\"Sea", "title=Sea", 5, "not well-formed"),
            ("feed://top.example/rss", "file:///notes", 4, "not an http or https address"),
            ("xmlurl=", "type=\"rss\" htmlUrl=", 4, "no xmlUrl"),
            ("</body></opml>", "", 8, "ends before"),
        ];
        for (good, bad, line, cause) in cases {
            let error = parse(&NESTED.replace(good, bad)).unwrap_err();
            assert!(error.0 == line && error.1.contains(cause), "{error:?}");
        }
    }
}

//! The paper as one HTML file. Templates are built in, and a file of the same name in the reader's folder wins.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use copydesk_paper::{Edition, FetchFailure};
use copydesk_platform::{Templates, files};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, HtmlEscape, UndefinedBehavior, Value, context};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::view;
use super::view::PaperView;

/// The page. If the reader's own templates are broken, it is made with the built-in ones, and says so.
pub fn render(edition: &Edition, templates: &Templates) -> Result<String> {
    or_built_in(edition, templates, |edition, templates| {
        fill(&environment(templates), "page.html", context! { paper => variables(edition) }, templates)
    })
}

/// Fails, with the file and line, if a template of the page or the mail is broken.
pub fn check(edition: &Edition, templates: &Templates) -> Result<()> {
    let environment = environment(templates);
    let variables = context! { paper => variables(edition), whole => edition.articles().count() };
    ["page.html", "mail.html"]
        .iter()
        .try_for_each(|name| fill(&environment, name, variables.clone(), templates).map(drop))
}

/// Renders with the reader's templates or, if that fails, with the built-in ones and the error named in the paper.
pub fn or_built_in<T>(
    edition: &Edition,
    templates: &Templates,
    render: impl Fn(&Edition, &Templates) -> Result<T>,
) -> Result<T> {
    render(edition, templates).or_else(|error| {
        let mut edition = edition.clone();
        edition
            .missing
            .push(FetchFailure::new("Your own templates, so the built-in ones were used", format!("{error:#}")));
        render(&edition, &Templates { own: None, ..*templates })
    })
}

/// Writes the page into `folder`.
pub fn save(edition: &Edition, templates: &Templates, folder: &Path) -> Result<PathBuf> {
    let path = page_path(&edition.id, folder);
    files::write_atomic(&path, render(edition, templates)?)?;
    Ok(path)
}

/// Where the page of the edition with this ID is saved.
pub fn page_path(id: &str, folder: &Path) -> PathBuf {
    // Encoded, not stripped, so that two IDs never share a file.
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    folder.join(format!("{}.html", utf8_percent_encode(if id.is_empty() { "paper" } else { id }, ENCODED)))
}

/// What `paper.html` expects as `paper`, for any template that includes it.
pub fn variables(edition: &Edition) -> Value {
    Serde(PaperView::of(edition)).into()
}

/// Every template, with HTML escaping on. A misspelt variable is an error, not a blank.
pub fn environment(templates: &Templates) -> Environment<'static> {
    let templates = templates.to_owned();
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    environment.set_syntax(syntax.expect("the default delimiters"));
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("rows", |band: Vec<Value>, across: usize| -> Vec<Value> {
        view::rows(&band, across).into_iter().map(|row| row.to_vec().into()).collect()
    });
    // minijinja escapes slashes too, which makes every link long and hard to search for.
    environment
        .add_filter("href", |url: &str| Value::from_safe_string(HtmlEscape(url).to_string().replace("&#x2f;", "/")));
    environment.set_loader(move |name| {
        let own = templates.own.as_ref().map_or(Ok(None), |folder| files::read_text(&folder.join(name)));
        let own = own.map_err(|error| Error::new(ErrorKind::InvalidOperation, format!("{error:#}")))?;
        let text = own.or_else(|| templates.shipped.get_file(name)?.contents_utf8().map(String::from));
        // A stylesheet is included as it stands: in CSS, `{#` and `{{` mean something else.
        Ok(text.map(|text| if name.ends_with(".css") { text.replace('{', "{{ '{' }}") } else { text }))
    });
    environment
}

/// Renders one template. An error names the file and line.
pub fn fill(environment: &Environment, name: &str, variables: Value, templates: &Templates) -> Result<String> {
    environment.get_template(name).and_then(|template| template.render(variables)).map_err(|outer| {
        // An error in an included file arrives wrapped in one error for each include.
        let chain = std::iter::successors(Some(&outer), |&error| std::error::Error::source(error)?.downcast_ref());
        let error = chain.last().unwrap_or(&outer);
        let name = error.name().unwrap_or(name);
        let own = templates.own.as_ref().map(|folder| folder.join(name)).filter(|own| own.exists());
        let file = own.map_or_else(|| format!("the built-in {name}"), |own| own.display().to_string());
        let line = error.line().map(|line| format!(", line {line}")).unwrap_or_default();
        let cause = error.detail().map_or_else(|| error.kind().to_string(), String::from);
        anyhow!("{file}{line}: {cause}. Fix your template, or remove it.")
    })
}

#[cfg(test)]
mod tests {
    use dom_query::Document;

    use super::*;
    use copydesk_test_support::editions::{
        assert_prints_everything, crowded_edition, full_edition, hostile_edition, morning_brief,
    };
    use copydesk_test_support::templates;

    fn with_override(name: &str, text: impl AsRef<[u8]>) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        render(&morning_brief(), &templates(folder.path()))
    }

    fn page(edition: &Edition) -> Document {
        Document::from(render(edition, &templates(tempfile::tempdir().unwrap().path())).unwrap())
    }

    #[test]
    fn every_part_of_the_edition_is_on_the_page() {
        assert_prints_everything(&page(&crowded_edition()).select("body").text());
    }

    #[test]
    fn every_entry_in_the_contents_leads_somewhere() {
        let page = page(&full_edition());
        let entries = page.select("nav a");
        assert_eq!(entries.length(), 4 + full_edition().articles().count());
        assert!(entries.iter().all(|entry| page.select(&entry.attr("href").unwrap()).length() == 1));
    }

    #[test]
    fn outside_text_stays_text_and_only_web_links_are_links() {
        let page = page(&hostile_edition());
        assert_eq!(page.select("script, img, link, [src], [onclick], a:not([href^='#'])").length(), 0);
        assert!(page.select("h1").text().contains("<script>"));
    }

    #[test]
    fn a_draft_with_no_stories_says_so() {
        assert!(page(&Edition::default()).select("body").text().contains("No stories yet"));
    }

    #[test]
    fn the_readers_template_wins_however_their_editor_saved_it() {
        let html = with_override("paper.css", "\u{feff}h1 { color: teal }\r\n").unwrap();
        assert!(html.contains("h1 { color: teal }") && !html.contains('\u{feff}') && html.contains("Quick Reads"));
    }

    #[test]
    fn a_broken_template_is_named_with_its_line_in_a_page_that_still_comes() {
        for broken in [&b"<p>\n{% if %}"[..], b"<p>\n{{ paper.titel }}", b"<p>\ncaf\xe9"] {
            let text = Document::from(with_override("paper.html", broken).unwrap()).select("body").text();
            assert!(text.contains("paper.html, line 2: ") && text.contains("Quick Reads"), "{text}");
        }
    }

    #[test]
    fn a_stylesheet_is_included_as_it_stands() {
        let css = "@media screen{#lead{color:red}}\na::after{content:'{{ x }} {% raw %} <&>'}";
        for name in ["custom.css", "paper.css"] {
            assert!(with_override(name, css).unwrap().contains(css), "{name}");
        }
    }

    #[test]
    fn an_id_is_never_a_path() {
        let folder = tempfile::tempdir().unwrap();
        let edition = Edition { id: "../up".into(), ..morning_brief() };
        let path = save(&edition, &templates(folder.path()), folder.path()).unwrap();
        assert_eq!(path, folder.path().join("%2E%2E%2Fup.html"));
        assert!(std::fs::read_to_string(path).unwrap().contains("Quick Reads"));
    }

    #[test]
    fn a_listed_headline_that_runs_right_to_left_is_kept_apart_from_its_outlet() {
        let mut edition = crowded_edition();
        let mut links = edition.elements.iter_mut().flat_map(|element| &mut element.links);
        links.next().unwrap().title = "Ra המעבורת חזרה".into();
        assert_eq!(&*page(&edition).select("li > [dir=rtl]").text(), "Ra המעבורת חזרה");
    }
}

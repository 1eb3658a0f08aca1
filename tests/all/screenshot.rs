//! The README's picture: the real binary's screens during two briefs and a comparison, copied cell by cell from a
//! pseudo-terminal into an animated SVG.
//!
//! `cargo test --release --test all screenshot -- --ignored` writes `docs/demo.svg`.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use vt100::{Cell, Color, Screen};

use crate::support::Home;
use crate::terminal::Terminal;

const F2: &str = "\x1bOQ";
const F4: &str = "\x1bOS";
const PAGE_UP: &str = "\x1b[5~";
const SIZE: (u16, u16) = (104, 32);
/// A cell's width and height, in pixels.
const CELL: (u16, u16) = (9, 18);
const MARGIN: u16 = 12;
const BACKGROUND: &str = "#14161b";
const FOREGROUND: &str = "#dcdfe4";
/// How many moments of each brief are shown, at most.
const MOMENTS: usize = 12;

/// A screen, and how many seconds it stays.
type Frame = (Screen, f32);

#[test]
#[ignore = "writes docs/demo.svg"]
fn screenshot() {
    let mut home = Home::new();
    home.variables.remove("COPYDESK_EMBED");
    home.write("config.toml", "pace_seconds = 0\ntheme = 'dark'");
    let mut app = Terminal::open(&home, &[], SIZE);
    app.wait_for("/brief");
    let mut frames = brief(&mut app);
    app.press(F2);
    frames.extend(brief(&mut app));
    app.press(F4);
    app.wait_for("3 Agents peaks");
    frames.push((settled(&app), 6.0));
    std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/demo.svg"), svg(&frames)).unwrap();
}

/// Runs a brief and then steps back through it, so that the frames don't depend on the machine's speed.
fn brief(app: &mut Terminal) -> Vec<Frame> {
    app.press("/brief\r");
    app.wait_for("agent answers");
    let end = settled(app);
    let mut steps = Vec::new();
    while steps.last().is_none_or(|screen: &Screen| !screen.contents().contains("step 2 of")) {
        app.press(PAGE_UP);
        steps.push(settled(app));
    }
    let moments = steps.iter().rev().step_by(steps.len().div_ceil(MOMENTS));
    let frames = moments.map(|screen| (screen.clone(), 0.5)).chain([(end, 2.5)]).collect();
    app.press("/skip\r");
    settled(app);
    frames
}

/// The screen, once nothing more is being written to it.
fn settled(app: &Terminal) -> Screen {
    loop {
        let written = app.output().len();
        sleep(Duration::from_millis(250));
        if app.output().len() == written {
            return app.screen();
        }
    }
}

/// The frames stand in a column, which moves up by one at a time. Without animation, the last one shows.
fn svg(frames: &[Frame]) -> String {
    let (width, height) = (SIZE.0 * CELL.0 + 2 * MARGIN, SIZE.1 * CELL.1 + 2 * MARGIN);
    let seconds: f32 = frames.iter().map(|(_, stays)| stays).sum();
    let (mut rows, mut column, mut keyframes, mut elapsed) = (Vec::new(), String::new(), String::new(), 0.0);
    for (at, (screen, stays)) in frames.iter().enumerate() {
        let above = (frames.len() - 1 - at) * usize::from(height);
        keyframes += &format!("{:.2}%{{transform:translateY({above}px)}}", 100.0 * elapsed / seconds);
        elapsed += stays;
        column += &format!("<g transform='translate({MARGIN} {})'>", i64::from(MARGIN) - above as i64);
        for row in 0..SIZE.1 {
            // Most rows come again in the next frame, so each is defined once.
            let drawn = draw_row(screen, row);
            let id = rows.iter().position(|known| *known == drawn).unwrap_or(rows.len());
            rows.extend((id == rows.len()).then_some(drawn));
            column += &format!("<use href='#r{id}' y='{}'/>", row * CELL.1);
        }
        column += "</g>\n";
    }
    let rows: String = rows.iter().enumerate().map(|(id, row)| format!("<g id='r{id}'>{row}</g>\n")).collect();
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}' \
         font-family='Menlo, Consolas, \"DejaVu Sans Mono\", monospace' font-size='15' fill='{FOREGROUND}'>\n\
         <title>copydesk makes a paper under two sessions, and compares them</title>\n\
         <style>text{{white-space:pre}}path{{shape-rendering:crispEdges}}@keyframes play{{{keyframes}}}\
         @media(prefers-reduced-motion:no-preference){{#frames{{animation:play {seconds}s step-end infinite}}}}</style>\n\
         <rect width='100%' height='100%' rx='8' fill='{BACKGROUND}'/>\n\
         <defs>\n{rows}</defs>\n<g id='frames'>\n{column}</g>\n</svg>\n"
    )
}

fn draw_row(screen: &Screen, row: u16) -> String {
    let cells: Vec<_> = (0..SIZE.0).map(|column| (column * CELL.0, screen.cell(row, column).unwrap())).collect();
    let runs = cells.chunk_by(|(_, left), (_, right)| CellStyle::of(left) == CellStyle::of(right));
    runs.map(|run| CellStyle::of(run[0].1).draw(run)).collect()
}

/// The left, top, right and bottom of a box within a cell, in pixels.
type Area = [u16; 4];

/// Blocks and lines are drawn as boxes, since fonts leave gaps between them.
fn boxes(glyph: char) -> Vec<Area> {
    let (width, height) = CELL;
    if ('▁'..='█').contains(&glyph) {
        return vec![[0, height - height * (glyph as u16 - '▀' as u16) / 8, width, height]];
    }
    let lines = [("─│┌┐└┘", 1), ("━┃┏┓┗┛", 2)];
    let found = lines.iter().find_map(|(glyphs, weight)| Some((glyphs.chars().position(|it| it == glyph)?, weight)));
    let Some((shape, weight)) = found else { return Vec::new() };
    let (x, y) = (width / 2, height / 2);
    let [left, right] = [[0, y, x + weight, y + weight], [x, y, width, y + weight]];
    let [up, down] = [[x, 0, x + weight, y + weight], [x, y, x + weight, height]];
    let [across, upright] = [[0, y, width, y + weight], [x, 0, x + weight, height]];
    [&[across][..], &[upright], &[right, down], &[left, down], &[right, up], &[left, up]][shape].into()
}

#[derive(PartialEq)]
struct CellStyle {
    foreground: String,
    background: String,
    bold: bool,
    boxes: Vec<Area>,
}

impl CellStyle {
    fn of(cell: &Cell) -> Self {
        let colour = |colour, usual: &str| match colour {
            Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
            _ => usual.to_owned(),
        };
        let foreground = colour(cell.fgcolor(), FOREGROUND);
        let background = colour(cell.bgcolor(), BACKGROUND);
        let (foreground, background) = if cell.inverse() { (background, foreground) } else { (foreground, background) };
        let boxes = cell.contents().chars().next().map(boxes).unwrap_or_default();
        Self { foreground, background, bold: cell.bold(), boxes }
    }

    /// Cells that look alike, each with its distance from the left.
    fn draw(&self, run: &[(u16, &Cell)]) -> String {
        let paint = |colour: &str| if colour == FOREGROUND { String::new() } else { format!(" fill='{colour}'") };
        let outline = |[left, top, right, bottom]: Area| format!("M{left} {top}H{right}V{bottom}H{left}z");
        let (start, end) = (run[0].0, run[run.len() - 1].0 + CELL.0);
        let mut svg = String::new();
        if self.background != BACKGROUND {
            svg += &format!("<path d='{}'{}/>", outline([start, 0, end, CELL.1]), paint(&self.background));
        }
        let placed = |&[left, top, right, bottom]: &Area| match right - left == CELL.0 {
            true => outline([start, top, end, bottom]),
            false => run.iter().map(|(x, _)| outline([x + left, top, x + right, bottom])).collect(),
        };
        let text: String =
            run.iter().map(|(_, cell)| if cell.has_contents() { cell.contents() } else { " " }).collect();
        if !self.boxes.is_empty() {
            let outlines: String = self.boxes.iter().map(placed).collect();
            svg += &format!("<path d='{outlines}'{}/>", paint(&self.foreground));
        } else if let Some(first) = text.chars().position(|letter| letter != ' ') {
            // Its length is given, so that the columns line up in any font.
            let (x, length) = (run[first].0, text.trim().chars().count() * usize::from(CELL.0));
            let (weight, paint) = (if self.bold { " font-weight='bold'" } else { "" }, paint(&self.foreground));
            let text = minijinja::HtmlEscape(text.trim());
            svg += &format!("<text x='{x}' y='14' textLength='{length}'{paint}{weight}>{text}</text>");
        }
        svg
    }
}

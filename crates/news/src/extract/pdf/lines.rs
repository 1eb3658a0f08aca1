//! Runs a PDF page's text operators (ISO 32000, section 9.4), and collects the glyphs into lines.

use std::collections::HashMap;
use std::rc::Rc;

use hayro_syntax::object::Object;
use hayro_syntax::page::Page;

use super::font::Font;

/// A gap of this share of the font's size is a space. Kerning is narrower.
const SPACE: f32 = 0.15;

/// A line of text, placed in points from the page's bottom left.
pub struct Line {
    pub text: String,
    pub x: f32,
    pub end: f32,
    pub y: f32,
    pub size: f32,
}

type Matrix = [f32; 6];
const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

/// What `q` saves and `Q` restores.
#[derive(Clone, Default)]
struct Graphics {
    transform: Matrix,
    font: Rc<Font>,
    size: f32,
    leading: f32,
    character_spacing: f32,
    word_spacing: f32,
}

#[derive(Default)]
struct Pen {
    graphics: Graphics,
    line_start: Matrix,
    position: Matrix,
    lines: Vec<Line>,
}

pub fn of_page(page: &Page) -> Vec<Line> {
    let mut pen = Pen::default();
    pen.graphics.transform = IDENTITY;
    let (mut saved, mut fonts) = (Vec::new(), HashMap::new());
    let mut instructions = page.operations();
    while let Some(instruction) = instructions.next() {
        let numbers: Vec<f32> = instruction.operands().filter_map(|operand| operand.clone().into_f32()).collect();
        let operator: &[u8] = instruction.operator;
        match (operator, &numbers[..]) {
            (b"q", _) => saved.push(pen.graphics.clone()),
            (b"Q", _) => pen.graphics = saved.pop().unwrap_or(pen.graphics),
            (b"cm", &[a, b, c, d, e, f]) => pen.graphics.transform = times([a, b, c, d, e, f], pen.graphics.transform),
            (b"BT", _) => pen.start_line(IDENTITY),
            (b"Tm", &[a, b, c, d, e, f]) => pen.start_line([a, b, c, d, e, f]),
            (b"Td" | b"TD", &[x, y]) => {
                pen.graphics.leading = if operator == b"TD" { -y } else { pen.graphics.leading };
                pen.start_line(moved(pen.line_start, x, y));
            }
            (b"TL", &[leading]) => pen.graphics.leading = leading,
            (b"Tc", &[spacing]) => pen.graphics.character_spacing = spacing,
            (b"Tw", &[spacing]) => pen.graphics.word_spacing = spacing,
            (b"Tf", &[size]) => {
                let Some(Object::Name(name)) = instruction.operands().next() else { continue };
                let load = || Rc::new(page.resources().get_font(name).map(|font| Font::new(&font)).unwrap_or_default());
                (pen.graphics.font, pen.graphics.size) =
                    (fonts.entry(name.to_vec()).or_insert_with(load).clone(), size);
            }
            (b"T*" | b"'" | b"\"", _) => pen.start_line(moved(pen.line_start, 0.0, -pen.graphics.leading)),
            _ => {}
        }
        match (operator, instruction.operands().last()) {
            (b"Tj" | b"'" | b"\"", Some(text)) => pen.show(text),
            (b"TJ", Some(Object::Array(parts))) => parts.iter::<Object>().for_each(|part| pen.show(&part)),
            _ => {}
        }
    }
    pen.lines
}

impl Pen {
    fn start_line(&mut self, at: Matrix) {
        (self.line_start, self.position) = (at, at);
    }

    /// A string is drawn, and a number moves the pen back by thousandths of the font's size.
    fn show(&mut self, part: &Object) {
        let Graphics { font, size, character_spacing, word_spacing, .. } = self.graphics.clone();
        match part {
            Object::Number(back) => self.position = moved(self.position, -back.as_f32() * size / 1000.0, 0.0),
            Object::String(codes) => {
                for code in codes.as_bytes().chunks(1 + usize::from(font.is_composite)) {
                    let spacing = character_spacing + if code == b" " { word_spacing } else { 0.0 };
                    let code = code.iter().fold(0, |code, byte| code << 8 | u32::from(*byte));
                    self.draw(&font.text(code), font.width(code) * size);
                    self.position = moved(self.position, font.width(code) * size + spacing, 0.0);
                }
            }
            _ => {}
        }
    }

    fn draw(&mut self, text: &str, width: f32) {
        let [a, b, _, d, x, y] = times(self.position, self.graphics.transform);
        let (size, end) = ((self.graphics.size * d).abs(), x + width * a);
        // Text that runs up the margin is a stamp, and no part of a sentence.
        if b.abs() > a.abs() || size == 0.0 {
            return;
        }
        match self.lines.last_mut().filter(|line| (line.y - y).abs() < 0.6 * size.max(line.size)) {
            Some(line) => {
                let is_apart = x > line.end + SPACE * size && !line.text.ends_with(' ') && text != " ";
                line.text.extend([if is_apart { " " } else { "" }, text]);
                line.end = end;
            }
            None => self.lines.push(Line { text: text.into(), x, end, y, size }),
        }
    }
}

fn moved(matrix: Matrix, x: f32, y: f32) -> Matrix {
    times([1.0, 0.0, 0.0, 1.0, x, y], matrix)
}

fn times([a, b, c, d, e, f]: Matrix, [g, h, i, j, k, l]: Matrix) -> Matrix {
    [a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + l]
}

//! Compiles a pattern, in the syntax of Microsoft's engine, to steps for a backtracking search.

use std::ops::{Range, RangeInclusive};

use crate::{Error, Fault, Result, Text, with_stack_room};

const MAX_NESTING: usize = 256;
pub(super) const UNBOUNDED: u32 = u32::MAX;

type Ranges = Vec<RangeInclusive<u16>>;

const DIGITS: &[RangeInclusive<u16>] = &[0x30..=0x39];
const SPACES: &[RangeInclusive<u16>] = &[0x09..=0x0D, 0x20..=0x20];
pub(super) const WORD: &[RangeInclusive<u16>] = &[0x30..=0x39, 0x41..=0x5A, 0x5F..=0x5F, 0x61..=0x7A];

#[derive(Clone, Copy)]
pub(super) struct Repeat {
    pub least: u32,
    pub most: u32,
    pub is_greedy: bool,
}

const ONCE: Repeat = Repeat { least: 1, most: 1, is_greedy: true };

/// One instruction of a compiled pattern. Distances count steps from the one that holds them, and `at` is the
/// first of a step's registers.
pub(super) enum Step {
    /// Takes units of this set, as many as the repeat allows.
    Run(Box<UnitSet>, Repeat),
    /// `^`: the start of the text or, in a multiline pattern, of a line.
    LineStart,
    /// `$`: the end of the text or, in a multiline pattern, of a line.
    LineEnd,
    /// `\b` if true, and `\B` if false.
    WordEdge(bool),
    /// Goes on, and comes back to try the step this far ahead.
    Fork(usize),
    /// Jumps this far ahead, past the other alternatives.
    Skip(usize),
    /// Starts a group. Its registers are its start, its end, and the start of the current try.
    Open { at: usize },
    /// Ends a group, and records what it matched.
    Close { at: usize },
    /// Takes the text that a group matched, as `\1` does.
    Backreference { at: usize },
    /// The steps up to an `Accept` must match here, or must not.
    Lookahead { must_match: bool, distance: usize },
    /// Starts a loop. Its registers are its count of turns, and where the current turn began.
    LoopStart { at: usize },
    /// Chooses between another turn of a loop and the step after the loop.
    LoopTest { at: usize, repeat: Repeat, distance: usize },
    /// Records where a turn of a loop begins.
    TurnStart { at: usize },
    /// Counts a turn, and goes back to the `LoopTest`.
    TurnEnd { at: usize, least: u32, distance: usize },
    /// Ends the pattern, or a lookahead, with a match.
    Accept,
}

pub(super) const GROUP_REGISTERS: usize = 3;

/// The units that one position may hold.
pub(super) struct UnitSet {
    narrow: [u64; 4],
    ranges: Ranges,
    is_negated: bool,
    ignores_case: bool,
}

/// A unit in its other letter cases. No letter outside ASCII stands for one inside it.
pub(super) fn other_cases(unit: u16) -> impl Iterator<Item = u16> {
    let text = Text::from_unit(unit);
    let cases = [text.to_uppercase().get(0), text.to_lowercase().get(0)];
    cases.into_iter().flatten().filter(move |&other| (other < 0x80) == (unit < 0x80))
}

impl UnitSet {
    fn new(ranges: Ranges, is_negated: bool, ignores_case: bool) -> Box<Self> {
        let mut set = Self { narrow: [0; 4], ranges, is_negated, ignores_case };
        for unit in 0..256 {
            set.narrow[usize::from(unit / 64)] |= u64::from(set.look_up(unit)) << (unit % 64);
        }
        set.into()
    }

    #[inline(always)]
    pub fn contains(&self, unit: u16) -> bool {
        match self.narrow.get(usize::from(unit / 64)) {
            Some(bits) => bits >> (unit % 64) & 1 != 0,
            None => self.look_up(unit),
        }
    }

    fn look_up(&self, unit: u16) -> bool {
        let is_listed = |unit| self.ranges.iter().any(|range| range.contains(&unit));
        (is_listed(unit) || (self.ignores_case && other_cases(unit).any(is_listed))) != self.is_negated
    }
}

pub(super) struct Program {
    pub steps: Vec<Step>,
    pub groups: usize,
    pub registers: usize,
    pub ignores_case: bool,
    pub is_multiline: bool,
    pub has_backreference: bool,
}

impl Program {
    pub fn compile(pattern: &Text, ignores_case: bool, is_multiline: bool) -> Result<Self> {
        let parse = |all_groups| {
            let mut parser = Parser { pattern, ignores_case, all_groups, next: 0, groups: 0, loops: 0 };
            let mut steps = parser.alternatives(0)?;
            if parser.next < pattern.len() {
                return Err(parser.fault(Fault::RegExpSyntax, "a `)` closes nothing"));
            }
            steps.push(Step::Accept);
            Ok(Self {
                has_backreference: steps.iter().any(|step| matches!(step, Step::Backreference { .. })),
                steps,
                groups: parser.groups,
                registers: parser.free_register(),
                ignores_case,
                is_multiline,
            })
        };
        // What `\2` means depends on groups that may come after it.
        parse(parse(0)?.groups)
    }
}

struct Parser<'a> {
    pattern: &'a Text,
    ignores_case: bool,
    all_groups: usize,
    next: usize,
    groups: usize,
    loops: usize,
}

impl Parser<'_> {
    fn fault(&self, fault: Fault, cause: &str) -> Error {
        fault.because(format_args!("{cause} in {}", crate::Variant::String(self.pattern.clone()).describe()))
    }

    fn free_register(&self) -> usize {
        self.all_groups * GROUP_REGISTERS + self.loops * 2
    }

    fn symbol(&self, ahead: usize) -> Option<char> {
        let unit = self.pattern.get(self.next + ahead)?;
        Some(char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn eat(&mut self, symbols: &str) -> bool {
        let found = symbols.chars().enumerate().all(|(ahead, symbol)| self.symbol(ahead) == Some(symbol));
        self.next += if found { symbols.len() } else { 0 };
        found
    }

    fn unit(&mut self) -> Option<u16> {
        self.pattern.get(self.next).inspect(|_| self.next += 1)
    }

    /// A number with so many digits. If there is none, nothing is taken.
    fn number(&mut self, radix: u32, length: Range<usize>) -> Option<u32> {
        let digits = (0..length.end - 1).map_while(|ahead| self.symbol(ahead)?.to_digit(radix));
        let (count, number) = digits.fold((0, 0_u32), |(count, sum), digit| {
            (count + 1, sum.saturating_mul(radix).saturating_add(digit))
        });
        (count >= length.start).then(|| self.next += count).map(|()| number)
    }

    /// Goes back to where `read` began if that gives nothing.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.next;
        let found = read(self);
        self.next = if found.is_some() { self.next } else { start };
        found
    }

    fn alternatives(&mut self, depth: usize) -> Result<Vec<Step>> {
        let (mut steps, mut skips) = (Vec::new(), Vec::new());
        loop {
            let mut branch = Vec::new();
            while self.symbol(0).is_some_and(|symbol| !"|)".contains(symbol)) {
                branch.extend(self.term(depth)?);
            }
            if !self.eat("|") {
                steps.extend(branch);
                break;
            }
            steps.push(Step::Fork(branch.len() + 2));
            steps.extend(branch);
            skips.push(steps.len());
            steps.push(Step::Skip(0));
        }
        for skip in skips {
            steps[skip] = Step::Skip(steps.len() - skip);
        }
        Ok(steps)
    }

    fn term(&mut self, depth: usize) -> Result<Vec<Step>> {
        let edges = [
            ("^", Step::LineStart),
            ("$", Step::LineEnd),
            ("\\b", Step::WordEdge(true)),
            ("\\B", Step::WordEdge(false)),
        ];
        if let Some((_, edge)) = edges.into_iter().find(|(symbols, _)| self.eat(symbols)) {
            return Ok(vec![edge]);
        }
        if self.quantifier().is_some() {
            return Err(self.fault(Fault::RegExpQuantifier, "there is nothing to repeat"));
        }
        let mut body = self.atom(depth)?;
        let Some(repeat) = self.quantifier() else { return Ok(body) };
        if repeat.least > repeat.most {
            return Err(self.fault(Fault::RegExpSyntax, "the numbers in `{}` are out of order"));
        }
        if let [Step::Run(_, once @ Repeat { least: 1, most: 1, .. })] = body.as_mut_slice() {
            *once = repeat;
            return Ok(body);
        }
        let (at, distance) = (self.free_register(), body.len() + 2);
        self.loops += 1;
        let head = [
            Step::LoopStart { at },
            Step::LoopTest { at, repeat, distance: distance + 1 },
            Step::TurnStart { at },
        ];
        let end = Step::TurnEnd { at, least: repeat.least, distance };
        Ok(head.into_iter().chain(body).chain([end]).collect())
    }

    fn quantifier(&mut self) -> Option<Repeat> {
        let signs = [("*", (0, UNBOUNDED)), ("+", (1, UNBOUNDED)), ("?", (0, 1))];
        let sign = signs.into_iter().find(|(sign, _)| self.eat(sign));
        let (least, most) =
            sign.map(|(_, counts)| counts).or_else(|| self.attempt(Self::counts_in_braces))?;
        Some(Repeat { least, most, is_greedy: !self.eat("?") })
    }

    /// Parses `{n}`, `{n,}` or `{n,m}`.
    fn counts_in_braces(&mut self) -> Option<(u32, u32)> {
        let least = self.eat("{").then(|| self.number(10, 1..usize::MAX))??;
        let most = if self.eat(",") { self.number(10, 1..usize::MAX).unwrap_or(UNBOUNDED) } else { least };
        self.eat("}").then_some((least, most))
    }

    fn atom(&mut self, depth: usize) -> Result<Vec<Step>> {
        if self.eat("(") {
            return with_stack_room(|| self.group(depth + 1));
        }
        let backreference = self.attempt(|this| {
            let number =
                (this.eat("\\") && this.symbol(0) != Some('0')).then(|| this.number(10, 1..10))?? as usize;
            (number <= this.all_groups).then(|| Step::Backreference { at: (number - 1) * GROUP_REGISTERS })
        });
        if let Some(step) = backreference {
            return Ok(vec![step]);
        }
        let (ranges, is_negated) = if self.eat(".") {
            (vec![0x0A..=0x0A], true)
        } else if self.eat("[") {
            let is_negated = self.eat("^");
            (self.class()?, is_negated)
        } else {
            (self.character(Fault::RegExpSyntax)?, false)
        };
        Ok(vec![Step::Run(UnitSet::new(ranges, is_negated, self.ignores_case), ONCE)])
    }

    fn group(&mut self, depth: usize) -> Result<Vec<Step>> {
        if depth > MAX_NESTING {
            let cause = format!("groups nest over {MAX_NESTING} deep");
            return Err(self.fault(Fault::RegExpSyntax, &cause).into_refusal());
        }
        let kind = ["?:", "?=", "?!", "?"].into_iter().find(|kind| self.eat(kind));
        if kind == Some("?") {
            return Err(self.fault(Fault::RegExpSyntax, "only `:`, `=` or `!` may follow `(?`"));
        }
        let at = self.groups * GROUP_REGISTERS;
        self.groups += usize::from(kind.is_none());
        let body = self.alternatives(depth)?;
        if !self.eat(")") {
            return Err(self.fault(Fault::RegExpParenthesis, "a `(` is never closed"));
        }
        let (first, last) = match kind {
            None => (Step::Open { at }, Step::Close { at }),
            Some("?:") => return Ok(body),
            Some(kind) => {
                (Step::Lookahead { must_match: kind == "?=", distance: body.len() + 2 }, Step::Accept)
            }
        };
        Ok([first].into_iter().chain(body).chain([last]).collect())
    }

    /// The rest of a `[...]`. A `]` at its start is a member.
    fn class(&mut self) -> Result<Ranges> {
        let mut ranges = Vec::new();
        while ranges.is_empty() || !self.eat("]") {
            let first = self.character(Fault::RegExpBracket)?;
            if self.symbol(1) == Some(']') || !self.eat("-") {
                ranges.extend(first);
                continue;
            }
            let last = self.character(Fault::RegExpBracket)?;
            match (first.as_slice(), last.as_slice()) {
                ([low], [high]) if low.len() == 1 && high.len() == 1 => {
                    if low.start() > high.start() {
                        return Err(self.fault(Fault::RegExpRange, "a range runs backwards"));
                    }
                    ranges.push(*low.start()..=*high.start());
                }
                _ => ranges.extend(first.into_iter().chain(last).chain([0x2D..=0x2D])),
            }
        }
        Ok(ranges)
    }

    /// Parses one unit, or an escape that stands for one or for a class of them.
    fn character(&mut self, if_missing: Fault) -> Result<Ranges> {
        let is_escaped = self.eat("\\");
        if is_escaped && let Some(ranges) = self.escape() {
            return Ok(ranges);
        }
        let unit = self.unit().ok_or_else(|| self.fault(if_missing, "the end comes too soon"))?;
        Ok(vec![unit..=unit])
    }

    fn escape(&mut self) -> Option<Ranges> {
        for (letters, class) in [(["d", "D"], DIGITS), (["s", "S"], SPACES), (["w", "W"], WORD)] {
            if self.eat(letters[0]) {
                return Some(class.to_vec());
            } else if self.eat(letters[1]) {
                let starts = [0].into_iter().chain(class.iter().map(|range| range.end() + 1));
                let ends = class.iter().map(|range| range.start() - 1).chain([u16::MAX]);
                return Some(starts.zip(ends).map(|(start, end)| start..=end).collect());
            }
        }
        let octal_digits = if self.symbol(0) < Some('4') { 1..4 } else { 1..3 };
        let unit = self.number(8, octal_digits).or_else(|| {
            self.attempt(|this| match u8::try_from(this.unit()?).ok()? {
                b'x' => this.number(16, 2..3),
                b'u' => this.number(16, 4..5),
                b'c' if this.symbol(0)?.is_ascii_alphabetic() => Some(u32::from(this.unit()? % 32)),
                letter => (8..).zip(b"btnvfr").find(|control| *control.1 == letter).map(|control| control.0),
            })
        })? as u16;
        Some(vec![unit..=unit])
    }
}

//! The little that must be understood of SQL text: what is code, and what is a string, a name or a comment.

/// Where dialects differ in what hides a `?` or a `;`.
#[derive(Clone, Copy)]
pub struct Lexicon {
    /// `[name]` is a quoted name.
    pub brackets: bool,
    /// `` `name` `` is a quoted name.
    pub backticks: bool,
    /// A backslash escapes the next character in every string.
    pub backslashes: bool,
    /// There are `$tag$` strings, `E'\''` strings and nested comments, and `??` is the operator `?`.
    pub dollar_quotes: bool,
    pub blocks: Blocks,
}

/// A language in which some semicolons must reach the server.
#[derive(Clone, Copy, PartialEq)]
pub enum Blocks {
    None,
    /// SQL Server's language, which also has nested comments.
    TransactSql,
    PlSql,
}

/// A statement that begins or ends a transaction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Begin,
    Commit,
    RollBack,
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The name that a token stands for, if it is a word or is in quotes.
pub fn name_in(token: &str) -> Option<String> {
    match token.as_bytes() {
        [b'[', .., b']'] => Some(token[1..token.len() - 1].replace("]]", "]")),
        [first @ (b'"' | b'`'), .., last] if first == last => {
            Some(token[1..token.len() - 1].replace(&token[..1].repeat(2), &token[..1]))
        }
        [first, ..] if is_word_byte(*first) => Some(token.to_owned()),
        _ => None,
    }
}

/// Whether a token is one of `keywords`, in any letter case.
pub fn is_any(token: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(token))
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

/// Whether a token is white space or a comment.
fn is_blank(token: &str) -> bool {
    token.trim().is_empty() || token.starts_with("--") || token.starts_with("/*")
}

impl Lexicon {
    pub const STANDARD: Self = Self {
        brackets: false,
        backticks: false,
        backslashes: false,
        dollar_quotes: false,
        blocks: Blocks::None,
    };

    /// Cuts `sql` into words, strings, quoted names, comments and single characters. Nothing is left out.
    pub fn tokens(self, mut sql: &str) -> impl Iterator<Item = &str> {
        std::iter::from_fn(move || {
            let token;
            // What is never closed runs to the end, and the database will say so.
            (token, sql) = sql.split_at(self.token_length(sql).unwrap_or(sql.len()));
            Some(token).filter(|token| !token.is_empty())
        })
    }

    /// The tokens that are neither white space nor comments.
    pub fn code(self, sql: &str) -> impl Iterator<Item = &str> {
        self.tokens(sql).filter(|token| !is_blank(token))
    }

    /// The number of `?` marks in `sql`.
    pub fn marks(self, sql: &str) -> usize {
        self.tokens(sql).filter(|token| *token == "?").count()
    }

    /// Whether any token of `sql` is one of `keywords`.
    pub fn has_any(self, sql: &str, keywords: &[&str]) -> bool {
        self.tokens(sql).any(|token| is_any(token, keywords))
    }

    fn token_length(self, sql: &str) -> Option<usize> {
        let bytes = sql.as_bytes();
        let run_of = |from: usize, test: fn(u8) -> bool| {
            from + bytes[from..].iter().take_while(|&&it| test(it)).count()
        };
        match bytes {
            [] => None,
            [b'-', b'-', ..] => sql.find(['\n', '\r']),
            [b'/', b'*', ..] => self.comment_length(bytes),
            [quote @ (b'\'' | b'"'), ..] => quoted_length(bytes, 1, *quote, self.backslashes),
            [b'E' | b'e', b'\'', ..] if self.dollar_quotes => quoted_length(bytes, 2, b'\'', true),
            [b'`', ..] if self.backticks => quoted_length(bytes, 1, b'`', false),
            [b'[', ..] if self.brackets => quoted_length(bytes, 1, b']', false),
            [b'?', b'?', ..] if self.dollar_quotes => Some(2),
            [b'$', next, ..] if self.dollar_quotes && !next.is_ascii_digit() => {
                let end = run_of(1, is_word_byte);
                let Some(tag) = sql.get(..=end).filter(|tag| tag.ends_with('$')) else { return Some(end) };
                Some(sql[tag.len()..].find(tag)? + 2 * tag.len())
            }
            [first, ..] if is_word_byte(*first) => Some(run_of(1, |byte| is_word_byte(byte) || byte == b'$')),
            _ => Some(1),
        }
    }

    fn comment_length(self, bytes: &[u8]) -> Option<usize> {
        let (mut depth, mut at) = (1, 2);
        while depth > 0 {
            (depth, at) = match bytes.get(at..at + 2)? {
                b"*/" => (depth - 1, at + 2),
                b"/*" if self.dollar_quotes || self.blocks == Blocks::TransactSql => (depth + 1, at + 2),
                _ => (depth, at + 1),
            };
        }
        Some(at)
    }

    /// Whether the first word of `sql` is one of `keywords`.
    pub fn starts_with(self, sql: &str, keywords: &[&str]) -> bool {
        is_any(self.code(sql).next().unwrap_or_default(), keywords)
    }

    pub fn control(self, statement: &str) -> Option<Control> {
        if self.starts_with(statement, &["BEGIN", "START"]) {
            Some(Control::Begin)
        } else if self.starts_with(statement, &["COMMIT", "END"]) {
            Some(Control::Commit)
        } else {
            (self.starts_with(statement, &["ROLLBACK", "ABORT"]) && !self.has_any(statement, &["TO"]))
                .then_some(Control::RollBack)
        }
    }

    /// The first word of a statement in `script` that would cut across the transactions of a running task.
    pub fn first_control_word(self, script: &str) -> Option<String> {
        let controls = |sql: &&str| {
            self.control(sql).is_some() || self.starts_with(sql, &["SAVEPOINT", "RELEASE", "ROLLBACK"])
        };
        self.tokens(self.cut(script).into_iter().find(controls)?).next().map(str::to_ascii_uppercase)
    }

    /// Whether `sql` declares a variable or opens a block, and so means nothing in pieces.
    pub fn is_block(self, sql: &str) -> bool {
        let words = || self.code(sql);
        let opens = |((before, word), after)| {
            let begins = is_any(word, &["BEGIN"]) && !is_any(after, &["TRAN", "TRANSACTION", "DISTRIBUTED"]);
            (begins || is_any(word, &["DECLARE"])) && !is_any(before, &["@", "#", "."])
        };
        match self.blocks {
            Blocks::None => false,
            Blocks::TransactSql if self.starts_with(sql, &["CREATE"]) => false,
            _ => std::iter::once("").chain(words()).zip(words()).zip(words().skip(1)).any(opens),
        }
    }

    /// The statements of a script, without the semicolons that they can spare. One with a block stays whole.
    pub fn statements(self, script: &str) -> Vec<&str> {
        let statements = self.cut(script);
        if statements.iter().any(|sql| self.is_block(sql)) { vec![script.trim()] } else { statements }
    }

    /// Cuts a script at its semicolons, also at those inside a block.
    pub fn cut(self, script: &str) -> Vec<&str> {
        let (mut statements, mut start, mut at) = (Vec::new(), None, 0);
        let (mut words, mut depth) = (Vec::<&str>::new(), 0_usize);
        for token in self.tokens(script) {
            // The body of a trigger or a routine has statements of its own, and ends in `; END`.
            let is_in_body = || {
                words.first().is_some_and(|first| is_any(first, &["CREATE"]))
                    && words.iter().take(4).any(|word| is_any(word, &["TRIGGER", "FUNCTION", "PROCEDURE"]))
                    && words.iter().any(|word| is_any(word, &["BEGIN"]))
                    && !matches!(words[..], [.., ";", last] if last.eq_ignore_ascii_case("END"))
            };
            if token == ";" && depth == 0 && !is_in_body() {
                let is_merge =
                    self.blocks == Blocks::TransactSql && words.iter().any(|word| is_any(word, &["MERGE"]));
                statements.extend(start.take().map(|start| &script[start..at + usize::from(is_merge)]));
                words.clear();
            } else if !is_blank(token) {
                depth = (depth + usize::from(token == "(")).saturating_sub(usize::from(token == ")"));
                start.get_or_insert(at);
                words.push(token);
            }
            at += token.len();
        }
        statements.extend(start.map(|start| &script[start..]));
        statements
    }
}

pub(super) fn quoted_length(bytes: &[u8], mut at: usize, closing: u8, backslashes: bool) -> Option<usize> {
    loop {
        at += match bytes.get(at..)? {
            [] => return None,
            [b'\\', ..] if backslashes => 2,
            [first, second, ..] if *first == closing && *second == closing => 2,
            [first, ..] if *first == closing => return Some(at + 1),
            _ => 1,
        };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Blocks, Lexicon};

    const PLAIN: Lexicon = Lexicon::STANDARD;
    const POSTGRES: Lexicon = Lexicon { dollar_quotes: true, ..PLAIN };

    #[test]
    fn a_mark_counts_only_in_code() {
        assert_eq!(Lexicon::marks(PLAIN, "SELECT '?''?', \"?\", ? -- ?\n /* ? */ ? '\\' ?"), 3);
        assert_eq!(
            Lexicon::marks(
                POSTGRES,
                "SELECT $$?$$, $a$ $$ ? $a$, E'\\'?', /* /* */ ? */ a[?], j ?? 'k', a$b$ ?"
            ),
            2
        );
        assert_eq!(Lexicon::marks(Lexicon { brackets: true, backticks: true, ..PLAIN }, "[?] `?` ?"), 1);
        assert_eq!(Lexicon::marks(Lexicon { backslashes: true, ..PLAIN }, "'\\'?' ?"), 1);
    }

    #[test]
    fn a_script_is_cut_between_statements() {
        let trigger =
            "CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; SELECT 2; END";
        let script = format!("BEGIN; SELECT ';';; {trigger}; -- done;\n");
        assert_eq!(PLAIN.statements(&script), ["BEGIN", "SELECT ';'", trigger]);
    }

    #[test]
    fn sql_server_and_oracle_get_the_semicolons_that_they_need() {
        let [transact, pl] = [Blocks::TransactSql, Blocks::PlSql].map(|blocks| Lexicon { blocks, ..PLAIN });
        let merge = "MERGE t USING s ON t.k = s.k WHEN MATCHED THEN DELETE;";
        assert_eq!(
            transact.statements(&format!("BEGIN TRAN; {merge} /* /* */ ; */ SELECT @begin x; COMMIT;")),
            ["BEGIN TRAN", merge, "SELECT @begin x", "COMMIT"]
        );
        for script in ["DELETE t; DECLARE @n int = 1; SELECT @n;", "IF 1 = 1 BEGIN DELETE a; DELETE b; END"] {
            assert_eq!(transact.statements(script), [script]);
        }
        let routine = "CREATE PROCEDURE p AS BEGIN DECLARE @n int; END";
        assert_eq!(transact.statements(&format!("{routine}; EXEC p")), [routine, "EXEC p"]);
        for script in ["BEGIN p(1); q; END;", "CREATE PROCEDURE p AS n NUMBER; BEGIN NULL; END;"] {
            assert_eq!(pl.statements(script), [script]);
        }
        assert_eq!(pl.statements("DELETE a; DELETE b;"), ["DELETE a", "DELETE b"]);
    }

    proptest! {
        #![proptest_config(dtspump_seeded::seeded(2000))]

        #[test]
        fn tokens_make_up_the_text(sql in r#"[-/*'"`\[\]$?\\Eaé1;\n ]{0,24}"#, all: bool) {
            let lexicon = Lexicon { brackets: all, backticks: all, backslashes: all, dollar_quotes: !all, ..PLAIN };
            prop_assert_eq!(lexicon.tokens(&sql).collect::<String>(), sql.clone());
        }
    }
}

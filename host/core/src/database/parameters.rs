//! The values for the `?` marks of a source's query or a SQL task.

use dtspump_package::{Located, Names, PackageError};
use dtspump_plugin::Value;
use dtspump_runtime::keys::PARAMETERS;
use dtspump_runtime::variables::{Variable, Variables};

use super::conditions::{NULL_MARK, finds_nothing};
use super::sql::Lexicon;

/// The values that some variables have now, for a statement's `?` marks.
#[derive(Default)]
pub struct Parameters(Vec<(Located<String>, Variable)>);

impl Parameters {
    pub fn of(names: Option<&Names>, variables: &Variables) -> Result<Self, PackageError> {
        let value_of = |name: &Located<String>| {
            let unknown =
                || name.error(format!("no variable is named `{name}`")).suggest(name, variables.names());
            let variable = variables.get(name).ok_or_else(unknown)?;
            variable.value().ok_or_else(|| name.error(format!("`{name}` holds no single value")))?;
            Ok((name.clone(), variable))
        };
        names.into_iter().flat_map(|names| names.iter()).map(value_of).collect::<Result<_, _>>().map(Self)
    }

    pub fn values(&self) -> Vec<Value<'_>> {
        self.0.iter().filter_map(|(_, variable)| variable.value()).collect()
    }

    /// Fails unless there is a value for each of the `marks` of `sql`.
    pub fn check_count(&self, marks: usize, sql: &Located<String>) -> Result<(), PackageError> {
        if marks == self.0.len() {
            return Ok(());
        }
        Err(sql
            .error(format!("the query has {marks} `?` marks for {} variables", self.0.len()))
            .help(format!("write the values themselves, or list a variable for each mark in {PARAMETERS}")))
    }

    /// Refuses a NULL whose every mark is beside one of these `operators`, if no row could then be found.
    pub fn check_nulls(&self, lexicon: Lexicon, sql: &str, operators: &[&str]) -> Result<(), PackageError> {
        let code: Vec<_> = lexicon.code(sql).collect();
        let is_compared = |at: usize| match (&code[..at], &code[at + 1..]) {
            // These two are for NULL: MySQL's `<=>`, and a named argument's `=>`.
            ([.., "=", ">"], _) | (_, ["<", "=", ">", ..]) => false,
            ([.., "<" | ">", "="], _) => true,
            ([.., word], _) if word.eq_ignore_ascii_case("BETWEEN") => true,
            (before, after) => before.last().iter().chain(&after.first()).any(|it| operators.contains(it)),
        };
        let marks = (0..code.len()).filter(|&at| code[at] == "?");
        let uses: Vec<_> = self.0.iter().zip(marks).collect();
        let is_only_compared =
            |name: &str| uses.iter().all(|((other, _), at)| is_compared(*at) || other.as_str() != name);
        // An Empty one is still waiting for its task, in a check.
        let is_null =
            |variable: &Variable| matches!(variable, Variable::Scalar(it) if it.value() == Value::Null);
        let nulls = uses.iter().filter(|((name, variable), _)| is_null(variable) && is_only_compared(name));
        let Some(((name, _), _)) = nulls.clone().next() else { return Ok(()) };

        let upper = Vec::from_iter(code.iter().map(|token| token.to_ascii_uppercase()));
        let mut marked = Vec::from_iter(upper.iter().map(String::as_str));
        nulls.for_each(|(_, at)| marked[*at] = NULL_MARK);
        if !finds_nothing(&marked) {
            return Ok(());
        }
        Err(name
            .error(format!("`{name}` is NULL, so the query's comparison with it holds for no row"))
            .help(format!("declare the value that stands in for NULL under [variables], such as {name} = 0")))
    }
}

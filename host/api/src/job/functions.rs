//! A program's own functions, as an object for transforms and scripts.

use std::ops::RangeInclusive;
use std::sync::Arc;

use dtspump_package::PackageError;
use dtspump_plugin::Value;
use dtspump_plugin::com::{Class, Com, ComError, Face, Variant};
use dtspump_plugin::sys::{E_FAIL, IDispatch, IDispatchVtbl, IID_IDispatch};
use dtspump_runtime::objects::dispatch::{Call, Dispatch, Member, dispatch_vtable};
use dtspump_runtime::objects::with_values;

/// Why one of a program's [`Functions`] has failed. A script gets it as an error that it may handle.
/// A [`ComError`] keeps its code.
pub type FunctionError = Box<dyn std::error::Error>;

type FunctionBody = dyn Fn(&[Value<'_>]) -> Result<Variant, FunctionError> + Send + Sync;

/// A table of functions, which [`Job::functions`](crate::Job::functions) makes an object of.
///
/// The functions are called on the run's threads, by several at once if a transform runs side by side. A script that
/// uses them does so only with `parallel = true`.
///
/// ```
/// use dtspump::package::Package;
/// use dtspump::{Functions, Job, Value};
///
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("in.csv"), "code\nNO\n")?;
/// std::fs::write(
///     folder.path().join("name.vbs"),
///     r#"Function Main()
///            DTSDestination("country") = Atlas.Country(DTSSource("code"))
///            Main = DTSTransformStat_OK
///        End Function"#,
/// )?;
/// let text = r#"[[task]]
///               source = { file = "in.csv" }
///               destination = { file = "out.csv" }
///               transform = [{ plugin = "name.vbs" }]"#;
/// let package = Package::from_toml(text, folder.path().join("job.toml"))?;
///
/// let atlas = Functions::new().with("Country", 1..=1, |arguments| match arguments[0] {
///     Value::Text("NO") => Ok("Norway".into()),
///     _ => Err("no such country".into()),
/// });
/// assert!(Job::new(&package).functions("Atlas", atlas).run().status.is_success());
/// assert_eq!(std::fs::read_to_string(folder.path().join("out.csv"))?, "country\nNorway\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Functions(Vec<Function>);

#[derive(Clone)]
struct Function {
    name: String,
    arguments: RangeInclusive<usize>,
    body: Arc<FunctionBody>,
}

impl Functions {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a function that takes a number of `arguments` in this range. Its name is found in any letter case,
    /// and the first function is also the object's default member.
    #[must_use]
    pub fn with(
        mut self,
        name: &str,
        arguments: RangeInclusive<usize>,
        body: impl Fn(&[Value<'_>]) -> Result<Variant, FunctionError> + Send + Sync + 'static,
    ) -> Self {
        self.0.push(Function { name: name.to_owned(), arguments, body: Arc::new(body) });
        self
    }

    /// An object that has these functions as its members.
    pub fn to_object(&self) -> Com<IDispatch> {
        Com::new(FunctionObject(self.0.clone()))
    }

    pub(crate) fn check(&self, object: &str) -> Result<(), PackageError> {
        for (index, Function { name, .. }) in self.0.iter().enumerate() {
            check_word(name, &format!("a function of `{object}`"))?;
            if self.0[..index].iter().any(|earlier| earlier.name.eq_ignore_ascii_case(name)) {
                return Err(PackageError::new(format!("the object `{object}` has two functions `{name}`")));
            }
        }
        Ok(())
    }
}

/// Refuses a name by which a script could not reach an object.
pub(crate) fn check_name(name: &str) -> Result<(), PackageError> {
    if name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("DTS")) {
        let error = PackageError::new(format!("`{name}` cannot be the name of an object"));
        return Err(error.help("names that start with DTS are the pump's own"));
    }
    check_word(name, "an object")
}

fn check_word(name: &str, owner: &str) -> Result<(), PackageError> {
    let is_word = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let error = || PackageError::new(format!("`{name}` cannot be the name of {owner}"));
    is_word.then_some(()).ok_or_else(|| error().help("start with a letter, then use letters, digits and `_`"))
}

struct FunctionObject(Vec<Function>);

// SAFETY: the table is made for this type, and serves `IDispatch`.
unsafe impl Class for FunctionObject {
    const FACES: &[Face] =
        &[Face::new(&dispatch_vtable!(IDispatchVtbl for FunctionObject {}), &[IID_IDispatch])];
}

impl Dispatch for FunctionObject {
    const MEMBERS: &[Member<'_>] = &[];

    fn member(&self, id: usize) -> Option<Member<'_>> {
        self.0.get(id).map(|it| Member::new(&it.name, *it.arguments.start(), *it.arguments.end()))
    }

    fn invoke(&self, _: &str, call: Call<'_>) -> Result<Variant, ComError> {
        with_values(call.arguments(), &*self.0[call.member].body)?.map_err(|cause| {
            let code = cause.downcast_ref::<ComError>().map_or(E_FAIL, |it| it.code);
            ComError { code, message: cause.to_string() }
        })
    }
}

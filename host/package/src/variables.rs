//! The variables that a run of a package starts with.

use dtspump_runtime::variables::{VariableError, Variables};

use crate::error::PackageError;
use crate::spec::Package;
use crate::suggest::nearest;
use crate::template::references;
use crate::values::variables::VariableSpec;

impl Package {
    /// The variables that a run starts with: the declared ones, then `settings` as `--set` gives them.
    ///
    /// A name that is not declared makes a text variable, unless it looks like a misspelling of one that is.
    pub fn start_variables(&self, settings: &[(String, String)]) -> Result<Variables, PackageError> {
        self.set_variables(settings).map_err(|error| self.locate(error))
    }

    fn set_variables(&self, settings: &[(String, String)]) -> Result<Variables, PackageError> {
        let variables = self.declared_variables()?;
        let known = [variables.names(), self.used_variables()?].concat();
        for (name, text) in settings {
            if let Some(near) = nearest(name, &known).filter(|_| !known.contains(name)) {
                let message = format!("the package neither declares nor uses a variable `{name}`");
                let help = format!("did you mean `{near}`? If not, declare `{name}` under [variables]");
                return Err(PackageError::new(message).help(help));
            }
            variables.set_text(name, text).map_err(|error| self.variable_error(name, &error))?;
        }
        for (key, connection) in &self.connections {
            let names = references(&connection.reveal().to_string_lossy())?;
            names.iter().for_each(|name| variables.make_secret(name));
            // This makes its password known before the first task. A task that needs it says what is wrong.
            let _ = self.connection_location(key, &variables);
        }
        Ok(variables)
    }

    pub(crate) fn declared_variables(&self) -> Result<Variables, PackageError> {
        let variables = Variables::default();
        for (name, declared) in &self.variables {
            let VariableSpec { value, data_type, secret } = declared.value.clone();
            let outcome = variables.declare(name, value, data_type, secret);
            outcome.map_err(|error| self.variable_error(name, &error))?;
        }
        Ok(variables)
    }

    /// An error that points at the variable's declaration, unless that would quote a secret.
    fn variable_error(&self, name: &str, error: &VariableError) -> PackageError {
        let declared = self.variables.get(name).filter(|declared| !declared.secret);
        PackageError::new(error.to_string()).at(declared.and_then(|declared| declared.span.clone()))
    }
}

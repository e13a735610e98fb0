//! What a task's transforms keep from row to row, as a checkpoint has it.

use dtspump_core::caller::Listener;
use dtspump_core::error::Error;
use dtspump_core::redact::{Redact, text_has_secret};
use dtspump_package::PackageError;
use dtspump_plugin::{SavedState, Value};
use dtspump_runtime::instance::Instance;
use dtspump_runtime::keys::STATELESS;
use dtspump_runtime::variables::{Secrets, Variable, Variables};
use serde::{Deserialize, Serialize};

use super::saved::{SavedValue, has_secret_object};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum TransformState {
    None,
    Bytes(SavedValue),
    /// A state that could not be saved, with the reason.
    Unsaved(String),
}

/// The name and the state of each transform, in order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TransformStates(Vec<(String, TransformState)>);

/// Whether a secret shows in `bytes`, as UTF-8 or as UTF-16.
fn shows_secret(bytes: &[u8], secrets: &Secrets) -> bool {
    let text = String::from_utf8_lossy(bytes);
    text_has_secret(&text, secrets)
        || text.contains('\0') && text_has_secret(&text.replace('\0', ""), secrets)
}

impl TransformStates {
    pub fn of(
        instances: &mut [Instance],
        batch_size: u64,
        variables: &Variables,
        listener: &dyn Listener,
    ) -> Result<Self, Error> {
        // Every batch writes the whole of each state, so a batch's rows must pay for its bytes.
        let limit = batch_size.saturating_mul(256).clamp(128 << 10, 4 << 20) as u32;
        let secrets = variables.secrets();
        let state_of = |instance: &mut Instance| {
            let state = match instance.save_state(limit, &mut |line| listener.log(&line))? {
                SavedState::Stateless => TransformState::None,
                SavedState::Unknown => {
                    TransformState::Unsaved("its plugin does not say what it keeps from row to row".into())
                }
                // A transform saves the objects that it has put in variables, and cannot know which are secret.
                SavedState::Bytes(bytes)
                    if shows_secret(&bytes, &secrets) || has_secret_object(variables) =>
                {
                    let reason = "it holds a secret or a password, and a checkpoint keeps none";
                    TransformState::Unsaved(reason.into())
                }
                SavedState::Bytes(bytes) => {
                    TransformState::Bytes(SavedValue::from(&Variable::from(Value::Binary(&bytes))))
                }
                SavedState::Unsaved(mut reason) => {
                    reason.redact(&secrets);
                    TransformState::Unsaved(reason)
                }
            };
            Ok((instance.name().to_owned(), state))
        };
        instances.iter_mut().map(state_of).collect::<Result<_, _>>().map(Self)
    }

    /// The state that each of `instances` is to get. It goes by name or else by place, since a mended script
    /// may have a new name.
    fn share_out(&self, instances: &[Instance]) -> Vec<&TransformState> {
        let mut left: Vec<_> = self.0.iter().map(Some).collect();
        let take_named = |instance: &Instance| {
            left.iter_mut().find_map(|entry| entry.take_if(|(name, _)| name == instance.name()))
        };
        let named: Vec<_> = instances.iter().map(take_named).collect();
        let state_of = |(place, (instance, named)): (usize, (&Instance, Option<_>))| match named
            .or_else(|| *left.get(place)?)
        {
            Some((_, state)) if !instance.is_vouched_stateless() => state,
            _ => &TransformState::None,
        };
        instances.iter().zip(named).enumerate().map(state_of).collect()
    }

    /// Refuses the resume if a state was not saved.
    pub fn check(&self, instances: &[Instance]) -> Result<(), PackageError> {
        self.share_out(instances).into_iter().zip(instances).try_for_each(|(state, instance)| match state {
            TransformState::Unsaved(reason) => Err(refusal(instance, reason)),
            TransformState::None | TransformState::Bytes(_) => Ok(()),
        })
    }

    pub fn restore(&self, instances: &mut [Instance], listener: &dyn Listener) -> Result<(), PackageError> {
        for (state, instance) in self.share_out(instances).into_iter().zip(instances) {
            let TransformState::Bytes(saved) = state else { continue };
            let restored = match saved.to_variable().as_ref().and_then(Variable::value) {
                Some(Value::Binary(bytes)) => instance.restore_state(bytes, &mut |line| listener.log(&line)),
                _ => Err("the checkpoint is damaged".into()),
            };
            restored.map_err(|reason| refusal(instance, &reason))?;
        }
        Ok(())
    }
}

fn refusal(instance: &Instance, reason: &str) -> PackageError {
    let name = instance.name();
    let message = format!("cannot resume, since the state of transform {name} cannot be restored: {reason}");
    let help = format!(
        "if later rows need nothing that it kept from earlier ones, give it {}; if they do, \
         start from the first row with --restart",
        STATELESS.set_to("true")
    );
    PackageError::new(message).help(help).of_transform(name)
}

//! Rule bases on disk.

use std::{io::Write, path::Path};

use anyhow::{Context, Result};

use crate::{
    format,
    predict::{RuleBase, Settings, Strategies},
};

/// Reads a rule base.
pub fn read(path: &Path) -> Result<RuleBase> {
    let read = || Ok::<RuleBase, anyhow::Error>(RuleBase::parse(&format::read_text(path)?)?);
    read().with_context(|| format!("cannot use the rule base {}", path.display()))
}

/// The strategies of the settings, with the rule base that was saved, or else the one named.
pub fn strategies(settings: &Settings) -> Result<Strategies> {
    let path = settings.save.as_deref().filter(|saved| saved.exists()).or(settings.rules.as_deref());
    Ok(Strategies::new(settings, path.map(read).transpose()?)?)
}

/// Replaces a rule base in one step. A file that this release cannot read is never replaced.
pub fn save(path: &Path, rules: &RuleBase) -> Result<()> {
    if path.exists() {
        read(path).context("it is left as it is")?;
    }
    replace(path, |file| Ok(file.write_all(rules.to_toml().as_bytes())?))
}

/// Writes a file beside `path` and then moves it there, so that a failure leaves the old one whole.
pub fn replace<T>(path: &Path, write: impl FnOnce(&mut std::fs::File) -> Result<T>) -> Result<T> {
    let cannot = || format!("cannot write {}", path.display());
    let target = path.canonicalize().unwrap_or(path.into());
    // Made as any new file is, so that it gets the usual permissions.
    let made = tempfile::Builder::new()
        .make_in(target.parent().unwrap_or(Path::new(".")), |path| std::fs::File::create_new(path));
    let mut file = made.map_err(|error| std::io::Error::from(error.kind())).with_context(cannot)?;
    let result = write(file.as_file_mut())?;
    if let Ok(old) = target.metadata() {
        file.as_file().set_permissions(old.permissions()).with_context(cannot)?;
    }
    file.as_file().sync_all().with_context(cannot)?;
    file.persist(&target).map_err(|error| error.error).with_context(cannot)?;
    Ok(result)
}

//! The small files in `config/`: topics, groups and consumer offsets.
//!
//! A file is never changed in place. The new version is written and synced beside it, and a rename puts it
//! there. So a crash leaves one version or the other. `<name>.bak` is a spare copy of the same version. (Apache
//! RocketMQ keeps the version before, which would forget the newest topic, or restore a right that was taken away.)

use std::sync::{Arc, Mutex};

use tracing::warn;

use super::Result;
use super::disk::{Disk, locked};

pub(super) const FOLDER: &str = "config";

#[derive(Clone)]
pub struct Metadata {
    disk: Arc<dyn Disk>,
    saving: Arc<Mutex<()>>,
}

impl Metadata {
    pub(super) fn new(disk: Arc<dyn Disk>) -> Self {
        Self { disk, saving: Arc::default() }
    }

    pub fn save(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let _one_at_a_time = locked(&self.saving);
        let file = format!("{FOLDER}/{name}");
        let new = format!("{file}.tmp");
        self.disk.write_all_and_sync(&new, bytes)?;
        if self.disk.size(&file)?.is_none() {
            self.disk.sync_folder("")?; // `config/` itself may be new.
        }
        self.disk.rename(&new, &file)?;
        self.disk.sync_folder(FOLDER)?;
        // The change is safe by now, so the spare is not waited for, and its failure is not the caller's.
        let backup = format!("{file}.bak");
        _ = self.disk.reset(&backup, 0, 0).and_then(|()| self.disk.write(&backup, 0, bytes));
        Ok(())
    }

    /// Writes and syncs more of a file that only grows. At 0 it begins anew.
    pub fn append(&self, name: &str, at: u64, bytes: &[u8]) -> Result<()> {
        let file = format!("{FOLDER}/{name}");
        if at == 0 {
            self.disk.reset(&file, 0, 0)?;
            self.disk.sync_folder(FOLDER)?;
        }
        self.disk.write(&file, at, bytes)?;
        self.disk.sync(&file)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(self.disk.read_all(&format!("{FOLDER}/{name}"))?.unwrap_or_default())
    }

    /// The file, or else its spare. One that `parse` refuses is set aside as `<name>.damaged`.
    pub fn load<T, E>(&self, name: &str, parse: impl Fn(&[u8]) -> Result<T, E>) -> Result<Option<T>> {
        let backup = format!("{FOLDER}/{name}.bak");
        for file in [&format!("{FOLDER}/{name}"), &backup] {
            let Some(bytes) = self.disk.read_all(file)? else { continue };
            let path = self.disk.root().join(file);
            if let Ok(value) = parse(&bytes) {
                if *file == backup {
                    warn!("recovered {name} from {}", path.display());
                }
                return Ok(Some(value));
            }
            warn!("{0} cannot be read; it is kept as {0}.damaged", path.display());
            self.disk.rename(file, &format!("{file}.damaged"))?;
        }
        Ok(None)
    }
}

//! A broadcasting consumer's offsets. The broker keeps one offset for a group, which cannot describe members that
//! each read everything, so each keeps its own in `<folder>/<client id>/<group>/offsets.json`. A member that comes
//! back under another id starts afresh.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use wire::protocol::ResetOffsets;
use wire::{MessageQueue, QueueOffset};

use crate::task::lock;
use crate::{Actor, Error, Result};

pub struct LocalOffsets {
    folder: PathBuf,
    offsets: Mutex<BTreeMap<MessageQueue, QueueOffset>>,
}

const FILE: &str = "offsets.json";

impl LocalOffsets {
    pub fn open(root: &Path, actor: &Actor) -> Result<Self> {
        let folder = root.join(folder_name(&actor.client_id)).join(folder_name(&actor.group));
        let offsets = match fs::read(folder.join(FILE)) {
            Ok(bytes) => wire::json::from_slice::<ResetOffsets>(&bytes).map_err(io::Error::other),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(ResetOffsets::default()),
            Err(error) => Err(error),
        };
        let offsets = offsets.map_err(|error| failure(&folder, error))?.offset_table;
        Ok(Self { folder, offsets: Mutex::new(offsets) })
    }

    pub fn get(&self, queue: &MessageQueue) -> Option<u64> {
        lock(&self.offsets).get(queue).map(|offset| offset.0)
    }

    pub fn store(&self, queue: &MessageQueue, offset: u64) -> Result<()> {
        let mut offsets = lock(&self.offsets);
        if offsets.get(queue) == Some(&QueueOffset(offset)) {
            return Ok(());
        }
        let mut table = ResetOffsets { offset_table: offsets.clone() };
        table.offset_table.insert(queue.clone(), QueueOffset(offset));
        self.write(&wire::json::to_string(&table)).map_err(|error| failure(&self.folder, error))?;
        *offsets = table.offset_table;
        Ok(())
    }

    fn write(&self, text: &str) -> io::Result<()> {
        let draft = self.folder.join("offsets.tmp");
        fs::create_dir_all(&self.folder)?;
        fs::write(&draft, text)?;
        fs::rename(draft, self.folder.join(FILE))
    }
}

/// A client id may hold anything, so all but the harmless bytes are escaped.
fn folder_name(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'-' | b'_' | b'@' | b'#' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    name.bytes().map(escape).collect()
}

fn failure(folder: &Path, error: io::Error) -> Error {
    Error::Invalid(format!("cannot use {}: {error}", folder.join(FILE).display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_come_back_only_under_the_same_client_id() {
        let root = tempfile::tempdir().unwrap();
        let open =
            |id: &str| LocalOffsets::open(root.path(), &Actor { group: "g".into(), client_id: id.into() });
        let queue = MessageQueue::new("T", "broker-a", 1);
        open("../a").unwrap().store(&queue, 7).unwrap();

        assert_eq!(open("../a").unwrap().get(&queue), Some(7));
        assert_eq!(open("b").unwrap().get(&queue), None);
        assert!(root.path().join("%2E%2E%2Fa/g/offsets.json").exists());
    }
}

//! The one seam between the store and its files.
//!
//! A write goes to the operating system's page cache, which outlives our process but not the power. Only a
//! sync reaches the disk. Killing a process cannot show that difference, so tests put a forgetful disk behind
//! this trait.
//!
//! Apache RocketMQ maps its files into memory. We read and write at an offset instead: a full disk is then an
//! error and not a signal, and only a few files need be open at a time.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Result, StoreError};

/// macOS allows a process 256 descriptors, and the connections need most of them.
const MAX_OPEN_FILES: usize = 48;

/// Files are named from the store's folder, with `/` between the parts.
pub trait Disk: Send + Sync {
    /// The store's folder, for messages.
    fn root(&self) -> &Path;
    /// Claims the store until this value is dropped or the process ends.
    fn lock(&self, file: &str) -> Result<()>;
    /// The names in a folder, sorted; none if it is missing.
    fn list(&self, folder: &str) -> Result<Vec<String>>;
    fn size(&self, file: &str) -> Result<Option<u64>>;
    /// Whatever is missing, be it the end of the file or all of it, reads as zeros.
    fn read(&self, file: &str, at: u64, buffer: &mut [u8]) -> Result<()>;
    fn write(&self, file: &str, at: u64, bytes: &[u8]) -> Result<()>;
    /// Keeps the first `keep` bytes and makes the rest zeros, up to `size`. Creates the file if need be.
    fn reset(&self, file: &str, keep: u64, size: u64) -> Result<()>;
    fn sync(&self, file: &str) -> Result<()>;
    /// Makes it durable which files a folder has.
    fn sync_folder(&self, folder: &str) -> Result<()>;
    fn rename(&self, from: &str, to: &str) -> Result<()>;
    /// Removes a file or a whole folder, if it is there.
    fn remove(&self, name: &str) -> Result<()>;

    fn read_all(&self, file: &str) -> Result<Option<Vec<u8>>> {
        let Some(size) = self.size(file)? else { return Ok(None) };
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize).map_err(|error| self.error(file, error.into()))?;
        bytes.resize(size as usize, 0);
        self.read(file, 0, &mut bytes)?;
        Ok(Some(bytes))
    }

    /// Writes and syncs the new version beside the file, and a rename puts it there. So a crash leaves one
    /// version or the other.
    fn replace(&self, file: &str, parts: &[&[u8]]) -> Result<()> {
        let (new, mut at) = (format!("{file}.tmp"), 0);
        self.reset(&new, 0, 0)?;
        for part in parts {
            self.write(&new, at, part)?;
            at += part.len() as u64;
        }
        self.sync(&new)?;
        self.rename(&new, file)?;
        self.sync_folder(file.rsplit_once('/').map_or("", |(folder, _)| folder))
    }

    fn error(&self, file: &str, source: io::Error) -> StoreError {
        StoreError::Io { path: self.root().join(file), source }
    }
}

/// A panic elsewhere leaves the store's small shared values whole, so a poisoned lock is still good.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct RealDisk {
    root: PathBuf,
    writable: bool,
    open: Mutex<HashMap<String, Arc<File>>>,
    lock: Mutex<Option<File>>,
}

impl RealDisk {
    pub fn new(root: &Path) -> Self {
        Self { writable: true, ..Self::for_reading(root) }
    }

    /// For looking into a store that we may have no right to change.
    pub fn for_reading(root: &Path) -> Self {
        Self { root: root.to_owned(), writable: false, open: Mutex::default(), lock: Mutex::default() }
    }

    fn file(&self, name: &str) -> io::Result<Arc<File>> {
        let mut open = locked(&self.open);
        if let Some(file) = open.get(name) {
            return Ok(file.clone());
        }
        if open.len() == MAX_OPEN_FILES {
            open.clear();
        }
        let file = Arc::new(File::options().read(true).write(self.writable).open(self.root.join(name))?);
        open.insert(name.to_owned(), file.clone());
        Ok(file)
    }

    fn create(&self, name: &str) -> io::Result<File> {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        let mut options = File::options();
        // The store holds messages and ACL passwords, which are not for the machine's other users.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.write(true).create(true).truncate(false).open(path)
    }

    /// Closes a file, or all the files of a folder, whose name is about to mean something else.
    fn close(&self, name: &str) {
        locked(&self.open).retain(|open, _| !open.starts_with(name));
    }

    fn attempt<T>(&self, name: &str, action: impl FnOnce() -> io::Result<T>) -> Result<T> {
        action().map_err(|source| self.error(name, source))
    }
}

impl Disk for RealDisk {
    fn root(&self) -> &Path {
        &self.root
    }

    fn lock(&self, name: &str) -> Result<()> {
        let file = self.attempt("", || self.create(name))?;
        match file.try_lock() {
            Ok(()) => *locked(&self.lock) = Some(file),
            Err(TryLockError::WouldBlock) => return Err(StoreError::Locked { dir: self.root.clone() }),
            Err(TryLockError::Error(source)) => return Err(self.error(name, source)),
        }
        Ok(())
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.attempt(folder, || {
            let mut names = Vec::new();
            for entry in if_found(fs::read_dir(self.root.join(folder)))?.into_iter().flatten() {
                names.push(entry?.file_name().to_string_lossy().into_owned());
            }
            names.sort();
            Ok(names)
        })
    }

    fn size(&self, name: &str) -> Result<Option<u64>> {
        self.attempt(name, || Ok(if_found(fs::metadata(self.root.join(name)))?.map(|file| file.len())))
    }

    fn read(&self, name: &str, at: u64, buffer: &mut [u8]) -> Result<()> {
        self.attempt(name, || {
            let mut done = 0;
            if let Some(file) = if_found(self.file(name))? {
                while done < buffer.len() {
                    match read_at(&file, &mut buffer[done..], at + done as u64)? {
                        0 => break,
                        count => done += count,
                    }
                }
            }
            buffer[done..].fill(0);
            Ok(())
        })
    }

    fn write(&self, name: &str, at: u64, bytes: &[u8]) -> Result<()> {
        self.attempt(name, || {
            let file = self.file(name)?;
            let mut done = 0;
            while done < bytes.len() {
                match write_at(&file, &bytes[done..], at + done as u64)? {
                    0 => return Err(ErrorKind::WriteZero.into()),
                    count => done += count,
                }
            }
            Ok(())
        })
    }

    fn reset(&self, name: &str, keep: u64, size: u64) -> Result<()> {
        self.close(name);
        self.attempt(name, || {
            let file = self.create(name)?;
            if file.metadata()?.len() > keep {
                file.set_len(keep)?;
            }
            // Zeros at the end of a file take no room, except on Windows, where we let files grow instead.
            if cfg!(windows) { Ok(()) } else { file.set_len(size) }
        })
    }

    fn sync(&self, name: &str) -> Result<()> {
        self.attempt(name, || self.file(name)?.sync_data())
    }

    fn sync_folder(&self, folder: &str) -> Result<()> {
        if cfg!(windows) {
            return Ok(()); // It cannot open a folder, and its file system journals names by itself.
        }
        self.attempt(folder, || File::open(self.root.join(folder))?.sync_all())
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.close(from);
        self.close(to);
        self.attempt(to, || fs::rename(self.root.join(from), self.root.join(to)))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.close(name);
        let path = self.root.join(name);
        let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        self.attempt(name, || if_found(removed).map(drop))
    }
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn read_at(file: &File, buffer: &mut [u8], at: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, at);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, at);
}

fn write_at(file: &File, bytes: &[u8], at: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_at(file, bytes, at);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_write(file, bytes, at);
}

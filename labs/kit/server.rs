//! A server that a lab starts for itself, in order to kill it.

use anyhow::{Context, Result};

use super::files::StoreFiles;
use super::profile;
use super::servers::{Process, Role, ServerSpec, settings};
use super::stage::Stage;

/// Dropping it kills it.
pub struct Server<'a> {
    stage: &'a Stage,
    name: String,
    process: Box<dyn Process>,
}

impl Stage {
    /// Starts a server on free ports. The lab's later clients and brokers know every NameServer that
    /// it has started. `name` is a broker's `brokerName`, unless `changed` gives another.
    pub async fn start(&self, name: &str, role: Role, changed: &[(&str, &str)]) -> Result<Server<'_>> {
        let launcher = self.venue.launcher.as_ref().context("servers cannot be started here")?;
        let has_broker = matches!(role, Role::Both | Role::Broker);
        let mut spec = ServerSpec { role, namesrv_port: 0, broker_port: 0, settings: settings(changed) };
        if has_broker {
            let mut own = settings(&[("brokerName", name)]);
            own.extend((role == Role::Broker).then(|| ("namesrvAddr".to_owned(), self.namesrv())));
            spec.settings =
                [profile::base(), own, spec.settings, self.state().forced_settings.clone()].concat();
        }
        let process = launcher.launch(spec, &self.venue.dir.join(name)).await?;
        if let Some(namesrv) = process.namesrv() {
            self.add_namesrv(&namesrv.to_string()).await?;
        }
        if has_broker {
            self.state().stores.push((name.to_owned(), process.store_dir().to_owned()));
        }
        self.recorder.happened(name, "start");
        Ok(Server { stage: self, name: name.to_owned(), process })
    }
}

impl Server<'_> {
    /// The broker's own address, or the NameServer's if that is all there is. It bypasses the tap.
    pub fn address(&self) -> String {
        let address = self.process.broker().or(self.process.namesrv());
        address.map(|address| address.to_string()).unwrap_or_default()
    }

    pub fn controller_address(&self) -> String {
        self.process.controller().map(|address| address.to_string()).unwrap_or_default()
    }

    pub fn files(&self) -> Result<StoreFiles> {
        self.stage.files_in(self.process.store_dir().to_owned())
    }

    pub async fn kill(&mut self) -> Result<()> {
        self.stage.recorder.happened(&self.name, "kill -9");
        self.process.kill().await
    }

    pub async fn stop(&mut self) -> Result<()> {
        self.stage.recorder.happened(&self.name, "stop");
        self.process.stop().await
    }

    /// Starts it again on the same ports and files.
    pub async fn restart(&mut self, changed: &[(&str, &str)]) -> Result<()> {
        self.files()?; // A sabotage of the files strikes here.
        let changed = [settings(changed), self.stage.state().forced_settings.clone()].concat();
        self.process.restart(changed).await?;
        self.stage.recorder.happened(&self.name, "restart");
        Ok(())
    }
}

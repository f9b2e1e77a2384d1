//! Running a variant, and judging what it left.

use std::time::{Duration, Instant};

use anyhow::anyhow;

use super::check::Check;
use super::files::{StoreFiles, StoredRecord};
use super::history::History;
use super::lab::{Cluster, Variant};
use super::line::{Line, Verdict};
use super::profile::{Changed, QUICK};
use super::servers::Engine;
use super::stage::{Stage, Stalled, Venue};
use super::tap::Tapped;
use crate::{describe, tr};

pub struct Outcome {
    pub variant: Variant,
    pub verdict: Verdict,
    /// Why the lab was skipped, could not run, or ended early.
    pub reason: Option<String>,
    /// Empty unless the verdict is PASS or FAIL.
    pub checks: Vec<Check>,
    pub history: History,
    pub sabotaged: bool,
    pub took: Duration,
    /// These two are gathered only for a report. The records are those of this lab's messages, under
    /// the history's short names, with the server's name as the actor.
    pub frames: Vec<Tapped>,
    pub stored: Vec<StoredRecord>,
    /// What a skipped lab lacks, in one word for its line.
    lacks: Option<&'static str>,
}

impl Variant {
    /// Runs the experiment until it ends or `interrupted` does, and judges it.
    pub async fn run(self, venue: Venue, interrupted: impl Future<Output = ()>) -> Outcome {
        let sabotaged = venue.sabotage;
        if let Some((lacks, reason)) =
            self.obstacle(venue.launcher.as_ref().map(|launcher| launcher.engine()))
        {
            return Outcome { lacks: Some(lacks), ..self.not_run(Verdict::Skip, reason) };
        }
        let began = Instant::now();
        let stage = Stage::new(&self.lab.name(), venue, sabotaged.then(|| self.parameters.sabotage()));
        let experiment = async {
            stage.join_shared_cluster().await?;
            self.parameters.run(&stage).await
        };
        let ended = tokio::select! {
            ended = experiment => ended,
            () = interrupted => Err(anyhow!(tr!("interrupted", "已中断"))),
        };
        let history = stage.history();
        let ended = ended.and(stage.clean_up().await);

        let checks = self.parameters.checks(&history);
        let verdict = match (&ended, checks.iter().all(Check::passed)) {
            (Ok(()), true) => Verdict::Pass,
            (Ok(()), false) => Verdict::Fail,
            (Err(error), false) if error.is::<Stalled>() => Verdict::Fail,
            (Err(_), _) => Verdict::Error,
        };
        let detailed = stage.venue.detailed;
        Outcome {
            variant: self,
            verdict,
            reason: ended.err().map(|error| describe(&error)),
            checks: if verdict == Verdict::Error { Vec::new() } else { checks },
            sabotaged,
            took: began.elapsed(),
            frames: if detailed { stage.venue.tap.frames() } else { Vec::new() },
            stored: if detailed { stored_copies(&stage, &history) } else { Vec::new() },
            history,
            lacks: None,
        }
    }

    pub fn not_run(self, verdict: Verdict, reason: String) -> Outcome {
        Outcome {
            variant: self,
            verdict,
            reason: Some(reason),
            checks: Vec::new(),
            history: History::default(),
            sabotaged: false,
            took: Duration::ZERO,
            frames: Vec::new(),
            stored: Vec::new(),
            lacks: None,
        }
    }

    /// What keeps this lab off an engine, or with `None` off a cluster that was already there.
    fn obstacle(&self, engine: Option<Engine>) -> Option<(&'static str, String)> {
        Some(match (self.lab.cluster, engine) {
            (Cluster::OwnApache, None | Some(Engine::Builtin)) => {
                ("needs-engine-apache", tr!("It needs --engine apache.", "此实验需要 --engine apache。"))
            }
            (Cluster::Own, None) => {
                ("needs-own-servers", tr!("It starts servers of its own.", "此实验需要自行启动服务器。"))
            }
            (Cluster::CoreFiles, None) => {
                ("needs-store-files", tr!("It reads the broker's files.", "此实验需要读取 broker 的文件。"))
            }
            (Cluster::Quick(keys @ [_, ..]), None) => {
                let keys = keys.join(", ");
                ("needs-settings", tr!("It needs other values for {keys}.", "此实验需要修改配置 {keys}。"))
            }
            _ => return None,
        })
    }
}

fn stored_copies(stage: &Stage, history: &History) -> Vec<StoredRecord> {
    let sent = history.sent();
    let ids = sent.distinct(|event| event.id.as_str());
    let mut copies = Vec::new();
    for (server, dir) in stage.state().stores.clone() {
        // A store that the lab has wrecked only leaves its lanes of the timeline empty.
        for mut record in (StoreFiles { dir }).records().unwrap_or_default() {
            if ids.contains(record.event.id.as_str()) {
                record.event.topic = stage.recorder.names.short(&record.event.topic);
                record.event.actor = server.clone();
                copies.push(record);
            }
        }
    }
    copies
}

impl Outcome {
    pub fn line(&self) -> Line {
        let lab = self.variant.lab;
        let mut line = Line::new(&lab.key(), self.verdict);
        line.values.extend(self.lacks.map(|lacks| ("reason".to_owned(), lacks.to_owned())));
        for check in &self.checks {
            line.values.extend(check.seen.as_ref().map(|seen| (check.id.to_owned(), seen.to_string())));
        }
        line.with("v", lab.version)
    }

    pub fn check(&self, id: &str) -> Option<&Check> {
        self.checks.iter().find(|check| check.id == id)
    }

    pub fn failures(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| !check.passed())
    }

    /// The settings that the lab ran under in place of RocketMQ's defaults.
    pub fn changed_settings(&self) -> Vec<&'static Changed> {
        match self.variant.lab.cluster {
            Cluster::Quick(keys) if self.verdict != Verdict::Skip => {
                QUICK.iter().filter(|changed| keys.contains(&changed.key)).collect()
            }
            _ => Vec::new(),
        }
    }
}

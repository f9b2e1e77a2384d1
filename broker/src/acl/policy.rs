//! A user's policies: entries such as "allow Pub on `Topic:order*` from 10.0.0.0/8".
//!
//! Of the entries that match a request's resource, action and address, the most specific decides: a
//! whole name, then the longest prefix, then `Topic:*`, then `*`. Entries of the `Default` policy
//! count only if none of the `Custom` one matches. If none matches at all, the answer is no.

use std::cmp::Reverse;
use std::fmt::{self, Debug, Display};
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use wire::protocol::{PolicyEntryInfo, PolicyInfo};

const MAX_ENTRIES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Cluster,
    Topic,
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    All,
    Pub,
    Sub,
    Create,
    Update,
    Delete,
    Get,
    List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum PolicyType {
    Custom,
    Default,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Decision {
    Allow,
    Deny,
}

/// In order of precedence. They are stored in the form that they have on the wire.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<PolicyInfo>", into = "Vec<PolicyInfo>")]
pub struct Policies(Vec<Entry>);

#[derive(Clone)]
struct Entry {
    policy_type: PolicyType,
    resource: Resource,
    actions: Vec<Action>,
    /// If there are none, any address will do.
    sources: Vec<(IpNet, String)>,
    decision: Decision,
}

impl Policies {
    /// Whether one of the actions is allowed, and if not, why.
    pub fn allow(&self, kind: Kind, name: &str, any_of: &[Action], from: IpAddr) -> Result<(), &'static str> {
        let matches = |entry: &&Entry| {
            entry.resource.matches(kind, name)
                && entry.actions.iter().any(|action| *action == Action::All || any_of.contains(action))
                && (entry.sources.is_empty()
                    || entry.sources.iter().any(|(network, _)| network.contains(&from)))
        };
        match self.0.iter().find(matches).map(|entry| entry.decision) {
            Some(Decision::Allow) => Ok(()),
            Some(Decision::Deny) => Err("the decision is deny"),
            None => Err("no matched policies"),
        }
    }

    /// Adds entries. Each replaces the one that its policy had for the same resource.
    pub fn update(&mut self, policies: &[PolicyInfo]) -> Result<(), String> {
        for policy in policies {
            for entry in &policy.entries {
                let entry = Entry::parse(policy_type(policy.policy_type.as_deref())?, entry)?;
                self.0.retain(|old| (old.policy_type, &old.resource) != (entry.policy_type, &entry.resource));
                self.0.push(entry);
                if self.0.len() > MAX_ENTRIES {
                    return Err(format!("a user can have at most {MAX_ENTRIES} policy entries"));
                }
            }
        }
        self.0.sort_by_key(|entry| (entry.policy_type, Reverse(entry.resource.specificity())));
        Ok(())
    }

    pub fn remove(&mut self, type_name: Option<&str>, resource: &str) -> Result<(), String> {
        let unwanted = (policy_type(type_name)?, &Resource::parse(resource)?);
        self.0.retain(|entry| (entry.policy_type, &entry.resource) != unwanted);
        Ok(())
    }

    /// The entries whose resource has `filter` in it.
    pub fn describe(&self, filter: &str) -> Vec<PolicyInfo> {
        let wanted: Vec<_> = self.0.iter().filter(|it| it.resource.to_string().contains(filter)).collect();
        let describe = |entries: &[&Entry]| PolicyInfo {
            policy_type: Some(format!("{:?}", entries[0].policy_type)),
            entries: entries.iter().map(|entry| entry.describe()).collect(),
        };
        wanted.chunk_by(|a, b| a.policy_type == b.policy_type).map(describe).collect()
    }
}

impl TryFrom<Vec<PolicyInfo>> for Policies {
    type Error = String;

    fn try_from(infos: Vec<PolicyInfo>) -> Result<Self, String> {
        let mut policies = Self::default();
        policies.update(&infos).map(|()| policies)
    }
}

impl From<Policies> for Vec<PolicyInfo> {
    fn from(policies: Policies) -> Self {
        policies.describe("")
    }
}

impl Entry {
    fn parse(policy_type: PolicyType, info: &PolicyEntryInfo) -> Result<Self, String> {
        use Action::*;
        if info.actions.is_empty() {
            return Err("a policy entry needs an action".into());
        }
        let action = |name: &String| choose(name, &[Pub, Sub, Create, Update, Delete, Get, List, All]);
        Ok(Self {
            policy_type,
            resource: Resource::parse(&info.resource)?,
            actions: info.actions.iter().map(action).collect::<Result<_, _>>()?,
            sources: info.source_ips.iter().map(|text| source(text)).collect::<Result<_, _>>()?,
            decision: choose(&info.decision, &[Decision::Allow, Decision::Deny])?,
        })
    }

    fn describe(&self) -> PolicyEntryInfo {
        PolicyEntryInfo {
            resource: self.resource.to_string(),
            actions: self.actions.iter().map(|action| format!("{action:?}")).collect(),
            source_ips: self.sources.iter().map(|(_, text)| text.clone()).collect(),
            decision: format!("{:?}", self.decision),
        }
    }
}

/// The choice of that name, in any letter case.
fn choose<T: Copy + Debug>(name: &str, choices: &[T]) -> Result<T, String> {
    let choice = choices.iter().find(|choice| format!("{choice:?}").eq_ignore_ascii_case(name.trim()));
    choice.copied().ok_or_else(|| format!("expected one of {choices:?}, not {name:?}"))
}

fn policy_type(name: Option<&str>) -> Result<PolicyType, String> {
    name.map_or(Ok(PolicyType::Custom), |name| choose(name, &[PolicyType::Custom, PolicyType::Default]))
}

/// `Topic:orders`, `Topic:order*`, `Topic:*` or `*`.
#[derive(Clone, PartialEq)]
struct Resource {
    kind: Option<Kind>,
    name: String,
    is_prefix: bool,
}

impl Resource {
    fn parse(text: &str) -> Result<Self, String> {
        let (kind, pattern) = match text.trim().split_once(':') {
            Some((kind, pattern)) => {
                (Some(choose(kind, &[Kind::Topic, Kind::Group, Kind::Cluster])?), pattern)
            }
            None if text.trim() == "*" => (None, "*"),
            None => (None, ""),
        };
        let name = pattern.strip_suffix('*').unwrap_or(pattern);
        // An entry that can match nothing must not pass for a rule, least of all for a denial.
        if pattern.is_empty() || name.len() > 255 || name.contains(['*', ' ', ',']) {
            return Err(format!(
                "expected a resource such as Topic:orders, Group:billing* or *, not {text:?}"
            ));
        }
        Ok(Self { kind, name: name.into(), is_prefix: name != pattern })
    }

    fn matches(&self, kind: Kind, name: &str) -> bool {
        let name_fits = if self.is_prefix { name.starts_with(&self.name) } else { name == self.name };
        name_fits && self.kind.is_none_or(|own| own == kind)
    }

    fn specificity(&self) -> (bool, usize, bool) {
        (!self.is_prefix, self.name.len(), self.kind.is_some())
    }
}

impl Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = self.kind.map(|kind| format!("{kind:?}:")).unwrap_or_default();
        write!(f, "{kind}{}{}", self.name, if self.is_prefix { "*" } else { "" })
    }
}

/// One address, or a range such as `10.0.0.0/8`, with the text that it was given as.
fn source(text: &str) -> Result<(IpNet, String), String> {
    let text = text.trim();
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let expected = |_| format!("expected an address such as 10.0.0.7 or 10.0.0.0/8, not {text:?}");
    Ok((network.map_err(expected)?, text.into()))
}

//! Managing ACL 2.0: users, and the policies that say what each may do.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::header::headers;
use crate::json::bodies;

headers! {
    /// 3001 AUTH_CREATE_USER and 3002 AUTH_UPDATE_USER, with a [`UserInfo`]; 3003 AUTH_DELETE_USER;
    /// and 3004 AUTH_GET_USER, answered by one.
    pub struct UserRequest<'a> {
        username: &'a str = "username" or "",
    }

    /// 3005 AUTH_LIST_USER, answered by a list of [`UserInfo`], or by no body if there is none.
    pub struct ListUsersRequest<'a> {
        filter: Option<&'a str> = "filter",
    }

    /// 3006 AUTH_CREATE_ACL and 3007 AUTH_UPDATE_ACL, with an [`AclInfo`]; 3008 AUTH_DELETE_ACL; and
    /// 3009 AUTH_GET_ACL, answered by one.
    pub struct AclRequest<'a> {
        subject: &'a str = "subject" or "",
        /// With `resource`, the one entry to delete.
        policy_type: Option<&'a str> = "policyType",
        resource: Option<&'a str> = "resource",
    }

    /// 3010 AUTH_LIST_ACL, answered by a list of [`AclInfo`], or by no body if there is none.
    pub struct ListAclsRequest<'a> {
        subject_filter: Option<&'a str> = "subjectFilter",
        resource_filter: Option<&'a str> = "resourceFilter",
    }
}

bodies! {
    /// An update leaves out what it does not change.
    pub struct UserInfo {
        pub username: String,
        pub password: Option<Secret>,
        /// `Super` or `Normal`.
        pub user_type: Option<String>,
        /// `enable` or `disable`.
        pub user_status: Option<String>,
    }

    pub struct AclInfo {
        /// `User:` and a username.
        pub subject: String,
        pub policies: Vec<PolicyInfo>,
    }

    pub struct PolicyInfo {
        /// `Custom`, or `Default`, which applies only where no custom entry does.
        pub policy_type: Option<String>,
        pub entries: Vec<PolicyEntryInfo>,
    }

    pub struct PolicyEntryInfo {
        /// Such as `Topic:orders`, `Group:billing-*`, `Cluster:*` or `*`.
        pub resource: String,
        /// `Pub`, `Sub`, `Create`, `Update`, `Delete`, `Get`, `List` or `All`.
        pub actions: Vec<String>,
        /// Addresses or CIDR ranges; none means anywhere.
        pub source_ips: Vec<String>,
        /// `Allow` or `Deny`.
        pub decision: String,
    }
}

/// A password, which debug output never shows.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("******")
    }
}

//! The Kubernetes cluster's DNS domain, such as `cluster.local`.

/// Quorate's own host names end in `.svc`, and work without it. It is for certificates, since clients often use a
/// Service's full name, and for a listener's `useClusterDomain`.
#[derive(Debug, Clone, Default)]
pub struct ClusterDomain(Option<String>);

impl ClusterDomain {
    /// From a pod's `/etc/resolv.conf`, whose search path has `svc.<domain>`.
    pub fn of_search_path(resolv_conf: &str) -> Self {
        let searched =
            resolv_conf.lines().filter_map(|line| line.strip_prefix("search")).flat_map(str::split_whitespace);
        // The first entry is `<namespace>.svc.<domain>`, and the namespace may be called `svc`.
        let domain = searched.skip(1).find_map(|suffix| suffix.strip_prefix("svc."));
        Self(domain.map(|domain| domain.trim_end_matches('.').to_ascii_lowercase()))
    }

    pub(crate) fn is_known(&self) -> bool {
        self.0.is_some()
    }

    /// `host` ends in `.svc`.
    pub(crate) fn full_name(&self, host: &str) -> Option<String> {
        self.0.as_ref().map(|domain| format!("{host}.{domain}"))
    }

    /// Adds the full name of each host that ends in `.svc`.
    pub(crate) fn with_full_names(&self, mut hosts: Vec<String>) -> Vec<String> {
        let Some(domain) = &self.0 else { return hosts };
        let full = hosts.iter().filter(|host| host.ends_with(".svc")).map(|host| format!("{host}.{domain}"));
        hosts.extend(Vec::from_iter(full));
        hosts
    }
}

#[test]
fn a_service_gets_its_full_name_if_the_search_path_tells_the_domain() {
    let cases = [
        ("search ns.svc.cluster.local svc.cluster.local cluster.local\nnameserver 10.0.0.10", Some("cluster.local")),
        ("search svc.svc.Example.org. svc.Example.org. ec2.internal", Some("example.org")),
        ("nameserver 127.0.0.53", None),
    ];
    for (resolv_conf, domain) in cases {
        let hosts = ClusterDomain::of_search_path(resolv_conf).with_full_names(vec!["k.ns.svc".into(), "a.org".into()]);
        assert_eq!(hosts[2..], Vec::from_iter(domain.map(|domain| format!("k.ns.svc.{domain}"))), "{resolv_conf}");
    }
}

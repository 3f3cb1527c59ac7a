//! The `/etc/hosts` of the main container.
//!
//! A node's host name ends in `.svc`, and the kubelet's file has only the full name. So a server would look itself up in
//! DNS, where a cache can still have the address of its previous pod.

/// The kubelet's file, with the pod's name also in the form that ends in `.svc`.
pub fn with_own_name(kubelets: &str) -> String {
    let extended = |line: &str| {
        let mut names = line.split_whitespace().skip(1).filter(|_| !line.starts_with('#'));
        match names.find_map(without_cluster_domain) {
            Some(name) => format!("{line}\t{name}\n"),
            None => format!("{line}\n"),
        }
    };
    kubelets.lines().map(extended).collect()
}

/// For `<pod>.<service>.<namespace>.svc.<domain>`.
fn without_cluster_domain(name: &str) -> Option<String> {
    let labels = Vec::from_iter(name.split('.'));
    (labels.len() > 4 && labels[3] == "svc").then(|| labels[..4].join("."))
}

#[test]
fn the_pods_line_gets_the_short_name_and_the_others_stay() {
    let others = "# Kubernetes-managed hosts file.\n127.0.0.1\tlocalhost\n\n10.9.9.9\tldap.example.org\n";
    let own = "10.0.0.7\tk-0.k-nodes.svc.svc.cluster.local\tk-0";
    assert_eq!(with_own_name(&format!("{others}{own}")), format!("{others}{own}\tk-0.k-nodes.svc.svc\n"));
}

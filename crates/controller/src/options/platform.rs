//! What a Kubernetes cluster asks of every pod. None of it is part of a revision, so changing it restarts no node.

use k8s_openapi::api::core::v1::LocalObjectReference;
use quorate_api::PodSettings;

#[derive(Debug, Clone, Default)]
pub struct Platform {
    /// Secrets that exist in each resource's namespace.
    pub pull_secrets: Vec<String>,
    /// For Quorate's own image.
    pub pull_policy: Option<String>,
    /// What to put before a server's image that names no registry.
    pub docker_hub_mirror: Option<String>,
    /// Whether admission gives each pod its user and group, as OpenShift does.
    pub assigns_users: bool,
}

impl Platform {
    pub fn user(&self, of_the_image: i64) -> Option<i64> {
        (!self.assigns_users).then_some(of_the_image)
    }

    pub fn add_pull_secrets(&self, pod: &mut PodSettings) {
        for secret in self.pull_secrets.iter().map(|name| LocalObjectReference { name: name.clone() }) {
            if !pod.image_pull_secrets.contains(&secret) {
                pod.image_pull_secrets.push(secret);
            }
        }
    }

    pub fn mirrored(&self, image: String) -> String {
        let Some(mirror) = self.docker_hub_mirror.as_deref().map(|it| it.trim_end_matches('/')) else { return image };
        match image.split_once('/') {
            None => format!("{mirror}/library/{image}"),
            Some((first, _)) if first.contains(['.', ':']) || first == "localhost" => image,
            Some(_) => format!("{mirror}/{image}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_images_that_name_no_registry_are_mirrored() {
        let platform = Platform { docker_hub_mirror: Some("mirror.example.com/hub/".into()), ..Default::default() };
        let mirrored = |image: &str| platform.mirrored(image.into());
        assert_eq!(mirrored("zookeeper:3.9.4"), "mirror.example.com/hub/library/zookeeper:3.9.4");
        assert_eq!(mirrored("apache/kafka:4.3.1"), "mirror.example.com/hub/apache/kafka:4.3.1");
        for own in ["registry.example.com/kafka:1", "localhost/kafka", "registry:5000/kafka"] {
            assert_eq!(mirrored(own), own);
        }
    }
}

//! A set's containers, as the user's `pod` block and the overrides leave them.

use k8s_openapi::api::core::v1::Container;
use quorate_api::{LAUNCHER_CONTAINER, PodSettings, Sizing};

use super::Revision;
use crate::Options;
use crate::overrides::Overrides;

pub(crate) struct Customized {
    pub image: String,
    pub pod: PodSettings,
    pub installer: Container,
    /// The kind adds its own parts.
    pub revision: Revision,
}

impl Customized {
    pub fn new(
        options: &Options,
        overrides: &Overrides,
        (pool, container): (&str, &str),
        mut image: String,
        pod: Option<&PodSettings>,
        sizing: &Sizing<'_>,
    ) -> Self {
        let mut pod = pod.cloned().unwrap_or_default();
        overrides.customize(Some(pool), container, &mut image, &mut pod);
        let mut installer = Container { name: LAUNCHER_CONTAINER.into(), ..Default::default() };
        overrides.apply(Some(pool), &mut installer);

        let mut revision = Revision::new(&image, sizing.resources, &pod);
        revision.add("install-launcher image", &installer.image);
        revision.add("install-launcher env", &installer.env);
        revision.add("heap", &sizing.chosen_heap_mebibytes());
        installer.image.get_or_insert_with(|| options.image.clone());
        installer.image_pull_policy.clone_from(&options.platform.pull_policy);
        options.platform.add_pull_secrets(&mut pod);
        Self { image: options.platform.mirrored(image), pod, installer, revision }
    }
}

//! The addresses that exposed listeners advertise.
//!
//! They are in an annotation on the pod, and in a file on the volume. Restoring a backup copies both, and the copy must not
//! send its clients to the original. So each is stored with the uid of the pod or the resource that it was meant for.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use quorate_node_spec::{Addresses, Listener, file, path};

use crate::files;
use crate::waiting::{self, Poll};

const KEPT: &str = "quorate-addresses.json";
/// The file with the uid of the resource that the addresses in [`KEPT`] belong to.
const KEPT_FOR: &str = "quorate-addresses-for";
/// A new pod may have a new address. So the launcher waits this long for the operator before it uses those on the volume.
const OPERATORS_HEAD_START: Duration = Duration::from_secs(30);

/// Waits until every exposed listener has an address. They are kept on the volume, so that a broker can restart while the
/// operator is down.
pub fn wait(listeners: &[Listener], volume: &Path) -> Result<Addresses> {
    let missing = |addresses: &Addresses| {
        listeners.iter().find(|listener| listener.exposed && !addresses.contains_key(&listener.name))
    };
    let started = Instant::now();
    let (addresses, resource) = waiting::until(|| {
        let resource = files::read_text_if_present(path::LIVE, file::RESOURCE_UID)?;
        let (given, kept) = (given(Path::new(path::POD))?, kept(volume, resource.as_deref())?);
        Ok(match missing(&given) {
            None => Poll::Done((given, resource)),
            Some(_) if missing(&kept).is_none() && started.elapsed() > OPERATORS_HEAD_START => {
                Poll::Done((kept, resource))
            }
            Some(listener) => Poll::WaitingFor(format!(
                "the address of the listener {}; the cluster's status.blockers say why it has none",
                listener.name
            )),
        })
    })?;
    keep(volume, &addresses, resource.as_deref())?;
    Ok(addresses)
}

/// Those in the pod's annotation, unless the operator gave them to the pod that this one is a copy of.
fn given(pod: &Path) -> Result<Addresses> {
    let meant_for = files::read_text_if_present(pod, file::ADDRESSES_FOR)?;
    if meant_for.is_some() && meant_for != files::read_text_if_present(pod, file::POD_UID)? {
        return Ok(Addresses::new());
    }
    Ok(files::read_json_if_present(pod, file::ADDRESSES)?.unwrap_or_default())
}

/// Those on the volume, if they are known to be this resource's.
fn kept(volume: &Path, resource: Option<&str>) -> Result<Addresses> {
    if resource.is_none() || files::read_text_if_present(volume, KEPT_FOR)?.as_deref() != resource {
        return Ok(Addresses::new());
    }
    Ok(files::read_json_if_present(volume, KEPT)?.unwrap_or_default())
}

fn keep(volume: &Path, addresses: &Addresses, resource: Option<&str>) -> Result<()> {
    if *addresses != kept(volume, resource)? {
        // In this order, a crash between the two never gives the original's addresses to a copy.
        files::write_durably(&volume.join(KEPT), &serde_json::to_vec(addresses)?)?;
        files::write_durably(&volume.join(KEPT_FOR), resource.unwrap_or_default().as_bytes())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outside() -> Addresses {
        [("outside".into(), "203.0.113.7:9094".into())].into()
    }

    #[test]
    fn the_addresses_on_a_volume_serve_only_the_resource_that_kept_them() -> Result<()> {
        let volume = tempfile::tempdir()?;
        let released = Path::new(crate::RELEASED_VOLUMES).join("broker").join(KEPT);
        std::fs::copy(&released, volume.path().join(KEPT))?;
        assert_eq!(kept(volume.path(), Some("copy"))?, Addresses::new(), "the last release did not say whose they are");
        keep(volume.path(), &outside(), Some("original"))?;
        assert_eq!(kept(volume.path(), Some("original"))?, outside());
        assert_eq!([kept(volume.path(), Some("copy"))?, kept(volume.path(), None)?], [[].into(), [].into()]);
        // The last release's launcher can still read the file.
        assert_eq!(files::read_json::<Addresses>(&volume, KEPT)?, outside());
        Ok(())
    }

    #[test]
    fn a_restored_pod_ignores_the_addresses_of_its_original() -> Result<()> {
        let pod = tempfile::tempdir()?;
        std::fs::write(pod.path().join(file::ADDRESSES), serde_json::to_vec(&outside())?)?;
        std::fs::write(pod.path().join(file::POD_UID), "own")?;
        for (meant_for, expected) in [("own", outside()), ("", outside()), ("original", Addresses::new())] {
            std::fs::write(pod.path().join(file::ADDRESSES_FOR), meant_for)?;
            assert_eq!(given(pod.path())?, expected, "{meant_for:?}");
        }
        Ok(())
    }
}

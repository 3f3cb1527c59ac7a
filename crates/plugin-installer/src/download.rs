//! Installs the plugins that come from URLs. Nothing is unpacked or kept before its checksum has matched.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use quorate_node_spec::{Download, Plugin, PluginFailure, file};
use reqwest::blocking::ClientBuilder;

use crate::cache::{Cache, checksum};
use crate::jars::{self, Jars, Limits};
use crate::{archive, http};

pub struct Downloader<'a> {
    /// Gets a directory for each plugin.
    pub root: &'a Path,
    /// Has a directory for each plugin whose URL is in a Secret.
    pub urls: &'a Path,
    pub cache: Cache,
    pub client: fn() -> Result<ClientBuilder>,
    pub limits: Limits,
}

impl Downloader<'_> {
    pub fn install(&self, plugins: &[Plugin]) -> Result<(), PluginFailure> {
        let mut in_use = Vec::new();
        for Plugin { name, download, .. } in plugins {
            let Some(download) = download else { continue };
            jars::install(self.root, name, self.limits, |jars| self.unpack(name, download, jars))
                .map_err(|error| PluginFailure { name: name.clone(), cause: format!("{error:#}") })?;
            in_use.push(download.sha256.as_str());
        }
        if let Err(error) = self.cache.prune(&in_use, self.limits.download_bytes) {
            eprintln!("quorate: earlier downloads are not removed: {error}");
        }
        Ok(())
    }

    fn unpack(&self, name: &str, download: &Download, jars: &mut Jars) -> Result<()> {
        if let Some(kept) = self.cache.get(&download.sha256) {
            return archive::unpack(&kept, jars);
        }
        let file = self.root.join(format!("{name}.download"));
        let outcome = self.fetch(name, download, &file).and_then(|()| archive::unpack(&file, jars));
        // A full volume is no reason to keep the node down.
        if outcome.is_ok()
            && let Err(error) = self.cache.put(&download.sha256, &file)
        {
            eprintln!("quorate: the next pod must download the plugin {name} again: {error}");
        }
        let _ = fs::remove_file(&file);
        outcome
    }

    fn fetch(&self, name: &str, download: &Download, to: &Path) -> Result<()> {
        let url = match &download.url {
            Some(url) => url.clone(),
            None => fs::read_to_string(self.urls.join(name).join(file::PLUGIN_URL))
                .ok()
                .context("the Secret of its urlFrom is missing, or lacks the key: create it")?,
        };
        eprintln!("quorate: downloading the plugin {name}");
        http::fetch((self.client)()?, url.trim(), to, self.limits.download_bytes)?;
        let (found, expected) = (checksum(to)?, &download.sha256);
        ensure!(
            found == *expected,
            "its checksum is wrong: the download has {found}, and sha256 says {expected}. Correct sha256 if you trust that file, or else the URL"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::{Ipv4Addr, TcpListener};

    use sha2::{Digest, Sha256};
    use tempfile::TempDir;

    use super::*;
    use crate::archive::tests::tgz;
    use crate::jars::LIMITS;

    /// Answers one request on loopback, with a body that ends when the connection does. The URL has credentials.
    fn serve(head: &'static str, body: Vec<u8>) -> String {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let url = format!("http://me:hunter@{}/p.tgz?key=hunter\n", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            let request = BufReader::new(&stream).lines().map_while(Result::ok);
            request.take_while(|line| !line.is_empty()).for_each(drop);
            let _ = stream.write_all(&[format!("{head}\r\n\r\n").into_bytes(), body].concat());
        });
        url
    }

    /// Starts a new pod on the `volume`. `url` is in its Secret.
    fn start(volume: &TempDir, url: Option<&str>, content: &[u8]) -> Result<(), String> {
        let (root, urls) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        if let Some(url) = url {
            fs::create_dir(urls.path().join("p")).unwrap();
            fs::write(urls.path().join("p").join(file::PLUGIN_URL), url).unwrap();
        }
        let downloader = Downloader {
            root: root.path(),
            urls: urls.path(),
            cache: Cache(volume.path().join("cache")),
            client: || Ok(http::client()?.no_proxy()),
            limits: Limits { download_bytes: 1 << 20, ..LIMITS },
        };
        let download = Some(Download { sha256: hex::encode(Sha256::digest(content)), url: None });
        let outcome = downloader.install(&[Plugin { name: "p".into(), download, has_own_class_loader: false }]);
        assert_eq!(root.path().join("p/a.jar").exists(), outcome.is_ok(), "{outcome:?}");
        outcome.map_err(|failure| failure.line())
    }

    const OK: &str = "HTTP/1.1 200 OK";

    #[test]
    fn a_plugin_that_a_node_has_had_needs_no_server_even_after_another() {
        let volume = tempfile::tempdir().unwrap();
        let (first, second) = (tgz(&[("a.jar", 1)]), tgz(&[("a.jar", 2)]));
        for content in [&first, &second] {
            assert_eq!(start(&volume, Some(&serve(OK, content.clone())), content), Ok(()));
        }
        assert_eq!(start(&volume, None, &first), Ok(()));

        fs::write(volume.path().join("cache").join(hex::encode(Sha256::digest(&first))), &second).unwrap();
        assert!(start(&volume, None, &first).is_err(), "a damaged copy was used");
        assert_eq!(start(&volume, Some(&serve(OK, first.clone())), &first), Ok(()));
    }

    #[test]
    fn a_volume_that_takes_no_copy_keeps_no_node_down() {
        let (volume, content) = (tempfile::tempdir().unwrap(), tgz(&[("a.jar", 1)]));
        fs::write(volume.path().join("cache"), "not a directory").unwrap();
        assert_eq!(start(&volume, Some(&serve(OK, content.clone())), &content), Ok(()));
    }

    #[test]
    fn a_failure_names_its_cause_but_no_credentials_and_nothing_is_kept() {
        let content = tgz(&[("a.jar", 1)]);
        for (url, words) in [
            (Some(serve(OK, tgz(&[("a.jar", 2)]))), "its checksum is wrong"),
            (Some(serve("HTTP/1.1 403 hunter", Vec::new())), "answers 403 Forbidden"),
            (Some(serve(OK, vec![0; 2 << 20])), "limit of 1 MiB"),
            (Some(serve("HTTP/1.1 200 OK\r\ncontent-length: 9000000000", Vec::new())), "limit of 1 MiB"),
            (Some(serve("HTTP/1.1 200 OK\r\ncontent-length: 9000", Vec::new())), "broke off"),
            (Some(serve("not HTTP", Vec::new())), "cannot be downloaded"),
            (Some("hunter".to_owned()), "cannot be downloaded"),
            (None, "the Secret of its urlFrom is missing"),
        ] {
            let volume = tempfile::tempdir().unwrap();
            let failure = start(&volume, url.as_deref(), &content).unwrap_err();
            assert!(failure.contains(words) && !failure.contains("hunter"), "{words}: {failure}");
            assert!(!volume.path().join("cache").exists());
        }
    }
}

//! Bearer tokens.

use std::path::PathBuf;

use axum::http::{HeaderMap, Method, header};
use quorate_companion::settings::path;
use subtle::ConstantTimeEq;

use crate::error::{Code, Result};

/// The files are read for each request, so that a new token works as soon as it is mounted.
#[derive(Debug, clap::Args)]
pub struct Tokens {
    /// Holds the token that allows everything.
    #[arg(long, env, value_parser = path)]
    token_file: PathBuf,
    /// Holds the token that allows only reading.
    #[arg(long, env, value_parser = path)]
    read_only_token_file: PathBuf,
}

impl Tokens {
    pub fn authorize(&self, method: &Method, headers: &HeaderMap) -> Result<()> {
        let presented = bearer(headers).unwrap_or_default().as_bytes();
        let [full, read_only] = [&self.token_file, &self.read_only_token_file].map(|file| {
            let content = std::fs::read(file).unwrap_or_default();
            let token = content.trim_ascii();
            !token.is_empty() && bool::from(token.ct_eq(presented))
        });
        // If both files hold the same token, whoever was given the read-only one must not gain by it.
        match (read_only, full) {
            (true, _) if !method.is_safe() => {
                Err(Code::ReadOnly.with("this token can only read; use the key `token` of the admin server's Secret"))
            }
            (false, false) => Err(Code::Unauthorized.with(
                "the token is missing or wrong; send `Authorization: Bearer <token>`, from the admin server's Secret",
            )),
            _ => Ok(()),
        }
    }

    /// Not an error: an admin may remove a key from the Secret to turn its token off.
    pub fn warn_of_unusable_files(&self) {
        for (variable, file) in [("TOKEN_FILE", &self.token_file), ("READ_ONLY_TOKEN_FILE", &self.read_only_token_file)]
        {
            if std::fs::read(file).unwrap_or_default().trim_ascii().is_empty() {
                tracing::warn!("{variable} matches no token until {} is readable and not empty", file.display());
            }
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn tokens(full: &str, read_only: &str) -> (tempfile::TempDir, Tokens) {
        let dir = tempfile::tempdir().unwrap();
        let tokens = Tokens { token_file: dir.path().join("a"), read_only_token_file: dir.path().join("b") };
        fs::write(&tokens.token_file, full).unwrap();
        fs::write(&tokens.read_only_token_file, read_only).unwrap();
        (dir, tokens)
    }

    fn refusal(tokens: &Tokens, method: Method, authorization: &str) -> Option<Code> {
        let headers = HeaderMap::from_iter([(header::AUTHORIZATION, authorization.parse().unwrap())]);
        tokens.authorize(&method, &headers).err().map(|error| error.code)
    }

    #[test]
    fn each_token_has_its_reach() {
        let (_dir, tokens) = tokens("full\n", " look ");
        assert_eq!(refusal(&tokens, Method::DELETE, "Bearer full"), None);
        assert_eq!(refusal(&tokens, Method::GET, "bearer look"), None);
        assert_eq!(refusal(&tokens, Method::POST, "Bearer look"), Some(Code::ReadOnly));
        for wrong in ["", "full", "Basic full", "Bearer ful", "Bearer fuller"] {
            assert_eq!(refusal(&tokens, Method::GET, wrong), Some(Code::Unauthorized), "{wrong}");
        }
    }

    #[test]
    fn an_empty_or_missing_file_matches_nothing() {
        let (_dir, tokens) = tokens("\n", "");
        fs::remove_file(&tokens.read_only_token_file).unwrap();
        assert_eq!(refusal(&tokens, Method::GET, "Bearer "), Some(Code::Unauthorized));
        assert!(tokens.authorize(&Method::GET, &HeaderMap::new()).is_err());
    }

    #[test]
    fn rotation_takes_effect_at_once() {
        let (_dir, tokens) = tokens("old", "look");
        fs::write(&tokens.token_file, "new").unwrap();
        assert_eq!(refusal(&tokens, Method::PATCH, "Bearer new"), None);
        assert_eq!(refusal(&tokens, Method::PATCH, "Bearer old"), Some(Code::Unauthorized));
    }

    #[test]
    fn a_token_in_both_files_only_reads() {
        let (_dir, tokens) = tokens("same", "same");
        assert_eq!(refusal(&tokens, Method::POST, "Bearer same"), Some(Code::ReadOnly));
    }
}

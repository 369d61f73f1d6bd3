//! A newer table than the built-in one, which `prices update` keeps in a file.

use std::{
    fmt::Display,
    fs, io,
    path::{Path, PathBuf},
};

use loupe_runs::value::Timestamp;

use super::{InvalidPrices, Prices, litellm};

/// Where LiteLLM publishes its table.
pub const LITELLM_URL: &str =
    "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

/// The file in which a program keeps the table that it was last given.
#[derive(Debug, Clone)]
pub struct InstalledPrices {
    path: PathBuf,
}

impl InstalledPrices {
    /// The size at which a download should be stopped. It is far more than LiteLLM's table has.
    pub const MAX_BYTES: usize = 32 << 20;

    /// The table at `path`, which need not exist.
    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    /// The path of the file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The built-in prices with this table over them, if it exists.
    ///
    /// # Errors
    /// The file cannot be read, or is damaged.
    pub fn load(&self) -> Result<Prices, InvalidPrices> {
        let loaded = match fs::read(&self.path) {
            Ok(file) => Prices::with_overrides(&file),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Prices::default()),
            Err(cause) => Err(InvalidPrices(cause.to_string())),
        };
        let path = self.path.display();
        loaded.map_err(|why| InvalidPrices(format!("cannot use {path}: {why}; run `prices update`, or delete it")))
    }

    /// [Installs](Self::install) the table in the file `source`, or what `download` gets where that is an address.
    ///
    /// # Errors
    /// The table cannot be read, fetched or installed.
    pub async fn update<E: Display>(
        &self,
        source: &str,
        now: Timestamp,
        download: impl AsyncFnOnce(&str) -> Result<Vec<u8>, E>,
    ) -> Result<Prices, InvalidPrices> {
        let file = if source.starts_with("https://") || source.starts_with("http://") {
            download(source).await.map_err(|cause| InvalidPrices(format!("cannot fetch the table: {cause:#}")))?
        } else {
            fs::read(source).map_err(|cause| InvalidPrices(format!("cannot read {source}: {cause}")))?
        };
        self.install(&file, now).map_err(|why| InvalidPrices(format!("the table is not installed: {why}")))
    }

    /// Replaces the installed table with `file`, which is in LiteLLM's format and is dated `now`. Returns the new
    /// prices, with their [warnings](Prices::warnings).
    ///
    /// # Errors
    /// `file` cannot be [used](Prices::with_overrides), or written. The old table then stays.
    pub fn install(&self, file: &[u8], now: Timestamp) -> Result<Prices, InvalidPrices> {
        if file.len() > Self::MAX_BYTES {
            return Err(InvalidPrices("it is over 32 MiB".to_owned()));
        }
        let prices = Prices::with_overrides(file)?;
        self.write_excerpt(file, now)
            .map_err(|cause| InvalidPrices(format!("cannot write {}: {cause}", self.path.display())))?;
        Ok(prices)
    }

    /// Writes through a temporary file, so that no reader sees half of a table.
    fn write_excerpt(&self, file: &[u8], now: Timestamp) -> io::Result<()> {
        let temporary = self.path.with_extension(format!("{}.tmp", std::process::id()));
        fs::write(&temporary, litellm::excerpt(&encoding_rs::UTF_8.decode(file).0, now)?)?;
        fs::rename(&temporary, &self.path)
    }
}

//! Backups: whatever is restored can be checked, backed up and restored again.

use std::io;

use futures_util::{TryStreamExt, stream};
use loupe_runs::store::{self, FORMAT, MemoryStore};

/// Restores `input` as a whole file, as the one block of a file, and as the uncompressed lines of that block.
///
/// The last two give it a valid frame, since no mutation would get past a checksum.
pub fn backup(input: &[u8]) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let compressed = lz4_flex::block::compress_prepend_size(input);
    for file in [input.to_vec(), file_with_block(input), file_with_block(&compressed)] {
        runtime.block_on(restore_and_back_up_again(file));
    }
}

async fn restore_and_back_up_again(file: Vec<u8>) {
    let restored = MemoryStore::new();
    let Ok(count) = store::restore(stream::iter([Ok(file)]), &restored, |_progress| ()).await else { return };
    if store::check(&restored, |_damage| (), |_progress| ()).await.is_err() {
        return;
    }

    let second_backup = store::backup(&restored).await.unwrap().map_err(io::Error::other);
    let second_count = store::restore(second_backup, &MemoryStore::new(), |_progress| ()).await.unwrap();
    assert!(second_count <= count);
}

/// A backup file of three frames: the format, `block`, and the empty frame that ends the file.
fn file_with_block(block: &[u8]) -> Vec<u8> {
    let mut file = b"loupe-runs backup\n".to_vec();
    // The checksum after each frame covers all frames so far.
    let mut checksum = crc32fast::Hasher::new();
    for payload in [&FORMAT.to_be_bytes(), block, &[]] {
        let frame = [&(payload.len() as u32).to_be_bytes(), payload].concat();
        checksum.update(&frame);
        file.extend(frame);
        file.extend(checksum.clone().finalize().to_be_bytes());
    }
    file
}

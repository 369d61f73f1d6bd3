//! Backups: whatever is restored can be checked, backed up and restored again.

use std::io;

use futures_util::{TryStreamExt, stream};
use loupe_runs::store::{self, FORMAT, MemoryStore};

/// Takes `input` as a whole file, as one frame, and as the lines in one. No mutation would get past a checksum.
pub fn backup(input: &[u8]) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for bytes in [input.to_vec(), framed(input), framed(&lz4_flex::block::compress_prepend_size(input))] {
        runtime.block_on(async {
            let restored = MemoryStore::new();
            let Ok(count) = store::restore(stream::iter([Ok(bytes)]), &restored, drop).await else { return };
            if store::check(&restored, drop, drop).await.is_ok() {
                let again = store::backup(&restored).await.unwrap().map_err(io::Error::other);
                assert!(store::restore(again, &MemoryStore::new(), drop).await.unwrap() <= count);
            }
        });
    }
}

fn framed(block: &[u8]) -> Vec<u8> {
    let (mut bytes, mut sum) = (b"loupe-runs backup\n".to_vec(), crc32fast::Hasher::new());
    for frame in [&FORMAT.to_be_bytes(), block, &[]] {
        let frame = [&(frame.len() as u32).to_be_bytes(), frame].concat();
        sum.update(&frame);
        bytes.extend(frame.into_iter().chain(sum.clone().finalize().to_be_bytes()));
    }
    bytes
}

//! Records, batches and properties: what is read is what would be written.

#![no_main]

use wire::{Record, batch};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // A fuzzer seldom guesses a size and a magic, so it also gets them for free.
    let prefixed =
        [&(data.len() as u32 + 8).to_be_bytes(), &wire::record::MAGIC.to_be_bytes(), data].concat();
    for bytes in [data, &prefixed] {
        if let Ok((record, _)) = Record::parse_unchecked(bytes) {
            let mut encoded = Vec::new();
            if record.encode(&mut encoded).is_ok() {
                assert_eq!(Record::parse(&encoded), Ok(record));
            }
            record.properties.iter().for_each(|(key, _)| assert!(record.properties.get(key).is_some()));
        }
        if let Ok(items) = batch::parse(bytes) {
            let mut encoded = Vec::new();
            if items.iter().all(|item| item.encode(&mut encoded).is_ok()) {
                assert_eq!(batch::parse(&encoded), Ok(items));
            }
        }
    }
});

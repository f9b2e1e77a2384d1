//! broker.conf: any text gives settings or an error, and the settings can be shown.

#![no_main]

use broker::config::{BrokerConfig, parse_properties};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut config = BrokerConfig::default();
    for (key, value) in parse_properties(text).unwrap_or_default() {
        let _ = config.set(&key, &value);
    }
    let _ = config.check();
    config.to_properties();
});

//! The usage that several reports carry.

use std::collections::BTreeMap;

use crate::{
    body::{Node, Read, read_as_text},
    record::{ModelUsage, TokenCounts, Usage, UsageSource},
    value::UsageModel,
};

read_as_text!(UsageSource);

impl Read for Usage {
    fn read(node: &Node<'_>) -> Option<Self> {
        let usage = node.object()?;
        let source = usage.required("source");
        let models = usage.required_field("models")?;
        let Some(entries) = models.json.as_map() else { return models.refuse(Usage::MODELS_RULE) };
        if entries.len() > Usage::MAX_MODELS || entries.iter().any(|(name, _)| name.parse::<UsageModel>().is_err()) {
            return models.refuse(Usage::MODELS_RULE);
        }

        // Of two models with one name the last counts, as for any key.
        let mut shares = BTreeMap::new();
        for (name, json) in entries {
            shares.insert(name, ModelUsage::read(&models.entry(name, json)));
        }

        let mut usage = Usage::new(source?);
        for (name, share) in shares {
            usage = models.ok_or_refuse(usage.with_model(name, share?))?;
        }
        Some(usage)
    }
}

impl Read for ModelUsage {
    fn read(node: &Node<'_>) -> Option<Self> {
        let model = node.object()?;
        let input = model.required("inputTokens");
        let output = model.required("outputTokens");
        let cache_read = model.required("cacheReadTokens");
        let cache_write = model.required("cacheWriteTokens");
        let cost = model.optional("costUsd");

        let tokens = TokenCounts { input: input?, output: output?, cache_read: cache_read?, cache_write: cache_write? };
        Some(Self { tokens, cost })
    }
}

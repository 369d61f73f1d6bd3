//! How a run's requests are stored: up to 500 in one record, packed.
//!
//! The packed bytes are MessagePack with no field names, in Deflate's raw format. What many requests have in common is
//! listed once, and `seq` and the time are steps from the request before. So a request takes about 15 bytes beside its
//! id, where its JSON takes 250.

use std::io::{self, Read, Write};

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Lane, PricedRequest, Request, TokenCounts};
use crate::value::{
    Count, MicroUsd, ProjectId, RequestId, RequestSeq, RunId, ServiceName, ThreadId, Timestamp, UsageModel,
};

const REQUESTS_IN_A_CHUNK: u32 = 500;
/// More than a full chunk unpacks to. It keeps a damaged one from asking for all memory.
const MOST_UNPACKED_BYTES: u64 = 2 << 20;

/// The requests of one run that have a certain 500 `seq`s.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RequestChunk {
    pub(crate) project: ProjectId,
    pub(crate) run: RunId,
    /// From 0, which has the `seq`s 1 to 500.
    pub(crate) number: u32,
    /// By `seq`.
    #[serde(serialize_with = "serialize_packed", deserialize_with = "deserialize_packed")]
    pub(crate) requests: Vec<PricedRequest>,
}

impl RequestChunk {
    /// The number of the chunk that holds `seq`.
    pub(crate) fn number_of(seq: RequestSeq) -> u32 {
        (seq.get() - 1) / REQUESTS_IN_A_CHUNK
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Packed {
    kinds: Vec<Kind>,
    rows: Vec<Row>,
    /// One for each row. Apart from the numbers they compress better.
    ids: Vec<Option<RequestId>>,
}

/// What many requests have in common.
#[derive(PartialEq, Serialize, Deserialize)]
struct Kind {
    model: UsageModel,
    lane: Lane,
    thread: Option<ThreadId>,
    tier: Option<ServiceName>,
    region: Option<ServiceName>,
    searches: Count,
    states_its_cost: bool,
    is_estimate: bool,
    arrived_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    seq_step: i64,
    millis_step: i64,
    /// Its place in [`Packed::kinds`].
    kind: usize,
    input: Count,
    output: Count,
    cache_read: Count,
    /// Without `cache_write_1h`, so that one of the two is 0 as a rule.
    cache_write: Count,
    cache_write_1h: Count,
    cost: Option<MicroUsd>,
}

fn serialize_packed<S: Serializer>(requests: &[PricedRequest], serializer: S) -> Result<S::Ok, S::Error> {
    super::bytes::serialize(&pack(requests).map_err(ser::Error::custom)?, serializer)
}

fn deserialize_packed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PricedRequest>, D::Error> {
    unpack(&super::bytes::deserialize(deserializer)?).map_err(de::Error::custom)
}

fn pack(requests: &[PricedRequest]) -> io::Result<Vec<u8>> {
    let mut packed = Packed::default();
    let mut last_seq = 0;
    let mut last_millis = 0;
    for PricedRequest { request, cost, is_estimate, arrived_at } in requests {
        let kind = Kind {
            model: request.model.clone(),
            lane: request.lane,
            thread: request.thread.clone(),
            tier: request.tier.clone(),
            region: request.region.clone(),
            searches: request.searches,
            states_its_cost: request.cost.is_some(),
            is_estimate: *is_estimate,
            arrived_at: *arrived_at,
        };
        let place = packed.kinds.iter().position(|known| *known == kind).unwrap_or(packed.kinds.len());
        if place == packed.kinds.len() {
            packed.kinds.push(kind);
        }
        packed.rows.push(Row {
            seq_step: i64::from(request.seq.get()) - last_seq,
            millis_step: request.at.unix_millis() - last_millis,
            kind: place,
            input: request.tokens.input,
            output: request.tokens.output,
            cache_read: request.tokens.cache_read,
            cache_write: request.tokens.cache_write.saturating_sub(request.cache_write_1h),
            cache_write_1h: request.cache_write_1h,
            cost: *cost,
        });
        packed.ids.push(request.id.clone());
        last_seq = request.seq.get().into();
        last_millis = request.at.unix_millis();
    }
    let mut deflate = DeflateEncoder::new(Vec::new(), Compression::default());
    deflate.write_all(&rmp_serde::to_vec(&packed).map_err(io::Error::other)?)?;
    deflate.finish()
}

fn unpack(bytes: &[u8]) -> io::Result<Vec<PricedRequest>> {
    let mut plain = Vec::new();
    DeflateDecoder::new(bytes).take(MOST_UNPACKED_BYTES).read_to_end(&mut plain)?;
    let Packed { kinds, rows, ids } = rmp_serde::from_slice(&plain).map_err(io::Error::other)?;

    let mut requests = Vec::new();
    let mut seq = 0_i64;
    let mut millis = 0_i64;
    for (row, id) in rows.into_iter().zip(ids) {
        seq = seq.saturating_add(row.seq_step);
        millis = millis.saturating_add(row.millis_step);
        let kind = kinds.get(row.kind).ok_or_else(|| io::Error::other("a request is of no listed kind"))?;
        let request = Request {
            seq: seq.try_into().map_err(io::Error::other)?,
            at: Timestamp::from_unix_millis(millis),
            model: kind.model.clone(),
            lane: kind.lane,
            thread: kind.thread.clone(),
            tokens: TokenCounts {
                input: row.input,
                output: row.output,
                cache_read: row.cache_read,
                cache_write: row.cache_write + row.cache_write_1h,
            },
            cache_write_1h: row.cache_write_1h,
            id,
            tier: kind.tier.clone(),
            region: kind.region.clone(),
            searches: kind.searches,
            cost: if kind.states_its_cost { row.cost } else { None },
        };
        let Kind { is_estimate, arrived_at, .. } = *kind;
        requests.push(PricedRequest { request, cost: row.cost, is_estimate, arrived_at });
    }
    Ok(requests)
}

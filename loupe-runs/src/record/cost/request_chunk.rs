//! How a run's requests are stored: up to 500 in one record, packed.
//!
//! The packed bytes are MessagePack with no field names, in Deflate's raw format. The fields that many requests share
//! are listed once, and `seq` and the time are stored as deltas from the request before. So a request takes about 15
//! bytes beside its id, where its JSON takes 250.
//!
//! A request's `seq` is its place in the run, from 1.

use std::io::{self, Read, Write};

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::{
    record::{Lane, PricedRequest, Request, TokenCounts, serde_forms::bytes},
    value::{Count, MicroUsd, ProjectId, RequestId, RequestSeq, RunId, ServiceName, ThreadId, Timestamp, UsageModel},
};

const REQUESTS_PER_CHUNK: u32 = 500;
/// More than a full chunk unpacks to. The limit keeps a damaged chunk from taking all memory.
const MAX_UNPACKED_BYTES: u64 = 2 << 20;

/// The requests of one run within one range of 500 `seq`s.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RequestChunk {
    pub(crate) project: ProjectId,
    pub(crate) run: RunId,
    /// Counted from 0. Chunk 0 has the `seq`s 1 to 500.
    pub(crate) number: u32,
    /// Sorted by `seq`.
    #[serde(serialize_with = "serialize_packed", deserialize_with = "deserialize_packed")]
    pub(crate) requests: Vec<PricedRequest>,
}

impl RequestChunk {
    /// The number of the chunk that holds `seq`.
    pub(crate) fn number_of(seq: RequestSeq) -> u32 {
        (seq.get() - 1) / REQUESTS_PER_CHUNK
    }
}

/// The packed form of a chunk's requests. Its fields and those of its parts are stored by position.
#[derive(Default, Serialize, Deserialize)]
struct Packed {
    shared: Vec<SharedFields>,
    rows: Vec<Row>,
    /// The id of each row's request. The ids compress better apart from the numbers.
    ids: Vec<Option<RequestId>>,
}

/// The fields that many requests have in common.
#[derive(PartialEq, Serialize, Deserialize)]
struct SharedFields {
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

/// The numbers of one request.
#[derive(Serialize, Deserialize)]
struct Row {
    seq_delta: i64,
    millis_delta: i64,
    /// The index of the request's other fields in [`Packed::shared`].
    shared_index: usize,
    input: Count,
    output: Count,
    cache_read: Count,
    /// The cache writes less `cache_write_1h`, so that as a rule one of the two is 0.
    cache_write: Count,
    cache_write_1h: Count,
    cost: Option<MicroUsd>,
}

impl Packed {
    /// Returns the index of `fields` in the list of shared fields, after adding them if they are new.
    fn intern(&mut self, fields: SharedFields) -> usize {
        if let Some(index) = self.shared.iter().position(|listed| *listed == fields) {
            return index;
        }
        self.shared.push(fields);
        self.shared.len() - 1
    }
}

impl SharedFields {
    fn of(priced: &PricedRequest) -> Self {
        let request = &priced.request;
        Self {
            model: request.model.clone(),
            lane: request.lane,
            thread: request.thread.clone(),
            tier: request.tier.clone(),
            region: request.region.clone(),
            searches: request.searches,
            states_its_cost: request.cost.is_some(),
            is_estimate: priced.is_estimate,
            arrived_at: priced.arrived_at,
        }
    }
}

fn serialize_packed<S: Serializer>(requests: &[PricedRequest], serializer: S) -> Result<S::Ok, S::Error> {
    bytes::serialize(&pack(requests).map_err(ser::Error::custom)?, serializer)
}

fn deserialize_packed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PricedRequest>, D::Error> {
    unpack(&bytes::deserialize(deserializer)?).map_err(de::Error::custom)
}

fn pack(requests: &[PricedRequest]) -> io::Result<Vec<u8>> {
    let mut packed = Packed::default();
    let mut previous_seq = 0;
    let mut previous_millis = 0;
    for priced in requests {
        let request = &priced.request;
        let seq = i64::from(request.seq.get());
        let millis = request.at.unix_millis();
        let shared_index = packed.intern(SharedFields::of(priced));
        packed.rows.push(Row {
            seq_delta: seq - previous_seq,
            millis_delta: millis - previous_millis,
            shared_index,
            input: request.tokens.input,
            output: request.tokens.output,
            cache_read: request.tokens.cache_read,
            cache_write: request.tokens.cache_write.saturating_sub(request.cache_write_1h),
            cache_write_1h: request.cache_write_1h,
            cost: priced.cost,
        });
        packed.ids.push(request.id.clone());
        previous_seq = seq;
        previous_millis = millis;
    }

    let message_pack = rmp_serde::to_vec(&packed).map_err(io::Error::other)?;
    let mut deflate = DeflateEncoder::new(Vec::new(), Compression::default());
    deflate.write_all(&message_pack)?;
    deflate.finish()
}

fn unpack(compressed: &[u8]) -> io::Result<Vec<PricedRequest>> {
    let mut message_pack = Vec::new();
    DeflateDecoder::new(compressed).take(MAX_UNPACKED_BYTES).read_to_end(&mut message_pack)?;
    let packed: Packed = rmp_serde::from_slice(&message_pack).map_err(io::Error::other)?;

    let mut requests = Vec::new();
    let mut seq = 0_i64;
    let mut millis = 0_i64;
    for (row, id) in packed.rows.into_iter().zip(packed.ids) {
        seq = seq.saturating_add(row.seq_delta);
        millis = millis.saturating_add(row.millis_delta);
        let Some(shared) = packed.shared.get(row.shared_index) else {
            return Err(io::Error::other("a request is of no listed kind"));
        };
        let request = Request {
            seq: seq.try_into().map_err(io::Error::other)?,
            at: Timestamp::from_unix_millis(millis),
            model: shared.model.clone(),
            lane: shared.lane,
            thread: shared.thread.clone(),
            tokens: TokenCounts {
                input: row.input,
                output: row.output,
                cache_read: row.cache_read,
                cache_write: row.cache_write + row.cache_write_1h,
            },
            cache_write_1h: row.cache_write_1h,
            id,
            tier: shared.tier.clone(),
            region: shared.region.clone(),
            searches: shared.searches,
            cost: if shared.states_its_cost { row.cost } else { None },
        };
        let SharedFields { is_estimate, arrived_at, .. } = *shared;
        requests.push(PricedRequest { request, cost: row.cost, is_estimate, arrived_at });
    }
    Ok(requests)
}

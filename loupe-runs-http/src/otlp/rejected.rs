//! The records of a post that were left out, of which the response tells the sender.

#[derive(Default)]
pub(super) struct Rejected {
    pub(super) count: usize,
    /// Why the first of the records was left out.
    pub(super) message: String,
}

impl Rejected {
    pub(super) fn add(&mut self, count: usize, reason: &str) {
        if self.count == 0 {
            self.message = format!("a record is left out, since {reason}");
        }
        self.count += count;
    }
}

//! What the caller of a project may do in it.

use crate::{
    Caller, Error, Person, Project, Role,
    record::{Facts, Reporter},
    value::{LabelValue, Labels},
};

impl Project {
    /// Whether its [caller](Self::caller) may report runs, and so has runs of their own to control.
    pub fn may_report(&self) -> bool {
        let Some(Caller { account, role, .. }) = &self.caller else { return true };
        matches!(role, Role::Owner | Role::Member) || self.members.contains(account)
    }

    /// Whether its [caller](Self::caller) may read the runs of others.
    pub fn may_read_all(&self) -> bool {
        self.open_runs || self.role() >= Role::Viewer
    }

    /// Whether its [caller](Self::caller) may control the runs of others, change budgets, pause bridges and cards, and
    /// read the audit list.
    pub fn may_manage(&self) -> bool {
        self.role() >= Role::Manager
    }

    pub(crate) fn may_read(&self, run: &Facts) -> bool {
        self.may_read_all() || self.is_callers(run)
    }

    pub(crate) fn may_control(&self, run: &Facts) -> bool {
        self.may_manage() || (self.may_report() && self.is_callers(run))
    }

    /// Whether the run is the caller's own. Nobody reports on any other.
    pub(crate) fn is_callers(&self, run: &Facts) -> bool {
        run.belongs_to(&self.person(), self.owner)
    }

    /// The run of another is not found, so that a report cannot tell it from one that does not exist.
    pub(crate) fn check_own(&self, run: &Facts) -> Result<(), Error> {
        if self.is_callers(run) { Ok(()) } else { Err(Error::RunNotFound) }
    }

    pub(crate) fn check_control(&self, run: &Facts) -> Result<(), Error> {
        if self.may_control(run) {
            Ok(())
        } else if self.may_read(run) {
            Err(Error::Forbidden)
        } else {
            Err(Error::RunNotFound)
        }
    }

    pub(crate) fn check_manage(&self) -> Result<(), Error> {
        if self.may_manage() { Ok(()) } else { Err(Error::Forbidden) }
    }

    pub(crate) fn check_report(&self) -> Result<(), Error> {
        if self.may_report() { Ok(()) } else { Err(Error::Forbidden) }
    }

    /// The caller, with the user that their token stamps.
    pub(crate) fn person(&self) -> Person {
        match &self.caller {
            Some(caller) if caller.role != Role::Owner => Person::new(caller.account, &self.stamp),
            _ => Person::new(self.owner, &self.stamp),
        }
    }

    /// What a run that the caller reports stores of them.
    pub(crate) fn reporter(&self) -> Reporter {
        let Person { account, user } = self.person();
        let stamped_keys = self.stamp.iter().map(|(key, _)| key).filter(|key| key.as_str() != Labels::USER);
        Reporter {
            member: (account != self.owner).then_some(account),
            user,
            stamped_keys: stamped_keys.cloned().collect(),
            is_guess: false,
        }
    }

    /// Sets the labels that the caller does not choose. The `user` of a member is always theirs.
    pub(crate) fn stamp_on(&self, labels: &mut Labels) {
        let mut stamp = self.stamp.clone();
        if let Some(caller) = &self.caller
            && caller.role != Role::Owner
            && stamp.user().is_none()
        {
            let name = LabelValue::cut(&caller.name).or_else(|| LabelValue::cut(&caller.account.to_string()));
            stamp.insert_what_fits(Labels::USER.parse().ok().zip(name));
        }
        labels.stamp(&stamp);
    }

    fn role(&self) -> Role {
        self.caller.as_ref().map_or(Role::Owner, |caller| caller.role)
    }
}

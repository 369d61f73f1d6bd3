//! What the caller of a project may do in it, and who they are.
//!
//! A *stamp* is a label that the caller's token puts on every run that it reports, whatever the report says.

use crate::{
    Caller, Error, Person, Project, Role,
    record::{Facts, Reporter},
    value::{LabelValue, Labels},
};

impl Project {
    /// Whether the [caller](Self::caller) may report runs, and so has runs of their own to control.
    pub fn may_report(&self) -> bool {
        let Some(Caller { account, role, .. }) = &self.caller else { return true };
        matches!(role, Role::Owner | Role::Member) || self.members.contains(account)
    }

    /// Whether the [caller](Self::caller) may read other people's runs.
    pub fn may_read_all(&self) -> bool {
        self.open_runs || self.role() >= Role::Viewer
    }

    /// Whether the [caller](Self::caller) may control other people's runs, change budgets, pause bridges and cards, and
    /// read the audit list.
    pub fn may_manage(&self) -> bool {
        self.role() >= Role::Manager
    }

    /// Whether the [caller](Self::caller) may control any runs at all: their own, or other people's.
    pub fn may_control_any(&self) -> bool {
        self.may_manage() || self.may_report()
    }

    pub(crate) fn may_read(&self, run: &Facts) -> bool {
        self.may_read_all() || self.is_callers_run(run)
    }

    pub(crate) fn may_control(&self, run: &Facts) -> bool {
        self.may_manage() || (self.may_report() && self.is_callers_run(run))
    }

    /// Whether the run is the caller's own. A caller reports only on their own runs.
    pub(crate) fn is_callers_run(&self, run: &Facts) -> bool {
        run.belongs_to(&self.person(), self.owner)
    }

    /// Refuses a report on another person's run. The error is that of a missing run, so that the caller cannot learn
    /// whether the run exists.
    pub(crate) fn check_callers_run(&self, run: &Facts) -> Result<(), Error> {
        if self.is_callers_run(run) { Ok(()) } else { Err(Error::RunNotFound) }
    }

    /// Refuses a control that the caller may not use. A run that they may not even read counts as missing.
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

    /// The person who calls: their account, and the `user` that their token stamps.
    pub(crate) fn person(&self) -> Person {
        let account = match &self.caller {
            Some(caller) if caller.role != Role::Owner => caller.account,
            _ => self.owner,
        };
        Person::new(account, &self.stamp)
    }

    /// The caller, in the form that is stored on a run which they report.
    pub(crate) fn reporter(&self) -> Reporter {
        let Person { account, user } = self.person();
        // The owner's account is not stored, so that the owner's runs go with the project to a new owner.
        let member = if account == self.owner { None } else { Some(account) };
        let stamped_keys = self.stamp.iter().map(|(key, _)| key).filter(|key| key.as_str() != Labels::USER);
        Reporter { member, user, stamped_keys: stamped_keys.cloned().collect(), is_guess: false }
    }

    /// Sets the labels that the caller's token stamps, over those of the report.
    ///
    /// A member cannot choose the `user` label. If their token stamps none, it is their name, else their account's id.
    pub(crate) fn stamp_labels(&self, labels: &mut Labels) {
        let mut stamp = self.stamp.clone();
        if let Some(caller) = &self.caller
            && caller.role != Role::Owner
            && stamp.user().is_none()
            && let Some(name) = user_label_of(caller)
            && let Ok(key) = Labels::USER.parse()
        {
            stamp.insert_what_fits([(key, name)]);
        }
        labels.stamp(&stamp);
    }

    /// The caller's role. The host's own calls, which have no caller, count as the owner's.
    fn role(&self) -> Role {
        match &self.caller {
            Some(caller) => caller.role,
            None => Role::Owner,
        }
    }
}

fn user_label_of(caller: &Caller) -> Option<LabelValue> {
    LabelValue::cut(&caller.name).or_else(|| LabelValue::cut(&caller.account.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{engine::fixtures::project, value::AccountId};

    #[test]
    fn a_viewer_or_a_manager_reports_only_as_a_member_and_only_a_mere_viewer_controls_nothing() {
        // Each case ends with whether the caller may report, and whether they may control any run.
        for (role, is_member, expected) in [
            (Role::Member, true, (true, true)),
            (Role::Viewer, false, (false, false)),
            (Role::Viewer, true, (true, true)),
            (Role::Manager, false, (false, true)),
            (Role::Manager, true, (true, true)),
            (Role::Owner, false, (true, true)),
        ] {
            let account = AccountId::random();
            let members = if is_member { vec![account] } else { Vec::new() };
            let project = Project { members, caller: Some(Caller::new(account, role)), ..project() };
            assert_eq!((project.may_report(), project.may_control_any()), expected, "{role}, {is_member}");
        }
    }

    #[test]
    fn an_account_that_the_host_gives_the_owners_role_acts_as_the_owner() {
        let project = Project { caller: Some(Caller::new(AccountId::random(), Role::Owner)), ..project() };
        assert_eq!(project.person(), project.owner.into());
    }
}

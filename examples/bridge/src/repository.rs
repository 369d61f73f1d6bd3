//! The Git repository that a job runs in. It is read from its files, since the machine may have no `git`.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use loupe_runs::value::{LabelValue, Labels};

use crate::secrets::Secrets;

pub(crate) struct Repository {
    root: PathBuf,
    git: PathBuf,
}

impl Repository {
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        // Its ancestors must be the real ones, also where it is named with `..`.
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let root = folder.ancestors().find(|folder| folder.join(".git").exists())?.to_owned();
        // A worktree or a submodule has a file there, which names the folder.
        let pointer = fs::read_to_string(root.join(".git")).unwrap_or_default();
        let git = root.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim));
        Some(Self { root, git })
    }

    /// `owner/name` of its origin, which leaves out any password. Without an origin, the name of its main
    /// worktree's folder.
    pub(crate) fn name(&self) -> Option<String> {
        let common = self.git.join(self.read("commondir").trim());
        let config = fs::read_to_string(common.join("config")).unwrap_or_default();
        let origin = config.split("[remote \"origin\"]").nth(1).and_then(|rest| rest.split("\n[").next());
        let settings = origin.into_iter().flat_map(str::lines).filter_map(|line| line.split_once('='));
        let url = settings.filter(|(key, _)| key.trim() == "url").map(|(_, url)| url.trim()).next();
        let common = common.canonicalize().unwrap_or(common);
        let main_worktree = if common.ends_with(".git") { common.parent()? } else { &self.root };
        url.and_then(owner_and_name).or_else(|| Some(main_worktree.file_name()?.to_string_lossy().into_owned()))
    }

    /// CI checks out a commit, and names the branch in a variable.
    pub(crate) fn branch(&self) -> Option<String> {
        let head = self.read("HEAD");
        let checked_out = head.trim().strip_prefix("ref: refs/heads/").filter(|&branch| branch != ".invalid");
        let mut of_ci = ["GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"].into_iter().flat_map(env::var);
        checked_out.map(str::to_owned).or_else(|| of_ci.find(|branch| !branch.is_empty()))
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.git.join(file)).unwrap_or_default()
    }
}

/// `labels` with this `repo` and this `branch`, but for those of the two that are `fixed`. Where there is no room, the
/// other labels come first.
pub(crate) fn relabelled(
    labels: &Labels,
    fixed: &[String],
    repo: Option<String>,
    branch: Option<String>,
    secrets: &Secrets,
) -> Labels {
    let mut new = vec![("repo", repo), ("branch", branch)];
    new.retain(|(key, _)| !fixed.iter().any(|fixed| fixed == key));

    let mut all = Labels::new();
    for (key, value) in labels.iter().filter(|(held, _)| new.iter().all(|(key, _)| held.as_str() != *key)) {
        all.insert(key.clone(), value.clone()).ok();
    }
    for (key, value) in new {
        if let (Ok(key), Some(value)) = (key.parse(), value.and_then(|value| LabelValue::cut(&secrets.mask(&value)))) {
            all.insert(key, value).ok();
        }
    }
    all
}

/// Those in the address of a repository, without any password.
pub(crate) fn owner_and_name(url: &str) -> Option<String> {
    let path = match url.split_once("://") {
        Some((_, rest)) => rest.rsplit('@').next()?.split_once('/')?.1,
        None => url.rsplit(':').next()?,
    };
    let path = path.split('?').next()?.trim_end_matches(['/', '"']).trim_end_matches(".git");
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    Some(parts[parts.len().saturating_sub(2)..].join("/")).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_gives_its_owner_and_name_and_never_its_password() {
        for url in ["git@host:team/site.git", "https://me:hunter/2@host:8443/group/team/site/", "/srv/team/site.git"] {
            assert_eq!(owner_and_name(url).as_deref(), Some("team/site"));
        }
        assert_eq!(owner_and_name("https://me:hunter2@host/site").as_deref(), Some("site"));
    }

    #[test]
    fn a_worktree_has_its_own_branch_and_the_name_of_its_repository() {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in [
            (
                "main/.git/config",
                "[remote \"fork\"]\n\turl = a/b\n[remote \"origin\"]\n\turl = git@host:team/site.git\n",
            ),
            ("main/.git/worktrees/fix/commondir", "../..\n"),
            ("main/.git/worktrees/fix/HEAD", "ref: refs/heads/fix/typo\n"),
            ("fix/.git", "gitdir: ../main/.git/worktrees/fix\n"),
        ] {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        }
        let repository = Repository::around(&folder.path().join("fix/src")).unwrap();
        assert_eq!([repository.name(), repository.branch()], ["team/site", "fix/typo"].map(|it| Some(it.to_owned())));
    }
}

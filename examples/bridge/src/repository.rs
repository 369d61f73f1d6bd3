//! The Git repository that a job runs in. It is read from its files, since the machine may have no `git`.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use loupe_runs::value::{LabelValue, Labels};

use crate::secrets::Secrets;

/// The variables in which CI names the branch, since it checks out a commit.
const BRANCH_VARIABLES: [&str; 3] = ["GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"];

pub(crate) struct Repository {
    /// The top folder of the worktree.
    root: PathBuf,
    git_dir: PathBuf,
}

impl Repository {
    /// Finds the repository that `folder` is in.
    pub(crate) fn containing(folder: &Path) -> Option<Self> {
        // The ancestors must be the real ones, also where the folder is named with `..`.
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let root = folder.ancestors().find(|folder| folder.join(".git").exists())?.to_owned();

        // In a linked worktree or a submodule, `.git` is a file that names the folder.
        let pointer = fs::read_to_string(root.join(".git")).unwrap_or_default();
        let git_dir = match pointer.strip_prefix("gitdir:") {
            Some(path) => root.join(path.trim()),
            None => root.join(".git"),
        };
        Some(Self { root, git_dir })
    }

    /// The `owner/name` of the origin, which leaves out any password. Without an origin, it is the name of the main
    /// worktree's folder.
    pub(crate) fn name(&self) -> Option<String> {
        let common_dir = self.git_dir.join(self.read("commondir").trim());
        let config = fs::read_to_string(common_dir.join("config")).unwrap_or_default();
        if let Some(name) = origin_url(&config).and_then(owner_and_name) {
            return Some(name);
        }

        let common_dir = common_dir.canonicalize().unwrap_or(common_dir);
        let main_worktree = if common_dir.ends_with(".git") { common_dir.parent()? } else { &self.root };
        Some(main_worktree.file_name()?.to_string_lossy().into_owned())
    }

    /// The branch that is checked out, or else the one that CI names.
    pub(crate) fn branch(&self) -> Option<String> {
        if let Some(branch) = self.read("HEAD").trim().strip_prefix("ref: refs/heads/")
            && branch != ".invalid"
        {
            return Some(branch.to_owned());
        }
        BRANCH_VARIABLES.into_iter().flat_map(env::var).find(|branch| !branch.is_empty())
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.git_dir.join(file)).unwrap_or_default()
    }
}

/// The values of the labels `repo` and `branch`.
#[derive(Default)]
pub(crate) struct GitLabels {
    pub(crate) repo: Option<String>,
    pub(crate) branch: Option<String>,
}

impl GitLabels {
    /// The labels of the repository that `folder` is in. Outside a repository there are none.
    pub(crate) fn of_folder(folder: &Path) -> Self {
        match Repository::containing(folder) {
            Some(repository) => Self { repo: repository.name(), branch: repository.branch() },
            None => Self::default(),
        }
    }

    /// Returns `labels` with its `repo` and `branch` replaced, except for those in `fixed_keys`. Where a run has no
    /// room for all labels, the others come first.
    pub(crate) fn applied_to(self, labels: &Labels, fixed_keys: &[String], secrets: &Secrets) -> Labels {
        let mut replacements = vec![("repo", self.repo), ("branch", self.branch)];
        replacements.retain(|(key, _)| !fixed_keys.iter().any(|fixed| fixed == key));

        let mut result = Labels::new();
        for (key, value) in labels.iter() {
            let is_replaced = replacements.iter().any(|(replaced, _)| key.as_str() == *replaced);
            if !is_replaced {
                result.insert(key.clone(), value.clone()).ok();
            }
        }
        for (key, value) in replacements {
            if let Ok(key) = key.parse()
                && let Some(value) = value
                && let Some(value) = LabelValue::cut(&secrets.mask(&value))
            {
                result.insert(key, value).ok();
            }
        }
        result
    }
}

/// The last two segments of the path in a repository's address. They never hold a password.
pub(crate) fn owner_and_name(url: &str) -> Option<String> {
    let path = match url.split_once("://") {
        Some((_scheme, rest)) => {
            let (_host, path) = rest.rsplit('@').next()?.split_once('/')?;
            path
        }
        // Such as `git@host:team/site.git`, or a plain path.
        None => url.rsplit(':').next()?,
    };
    let path = path.split('?').next()?.trim_end_matches(['/', '"']).trim_end_matches(".git");
    let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    if segments.is_empty() {
        return None;
    }
    Some(segments[segments.len().saturating_sub(2)..].join("/"))
}

/// Finds the URL of the remote `origin` in the text of a Git config.
fn origin_url(config: &str) -> Option<&str> {
    let section = config.split("[remote \"origin\"]").nth(1)?.split("\n[").next()?;
    let (_, url) = section.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "url")?;
    Some(url.trim())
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
        let repository = Repository::containing(&folder.path().join("fix/src")).unwrap();
        assert_eq!([repository.name(), repository.branch()], ["team/site", "fix/typo"].map(|it| Some(it.to_owned())));
    }
}

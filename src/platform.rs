//! Everything that differs between Unix and Windows.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

#[cfg(unix)]
use nix::sys::signal::Signal;
use tokio::process::{Child, Command};

/// Resolves at the next Ctrl-C, or SIGTERM where there is one.
pub async fn termination() -> std::io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            interrupted = tokio::signal::ctrl_c() => interrupted,
            _ = terminate.recv() => Ok(()),
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}

/// Left alone, glibc keeps freed blocks as large as an image's parts, once for every thread, so
/// that an idle `dev` grows with the artifact. `benches/dev.py` measures that.
#[allow(unsafe_code)]
pub fn keep_no_large_blocks() {
    // SAFETY: it takes no pointer, and `main` calls it before there is a second thread.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}

/// Makes `link` lead to the file or folder `target`.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::fs::hard_link(target, link)
    }
}

/// The interpreter of the Python virtual environment at `root`.
pub fn venv_python(root: &Path) -> PathBuf {
    root.join(if cfg!(windows) {
        "Scripts/python.exe"
    } else {
        "bin/python"
    })
}

/// A child and all its descendants, which end when this is dropped.
///
/// On Unix they also end when this process is killed outright: a shell holds a pipe from us, and
/// kills the group once the pipe closes.
pub struct ProcessGroup {
    leader: u32,
    #[cfg(unix)]
    _watcher: Child,
}

impl ProcessGroup {
    /// `cleanup` is a command line that runs after the group has been killed.
    #[cfg(unix)]
    pub fn spawn(command: &mut Command, cleanup: &[OsString]) -> io::Result<(Child, Self)> {
        use std::process::Stdio;
        let child = command.process_group(0).kill_on_drop(true).spawn()?;
        let leader = child.id().ok_or(io::ErrorKind::NotFound)?;
        let watcher = Command::new("/bin/sh")
            .args(["-c", r#"read -r _; kill -s KILL -- "-$0"; exec "$@""#])
            .arg(leader.to_string())
            .args(cleanup)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok((
            child,
            Self {
                leader,
                _watcher: watcher,
            },
        ))
    }

    #[cfg(not(unix))]
    pub fn spawn(command: &mut Command, _cleanup: &[OsString]) -> io::Result<(Child, Self)> {
        let child = command.kill_on_drop(true).spawn()?;
        let leader = child.id().ok_or(io::ErrorKind::NotFound)?;
        Ok((child, Self { leader }))
    }

    /// Suspends or resumes the group, where the system can.
    pub fn set_frozen(&self, frozen: bool) {
        #[cfg(unix)]
        self.signal(if frozen {
            Signal::SIGSTOP
        } else {
            Signal::SIGCONT
        });
        #[cfg(not(unix))]
        let _ = frozen;
    }

    #[cfg(unix)]
    fn signal(&self, signal: Signal) {
        // This fails only when the group has already ended.
        let _ = nix::sys::signal::killpg(
            nix::unistd::Pid::from_raw(self.leader.cast_signed()),
            signal,
        );
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal(Signal::SIGKILL);
        #[cfg(not(unix))]
        let _ = std::process::Command::new("taskkill")
            .args(["/F", "/T", "/PID", &self.leader.to_string()])
            .output();
    }
}

/// Starts a child whose whole group ends when the second value is dropped.
pub fn spawn_group(command: &mut Command) -> io::Result<(Child, ProcessGroup)> {
    ProcessGroup::spawn(command, &[])
}

/// Lets everyone run the file, where files have modes.
pub fn make_executable(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755));
    #[cfg(not(unix))]
    path.metadata().map(drop)
}

#[derive(Clone, Debug)]
pub struct Python {
    pub path: PathBuf,
    /// Such as `3.11`.
    pub version: String,
}

/// Finds this `major.minor`, or else the default Python of 3.11 or later, on the path or among
/// those that pyenv and uv have installed.
pub fn find_python(version: Option<&str>) -> Option<Python> {
    let exact = version.map(|version| format!("python{version}"));
    let usual = [
        "python3",
        "python",
        "python3.13",
        "python3.12",
        "python3.11",
    ]
    .map(String::from);
    let on_path = exact
        .into_iter()
        .chain(usual)
        .filter_map(|name| which::which_all(name).ok())
        .flatten();
    let managed = [".pyenv/versions", ".local/share/uv/python"]
        .into_iter()
        .filter_map(|folder| std::fs::read_dir(dirs::home_dir()?.join(folder)).ok())
        .flat_map(|installs| {
            installs
                .flatten()
                .map(|install| install.path().join("bin/python3"))
        });
    on_path.chain(managed).find_map(|candidate| {
        let ask = "import sys; print(sys.version_info[1], sys.executable)";
        let said = answer(std::process::Command::new(candidate).args(["-ISc", ask]))?;
        let (minor, path) = said.split_once(' ')?;
        let found = format!("3.{minor}");
        let fits = version.map_or(minor.parse::<u32>().ok()? >= 11, |wanted| wanted == found);
        fits.then(|| Python {
            path: path.into(),
            version: found,
        })
    })
}

/// What a command prints, if it succeeds.
pub fn answer(command: &mut std::process::Command) -> Option<String> {
    let output = command
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Runs a command line in the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new(if cfg!(windows) { "cmd" } else { "sh" });
    #[cfg(unix)]
    command.args(["-c", line]);
    #[cfg(windows)]
    command.arg("/C").raw_arg(line);
    command
}

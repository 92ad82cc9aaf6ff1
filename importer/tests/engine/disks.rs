//! The local cache's limit, and disks that are full or lack locks.

use std::fs;

use lodestone_testkit::{DESKTOP, Project};

use crate::fixtures::*;

const MIB: usize = 1 << 20;

fn cache_len(project: &Project) -> usize {
    let files = fs::read_dir(project.path(".lodestone/segments")).unwrap();
    let lens = files.map(|file| file.unwrap().metadata().unwrap().len());
    lens.sum::<u64>() as usize
}

/// Whether the cache alone can give the whole build.
fn holds_the_build(project: &Project) -> bool {
    fs::remove_dir_all(project.path("assets-built")).unwrap();
    let is_cached = project.cook()["cooked"] == 0;
    project.run(&["verify"]).success();
    is_cached
}

#[test]
fn the_cache_keeps_to_its_limit_by_dropping_the_oldest_results() {
    let project = project(&format!("cache_limit = \"8 MiB\"\n{DESKTOP}{RAW}"));
    project.write("data/constant", noise(100, MIB));
    for version in 0..20 {
        project.write("data/edited", noise(version, MIB));
        project.cook();
        assert!(cache_len(&project) <= 8 * MIB);
    }
    assert!(holds_the_build(&project));
    for (version, cooked) in [(18, 0), (0, 1)] {
        project.write("data/edited", noise(version, MIB));
        assert_eq!(project.cook()["cooked"], cooked);
    }
}

#[test]
fn a_limit_never_drops_what_any_platform_uses() {
    let mobile = "[platforms.mobile]\ntextures = \"astc\"\n";
    let project = team_project();
    project.configure(&format!("cache_limit = \"1 kB\"\n{DESKTOP}{mobile}{RAW}"));
    project.cook();
    let before = cache_len(&project);
    for version in 2..6 {
        project.write("data/theme.ogg", noise(version, 200_000));
        project.run(&["cook", "--platform", "desktop"]).success();
    }
    // The phone's build still has the first version.
    assert!(cache_len(&project) < before + 300_000);
    assert!(holds_the_build(&project));
}

#[test]
fn the_cache_trims_itself_with_no_setting() {
    let project = raw_project();
    let mut bytes = vec![0; 40 * MIB];
    for version in 0..10 {
        bytes[0] = version;
        project.write("data/film", &bytes);
        project.cook();
        assert!(cache_len(&project) <= (41 + 256) * MIB);
    }
    assert!(holds_the_build(&project));
}

/// These load a small library into the importer, which makes the C library's calls fail as some
/// file systems do.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod file_systems {
    use std::process::{Command, Stdio};

    use lodestone_importer::{Build, formats::BlobHash};
    use lodestone_testkit::Run;

    use super::*;

    const NFS: &str = "int flock(int fd, int how) {
        if ((how & LOCK_EX) && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) FAIL(EBADF);
        return syscall(SYS_flock, fd, how);
    }";
    const NO_LOCKS: &str = "int flock(int fd, int how) { FAIL(ENOLCK); }";
    const NO_SYNC: &str = "int fsync(int fd) { FAIL(ENOTSUP); }";
    const FAILING: &str = "int fsync(int fd) { FAIL(EIO); }";
    const FULL: &str = "ssize_t write(int fd, const void *bytes, size_t len) {
        struct stat file;
        fstat(fd, &file);
        if (S_ISREG(file.st_mode) && lseek(fd, 0, SEEK_CUR) + len > file.st_size) FAIL(ENOSPC);
        return syscall(SYS_write, fd, bytes, len);
    }";

    /// Makes commands that run the project's importer with `calls` in place of the system's.
    fn with(project: &Project, calls: &str) -> impl Fn(&[&str]) -> Command {
        let headers = ["errno", "fcntl", "unistd", "sys/file", "sys/stat", "sys/syscall"];
        let headers = headers.map(|name| format!("#include <{name}.h>\n")).concat();
        let fail = "#define FAIL(code) return errno = code, -1\n";
        fs::write(project.path("calls.c"), headers + fail + calls).unwrap();
        let mut compile = Command::new("cc");
        compile.args(["-shared", "-fPIC", "calls.c", "-o", "calls.so"]);
        run(compile.current_dir(project.path(""))).success();
        |args| {
            let mut command = project.command(args);
            command.env("LD_PRELOAD", project.path("calls.so"));
            command.stdout(Stdio::piped()).stderr(Stdio::piped());
            command
        }
    }

    fn packs(project: &Project) -> usize {
        files_in(&project.built("desktop").join("packs")).len()
    }

    #[test]
    fn old_packs_go_on_nfs_and_where_there_are_no_locks_or_syncs() {
        for calls in [NFS, NO_LOCKS, NO_SYNC] {
            let project = raw_project();
            let importer = with(&project, calls);
            for version in 0..3 {
                project.write("data/theme", noise(version, 1000));
                run(&mut importer(&["cook"])).success();
                assert_eq!(packs(&project), 1, "{calls}");
            }
            for command in ["verify", "list", "gc"] {
                run(&mut importer(&[command])).success();
            }
            assert!(!project.built("desktop").join("lock.held").exists());
        }
    }

    #[test]
    fn a_reader_keeps_its_build_on_nfs() {
        let project = raw_project();
        let importer = with(&project, NFS);
        project.write("data/theme", "old");
        project.cook();
        let reader = Build::open(project.built("desktop")).unwrap();
        project.write("data/theme", "new");
        run(&mut importer(&["cook"])).success();
        let theme = reader.find("data/theme").unwrap().id;
        assert_eq!(reader.bytes(theme).unwrap(), "old");
    }

    #[test]
    fn with_no_locks_cooks_still_take_turns_and_outlive_a_killed_one() {
        let project = team_project();
        let importer = with(&project, NO_LOCKS);
        let cooks = [(); 3].map(|()| importer(&["cook", "--json"]).spawn().unwrap());
        let reports =
            cooks.map(|cook| Run::from(cook.wait_with_output().unwrap()).success().json());
        assert_eq!(reports.iter().filter(|it| it["cooked"] != 0).count(), 1);

        fs::write(project.path(".lodestone/lock.held"), "").unwrap();
        run(&mut importer(&["cook"])).success();
        assert!(!project.path(".lodestone/lock.held").exists());
    }

    #[test]
    fn a_sync_that_loses_data_fails_the_cook() {
        let project = raw_project();
        project.write("data/theme", "text");
        run(&mut with(&project, FAILING)(&["cook"])).exits_with(1);
    }

    /// Ends the process, as a kill does, at the call that changes a file and has the number in `CALL`.
    const CRASHING: &str = r#"
        #include <stdlib.h>
        static void count(void) {
            static int calls;
            if (__atomic_add_fetch(&calls, 1, __ATOMIC_SEQ_CST) == atoi(getenv("CALL"))) _exit(9);
        }
        int fsync(int fd) { count(); return 0; }
        int unlink(const char *path) { count(); return syscall(SYS_unlinkat, AT_FDCWD, path, 0); }
        int rename(const char *from, const char *to) {
            count();
            return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
        }
        ssize_t write(int fd, const void *bytes, size_t len) {
            if (fd > 2) count();
            return syscall(SYS_write, fd, bytes, len);
        }
        ssize_t pwrite64(int fd, const void *bytes, size_t len, off_t at) {
            count();
            return syscall(SYS_pwrite64, fd, bytes, len, at);
        }"#;

    #[test]
    fn a_crash_at_any_step_of_a_cook_after_an_edit_loses_nothing() {
        let project = raw_project();
        let importer = with(&project, CRASHING);
        // Enough that the state is appended to, and not only written anew.
        for number in 0..200 {
            project.write(&format!("data/{}/{number}", number / 50), noise(number, 20));
        }
        project.cook();
        let sources = || {
            let files = files_in(&project.source("")).into_iter();
            Vec::from_iter(files.map(|(name, bytes)| (name, BlobHash::of(&bytes))))
        };
        let built = || {
            let build = Build::open(project.built("desktop")).unwrap();
            let hash = |id| BlobHash::of(&build.bytes(id).unwrap());
            let entries = build.index().entries().map(Result::unwrap);
            Vec::from_iter(entries.map(|entry| (entry.name.to_owned(), hash(entry.id))))
        };

        for call in 1.. {
            let (before, name) = (sources(), format!("data/{}/{call}", call / 50));
            project.write(&name, "edited");
            let status = run(importer(&["cook"]).env("CALL", call.to_string())).status;
            assert!(built() == before || built() == sources(), "call {call}");
            // The state that the crash left must be right for the old sources as well.
            if call % 2 == 0 {
                project.write(&name, noise(call, 20));
            }
            assert!(project.cook()["cooked"].as_u64().unwrap() <= 1, "call {call}");
            assert!(built() == sources(), "call {call}");
            if status != Some(9) {
                assert!(status == Some(0) && call > 15, "{status:?} at call {call}");
                break;
            }
        }
        project.run(&["verify"]).success();
    }

    #[test]
    fn gc_makes_room_on_a_full_disk() {
        let project = raw_project();
        project.write("data/constant", noise(100, 3 * MIB));
        for version in 0..3 {
            project.write("data/edited", noise(version, 2 * MIB + 7));
            project.write(&format!("{version}.png"), png(version));
            project.cook();
        }
        // A cook that fills the disk leaves no table.
        fs::remove_file(project.path(".lodestone/segments/00000000.table")).unwrap();
        run(&mut with(&project, FULL)(&["gc"])).success();
        assert!(cache_len(&project) < 5 * MIB + 100_000);
        assert!(holds_the_build(&project));
    }
}

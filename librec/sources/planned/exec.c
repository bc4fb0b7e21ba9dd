#include "sources/planned/exec.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "common/base/file.h"
#include "common/format/schema.h"
#include "common/output/path.h"
#include "common/plan/request.h"
#include "lifecycle/kin.h"
#include "sources/planned/client.h"
#include "thread/guard.h"
#include "thread/self.h"

// The kernel's own limits.
#define SCRIPT_DEPTH_MAX 4
#define SCRIPT_HEAD_SIZE 256

// An outcome is one of these, or an enum child_error.
enum {
	GETS_IN = 0,
	WILL_NOT_RUN = -1
};

// Return: "" if it is not set.
static const char *value_of(char *const *environment, const char *name)
{
	size_t size = strlen(name);

	for (; environment && *environment; environment++)
		if (!strncmp(*environment, name, size) && (*environment)[size] == '=')
			return *environment + size + 1;
	return "";
}

static bool brings_agent(char *const *environment)
{
	return strstr(value_of(environment, "LD_PRELOAD"), AGENT_FILE) &&
	       *value_of(environment, PLANNER_VARIABLE) && *value_of(environment, "REC_OUTPUT") &&
	       *value_of(environment, RUN_VARIABLE);
}

// The loader then preloads nothing. @file is -1 if it cannot be read.
static bool gains_rights(int file, const struct stat *status)
{
	bool sets_user = status->st_mode & S_ISUID;
	bool sets_group = status->st_mode & S_ISGID && status->st_mode & S_IXGRP;
	bool is_capable = getuid() && fgetxattr(file, "security.capability", NULL, 0) > 0;
	struct statvfs mount;

	if ((sets_user || sets_group || is_capable) &&
	    (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
	     (!fstatvfs(file, &mount) && mount.f_flag & ST_NOSUID)))
		sets_user = sets_group = is_capable = false;
	return is_capable || (sets_user ? status->st_uid : geteuid()) != getuid() ||
	       (sets_group ? status->st_gid : getegid()) != getgid();
}

// The loader may be run as a program. It has no interpreter either, but it has a soname.
static bool has_soname(int file, const Elf64_Phdr *dynamic)
{
	Elf64_Dyn entry;

	for (uint64_t at = 0; at < dynamic->p_filesz; at += sizeof(entry)) {
		if (file_read(file, &entry, sizeof(entry), dynamic->p_offset + at) || !entry.d_tag)
			break;
		if (entry.d_tag == DT_SONAME)
			return true;
	}
	return false;
}

static int judge_elf(int file)
{
	char interpreter[SCRIPT_HEAD_SIZE] = "";
	Elf64_Phdr segment, dynamic = { 0 };
	Elf64_Ehdr head;

	if (file_read(file, &head, sizeof(head), 0))
		return WILL_NOT_RUN;
	if (head.e_ident[EI_CLASS] != ELFCLASS64 || head.e_machine != EM_X86_64)
		return CHILD_FOREIGN;
	if (head.e_type != ET_EXEC && head.e_type != ET_DYN)
		return WILL_NOT_RUN;
	for (size_t i = 0; i < head.e_phnum; i++) {
		if (file_read(file, &segment, sizeof(segment), head.e_phoff + i * sizeof(segment)))
			return WILL_NOT_RUN;
		if (segment.p_type == PT_DYNAMIC)
			dynamic = segment;
		if (segment.p_type != PT_INTERP)
			continue;
		if (file_read(file, interpreter, min_u64(segment.p_filesz, sizeof(interpreter) - 1),
			      segment.p_offset) ||
		    access(interpreter, F_OK))
			return WILL_NOT_RUN;
		return strstr(interpreter, "ld-linux") ? GETS_IN : CHILD_FOREIGN;
	}
	return has_soname(file, &dynamic) ? GETS_IN : CHILD_STATIC;
}

// A search of the PATH tries many files that are not there, and none of those may count.
static int judge_program(int folder, const char *path, int flags)
{
	char head[SCRIPT_HEAD_SIZE + 1];
	struct stat status;

	for (int depth = 0; depth <= SCRIPT_DEPTH_MAX; depth++) {
		if (fstatat(folder, path, &status, flags) || !S_ISREG(status.st_mode) ||
		    !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) ||
		    (*path && faccessat(folder, path, X_OK, 0) && getuid() == geteuid()))
			break;

		AUTO_CLOSE int opened = *path ? openat(folder, path, O_RDONLY | O_CLOEXEC) : -1;
		int file = *path ? opened : folder;
		ssize_t size = pread(file, head, SCRIPT_HEAD_SIZE, 0);

		if (size < 0 || (size >= SELFMAG && !memcmp(head, ELFMAG, SELFMAG))) {
			int outcome = size < 0 ? GETS_IN : judge_elf(file);

			return !outcome && gains_rights(file, &status) ? CHILD_PRIVILEGED : outcome;
		}
		head[size] = '\0';
		if (strncmp(head, "#!", 2) != 0)
			break;

		char *interpreter = head + 2 + strspn(head + 2, " \t");

		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		path = interpreter;
		folder = AT_FDCWD;
		flags = 0;
	}
	return WILL_NOT_RUN;
}

void exec_foresee(int folder, const char *path, char *const *environment, int flags)
{
	struct guard guard;

	if (!path || self.inside)
		return;

	// A child of vfork() gets no guard, but it records nothing either.
	bool is_guarded = guard_enter(&guard);
	int saved_errno = errno, outcome = judge_program(folder, path, flags);

	if (outcome == GETS_IN && !brings_agent(environment))
		outcome = CHILD_ENVIRONMENT;
	if (outcome > 0 && !kin_tell_of_exec((enum child_error)outcome))
		client_tell_of_exec((uint32_t)outcome);
	errno = saved_errno;
	if (is_guarded)
		guard_exit(&guard);
}

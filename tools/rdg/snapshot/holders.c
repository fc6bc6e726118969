// SPDX-License-Identifier: GPL-2.0
/*
 * Which live process has each socket open. The module knows only who bound it, and a
 * daemon's parent does that and exits. /proc shows what the caller may see.
 */
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "snapshot/survey.h"

/* A process's name may hold anything, so its state is found from the end of the line. */
static void describe(struct holder *holder, __u32 pid)
{
	const char *stat = read_line(text("/proc/%u/stat", pid)) ?: "";
	const char *name = strchr(stat, '('), *end = strrchr(stat, ')');

	if (!name || !end || strlen(end) < 3)
		return;
	holder->pid = pid;
	set_text(holder->command, text("%.*s", (int)(end - name - 1), name + 1));
	set_text(holder->state, text("%c", end[2]));
}

/* Makes @pid the holder of those of its sockets that have none, and returns how many. */
static size_t scan(struct snapshot *snapshot, __u32 pid, bool only_as_binder)
{
	DIR *files = opendir(text("/proc/%u/fd", pid));
	struct dirent *file;
	size_t found = 0;

	while (files && (file = readdir(files))) {
		struct holder key = {}, *holder;
		char target[32] = {};

		if (readlinkat(dirfd(files), file->d_name, target, sizeof(target) - 1) < 0 ||
		    sscanf(target, "socket:[%llu]", &key.inode) != 1)
			continue;
		holder = search(&snapshot->holders, &key, compare_holders);
		if (!holder || holder->pid || (only_as_binder && holder->binder != pid))
			continue;
		describe(holder, pid);
		found += !!holder->pid;
	}
	if (files)
		closedir(files);
	return found;
}

static int compare_pids(const void *left, const void *right)
{
	return compare_numbers(*(const __u32 *)left, *(const __u32 *)right);
}

static void scan_all(struct snapshot *snapshot, size_t wanted)
{
	DIR *processes = opendir("/proc");
	struct dirent *process;

	while (processes && wanted && (process = readdir(processes)))
		if (atoi(process->d_name) > 0)
			wanted -= scan(snapshot, atoi(process->d_name), false);
	if (processes)
		closedir(processes);
}

void survey_holders(struct snapshot *snapshot)
{
	DECLARE_VECTOR(binders, __u32) = {};
	size_t wanted, kept = 0;

	for_each(socket, &snapshot->sockets) {
		/* The module hides this socket's binder from us, or it is the one that asked. */
		if (!*socket->command || socket->pid == (__u32)getpid())
			continue;
		*append(&snapshot->holders) =
			(struct holder){ .inode = socket->inode, .binder = socket->pid };
		*append(&binders) = socket->pid;
	}
	sort(&snapshot->holders, compare_holders);
	sort(&binders, compare_pids);

	/* The binders usually have them all, which saves a look at every process. */
	wanted = snapshot->holders.count;
	for_each(pid, &binders)
		if (pid == binders.at || pid[-1] != *pid)
			wanted -= scan(snapshot, *pid, true);
	free(binders.at);
	scan_all(snapshot, wanted);

	for_each(holder, &snapshot->holders)
		if (holder->pid)
			snapshot->holders.at[kept++] = *holder;
	snapshot->holders.count = kept;
}

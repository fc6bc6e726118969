// SPDX-License-Identifier: GPL-2.0
/*
 * Process 1 of a guest: runs jobs for the harness, any number at once.
 *
 * Standard input is the channel to the host, in both directions. Each message
 * is a struct header and its payload; ../agent.py is the other end.
 */
#define _GNU_SOURCE
#include <argz.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHANNEL		STDIN_FILENO
#define MAX_JOBS	256
#define CHUNK		32768

enum type {
	/* Requests that MSG_EXIT answers */
	MSG_RUN,	/* arguments, each ending in a zero byte */
	MSG_READ,	/* a path */
	MSG_WRITE,	/* a path, a zero byte and the contents */
	MSG_ENTER,	/* random bytes; makes /host the root */
	MSG_REAP,	/* ends every process */
	/* About a running job */
	MSG_STDIN,	/* empty for the end of input */
	MSG_SIGNAL,
	/* To the host */
	MSG_STDOUT,
	MSG_STDERR,
	MSG_EXIT,	/* the exit code, or minus the signal; id 0 at start-up */
};

struct header {
	__u32 type;
	__u32 id;
	__u32 len;
};

struct job {
	__u32 id;
	pid_t pid;
	struct pollfd *pipes;	/* the job's descriptors 0 to 2, in polled[] */
	char *input;		/* what the job has yet to take */
	size_t input_len;
	int input_ended;
};

static struct pollfd polled[2 + 3 * MAX_JOBS];
static struct job jobs[MAX_JOBS];
static int jobs_used;
static __u32 reap_id;

/* Tests make allocations fail, the channel's too. */
static int channel_retry(ssize_t n)
{
	if (n > 0)
		return 0;
	if (n == 0 || (errno != ENOMEM && errno != EAGAIN))
		err(1, "channel");
	return 1;
}

static void channel_read(void *buf, size_t len)
{
	while (len) {
		ssize_t n = read(CHANNEL, buf, len);

		if (channel_retry(n))
			continue;
		buf += n;
		len -= n;
	}
}

static void channel_send(enum type type, __u32 id, const void *data, size_t len)
{
	static char buf[sizeof(struct header) + CHUNK];
	struct header header = { type, id, len };
	char *next = buf;

	memcpy(mempcpy(buf, &header, sizeof(header)), data, len);
	len += sizeof(header);
	while (len) {
		ssize_t n = write(CHANNEL, next, len);

		if (channel_retry(n))
			continue;
		next += n;
		len -= n;
	}
}

static void send_exit(__u32 id, __s32 status)
{
	channel_send(MSG_EXIT, id, &status, sizeof(status));
}

static void write_all(int fd, const char *name, const char *data, size_t len)
{
	while (len) {
		ssize_t n = write(fd, data, len);

		if (n < 0)
			err(1, "%s", name);
		data += n;
		len -= n;
	}
}

static void child_run(const char *args, size_t len)
{
	char **argv = calloc(argz_count(args, len) + 1, sizeof(*argv));

	if (argv) {
		argz_extract(args, len, argv);
		execvp(args, argv);
	}
	err(127, "%s", args);
}

/* Files are served without an exec, which is slow under emulation. */
static void child_read(const char *path)
{
	static char buf[CHUNK];
	int fd = open(path, O_RDONLY);
	ssize_t n = -1;

	while (fd >= 0 && (n = read(fd, buf, sizeof(buf))) > 0)
		write_all(STDOUT_FILENO, "stdout", buf, n);
	if (n < 0)
		err(1, "%s", path);
}

static void child_write(const char *path, size_t len)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	size_t skip = strlen(path) + 1;

	if (fd < 0)
		err(1, "%s", path);
	write_all(fd, path, path + skip, len - skip);
}

static void child_main(const struct header *header, const char *payload)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	if (header->type == MSG_RUN)
		child_run(payload, header->len);
	else if (header->type == MSG_READ)
		child_read(payload);
	else
		child_write(payload, header->len);
	_exit(0);
}

static struct job *job_alloc(void)
{
	int i;

	for (i = 0; i < jobs_used && jobs[i].pid; i++)
		;
	if (i == MAX_JOBS)
		errx(1, "too many jobs");
	if (i == jobs_used)
		jobs_used++;
	jobs[i] = (struct job){ .pipes = &polled[2 + 3 * i] };
	return &jobs[i];
}

static void job_start(const struct header *header, const char *payload)
{
	struct job *job = job_alloc();
	int theirs[3], i;

	for (i = 0; i < 3; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			err(1, "pipe");
		theirs[i] = ends[!!i];
		job->pipes[i] = (struct pollfd){ ends[!i], i ? POLLIN : 0 };
		fcntl(ends[!i], F_SETFL, O_NONBLOCK);
	}
	job->id = header->id;
	job->pid = fork();
	if (job->pid < 0)
		err(1, "fork");
	if (!job->pid) {
		for (i = 0; i < 3; i++)
			dup2(theirs[i], i);
		close_range(3, ~0U, 0);
		child_main(header, payload);
	}
	for (i = 0; i < 3; i++)
		close(theirs[i]);
}

static void job_close(struct job *job, int fd)
{
	if (job->pipes[fd].fd >= 0)
		close(job->pipes[fd].fd);
	job->pipes[fd] = (struct pollfd){ .fd = -1 };
}

static void job_feed(struct job *job)
{
	ssize_t n = write(job->pipes[0].fd, job->input, job->input_len);

	if (n > 0) {
		job->input_len -= n;
		memmove(job->input, job->input + n, job->input_len);
	}
	job->pipes[0].events = job->input_len ? POLLOUT : 0;
	if ((job->pipes[0].revents & POLLERR) || (job->input_ended && !job->input_len))
		job_close(job, 0);
}

static void job_queue_input(struct job *job, const char *data, size_t len)
{
	job->input = realloc(job->input, job->input_len + len + 1);
	if (!job->input)
		err(1, "realloc");
	memcpy(job->input + job->input_len, data, len);
	job->input_len += len;
	job->input_ended = !len;
	job->pipes[0].events = POLLOUT;
}

/* Returns whether there may be more. */
static int job_forward(struct job *job, int fd)
{
	static char buf[CHUNK];
	ssize_t n = read(job->pipes[fd].fd, buf, sizeof(buf));

	if (n > 0)
		channel_send(fd == 1 ? MSG_STDOUT : MSG_STDERR, job->id, buf, n);
	else if (n == 0)
		job_close(job, fd);
	return n == sizeof(buf);
}

static void job_finish(struct job *job, int status)
{
	int fd;

	for (fd = 0; fd < 3; fd++) {
		while (fd && job_forward(job, fd))
			;
		job_close(job, fd);
	}
	free(job->input);
	job->pid = 0;
	send_exit(job->id, WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}

static void job_control(const struct header *header, const char *payload)
{
	struct job *job;

	for (job = jobs; job < jobs + jobs_used; job++) {
		if (!job->pid || job->id != header->id)
			continue;
		if (header->type == MSG_STDIN)
			job_queue_input(job, payload, header->len);
		else if (kill(-job->pid, *payload))
			kill(job->pid, *payload);	/* it has no group yet */
	}
}

static void reap_children(void)
{
	struct job *job;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		for (job = jobs; job < jobs + jobs_used; job++)
			if (job->pid == pid)
				job_finish(job, status);
	if (pid < 0 && reap_id) {
		send_exit(reap_id, 0);
		reap_id = 0;
	}
}

/* Guests that resume from one snapshot would draw the same random numbers. */
static void reseed(const char *seed, size_t len)
{
	int fd = open("/dev/urandom", O_WRONLY);
	int bits = len * 8;

	write_all(fd, "/dev/urandom", seed, len);
	if (ioctl(fd, RNDADDTOENTCNT, &bits) || ioctl(fd, RNDRESEEDCRNG))
		err(1, "reseed");
	close(fd);
}

static void serve_request(void)
{
	struct header header;
	char *payload;

	channel_read(&header, sizeof(header));
	payload = calloc(1, header.len + 1);
	if (!payload)
		err(1, "calloc");
	channel_read(payload, header.len);

	switch (header.type) {
	case MSG_ENTER:
		if (chdir("/host") || mount(".", "/", NULL, MS_MOVE, NULL) || chroot(".") ||
		    chdir("/tmp"))
			err(1, "/host");
		reseed(payload, header.len);
		send_exit(header.id, 0);
		break;
	case MSG_REAP:
		reap_id = header.id;
		kill(-1, SIGKILL);
		reap_children();
		break;
	case MSG_STDIN:
	case MSG_SIGNAL:
		job_control(&header, payload);
		break;
	default:
		job_start(&header, payload);
	}
	free(payload);
}

int main(void)
{
	struct signalfd_siginfo info;
	struct job *job;
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigaddset(&mask, SIGPIPE);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	polled[0] = (struct pollfd){ CHANNEL, POLLIN };
	polled[1] = (struct pollfd){ signalfd(-1, &mask, SFD_CLOEXEC), POLLIN };
	send_exit(0, 0);

	for (;;) {
		if (poll(polled, 2 + 3 * jobs_used, -1) < 0)
			continue;
		for (job = jobs; job < jobs + jobs_used; job++) {
			if (job->pipes[0].revents)
				job_feed(job);
			if (job->pipes[1].revents)
				job_forward(job, 1);
			if (job->pipes[2].revents)
				job_forward(job, 2);
		}
		if (polled[1].revents && read(polled[1].fd, &info, sizeof(info)) > 0)
			reap_children();
		if (polled[0].revents)
			serve_request();
	}
}

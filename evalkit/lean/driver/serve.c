/* Answer each request in a new copy of this process. evalkit/lean/servers.py is the other end.

   Only a limit on processor time is read here. The copy opens the request, so no byte of a reply enters this process,
   and every copy starts from the same memory. */
#include <errno.h>
#include <fcntl.h>
#include <lean/lean.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 64, CANNOT_START = 70 };

/* Leave the copy nothing that this process has open. */
static void become_copy(uint32_t seconds) {
  for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) close(descriptor);
  if (open("/dev/null", O_RDONLY) != 0 || open("output", O_WRONLY) != 1 || open("errors", O_WRONLY) != 2) _exit(CANNOT_START);
  /* At the first comes SIGXCPU, and at the second SIGKILL. */
  if (seconds && setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds + 1})) _exit(CANNOT_START);
  lean_init_task_manager_using(1);
}

/* Returns only in a copy. For each, prints its status as a shell would, and whether it left a process behind. */
lean_object *evalkit_serve(void) {
  /* A copy has no thread but this one, and would wait for the others. */
  lean_finalize_task_manager();
  fflush(0);
  for (uint32_t seconds; read(0, &seconds, sizeof seconds) == sizeof seconds;) {
    pid_t copy = fork();
    if (copy < 0) _exit(CANNOT_START);
    if (copy == 0) {
      become_copy(seconds);
      return lean_box(0);
    }
    int status;
    while (waitpid(copy, &status, 0) < 0) if (errno != EINTR) _exit(CANNOT_START);
    /* The sandbox makes every orphan a child of this process. */
    int has_left_one = waitpid(-1, 0, WNOHANG | __WALL) != -1;
    char line[32];
    int length = snprintf(line, sizeof line, "\nended %d %d\n", WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), has_left_one);
    if (write(1, line, length) != length) break;
  }
  _exit(0);
}

/* Run work in a copy of this process, with a limit on its processor time. Isolate.lean declares these. */
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNIT ((void *)1)

enum { IS_COPY, FINISHED, LOST };

/* Every copy shares this with the process that it came from. */
static volatile uint32_t *position;

/* The sandbox lets no signal be sent, so this says it with the status that a shell would give. */
static void end_as_if(int signal) { _exit(128 + signal); }

/* Returns IS_COPY in the copy. In the original, waits for the copy and returns how it ended. */
uint32_t evalkit_fork(void) {
  if (!position) position = mmap(0, sizeof *position, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t copy = position == MAP_FAILED ? -1 : fork();
  if (copy == 0) return IS_COPY;
  if (copy < 0) end_as_if(SIGKILL);
  int status;
  while (waitpid(copy, &status, 0) < 0) if (errno != EINTR) end_as_if(SIGKILL);
  /* The limit on the whole run, and a kill from outside, say nothing of the work. They end the original too. */
  int ending = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (ending == SIGXCPU || ending == SIGKILL || ending == SIGTERM || ending == SIGXFSZ) end_as_if(ending);
  return status == 0 ? FINISHED : LOST;
}

void *evalkit_exit(uint32_t status) { _exit(status); }

/* Note where the work is, and end this copy after so much more processor time. 0 means no limit. */
void *evalkit_mark(uint32_t at, uint32_t milliseconds) {
  struct itimerval limit = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
  if (position) *position = at;
  setitimer(ITIMER_PROF, &limit, 0);
  return UNIT;
}

uint32_t evalkit_marked(void) { return *position; }

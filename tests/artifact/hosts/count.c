/* usage: count SIZE. Counts what an audio callback must not do in the first calls of a context, and
   then in code that does each once. */

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call.h"

static volatile sig_atomic_t allocations, locks, system_calls;

void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

void* malloc(size_t bytes) { return ++allocations, __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) { return ++allocations, __libc_calloc(count, bytes); }
void* aligned_alloc(size_t alignment, size_t bytes) {
  return ++allocations, __libc_memalign(alignment, bytes);
}
int pthread_mutex_lock(pthread_mutex_t* mutex) { return ++locks, pthread_mutex_trylock(mutex); }

static void note_system_call(int signal) { system_calls += signal == SIGSYS; }

#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

/* From here on, any system call that this program does not itself need becomes a signal. */
static void trap_system_calls(void) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                ALLOW(SYS_rt_sigreturn),
                                ALLOW(SYS_getrusage),
                                ALLOW(SYS_write),
                                ALLOW(SYS_exit_group),
                                BPF_STMT(BPF_RET, SECCOMP_RET_TRAP)};
  const struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};
  signal(SIGSYS, note_system_call);
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
    abort();
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

static void report(long faults_before) {
  const long faults = page_faults() - faults_before;
  printf("%d allocations, %d locks, %d system calls, %s\n", allocations, locks, system_calls,
         faults == 0 ? "no new page" : "new pages");
}

/* The stack is the host's to prepare. */
static __attribute__((noinline)) void touch_stack(void) {
  char frame[1 << 16];
  explicit_bzero(frame, sizeof(frame));
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  static char output[256];
  setvbuf(stdout, output, _IOLBF, sizeof(output));
  Call call = prepare(1, atoi(arguments[1]));
  volatile char* fresh = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  touch_stack();
  trap_system_calls();

  allocations = locks = system_calls = 0;
  long faults = page_faults();
  for (int i = 0; i < 3; ++i) {
    if (call.model->run(call.context, &call.input, call.outputs) != WEFT_OK) abort();
  }
  report(faults);

  faults = page_faults();
  void* volatile block = malloc(1);
  free(block);
  pthread_mutex_lock(&(pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER);
  syscall(SYS_getppid);
  *fresh = 1;
  report(faults);
  _exit(0);
}

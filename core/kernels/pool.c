#include "core/kernels/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Waking a thread takes longer than a small model's step. So it spins, then offers its core to
 * others for some milliseconds, and only then sleeps. */
enum {
  N_SPINS = 4000,
  N_YIELDS = 10000
};

/* The state counts the helpers at work in its low bits, and the tasks in its high ones. */
#define IS_OPEN ((uint64_t)1 << 20)
#define HELPERS (IS_OPEN - 1)
#define ONE_TASK (IS_OPEN << 1)

struct QsThreads {
  _Alignas(64) _Atomic uint64_t state;
  QsTaskFunc *task;
  void *context;

  _Alignas(64) pthread_mutex_t caller;
  pthread_mutex_t bed;
  pthread_cond_t alarm;
  atomic_size_t n_asleep, n_started;
  atomic_bool ends;
  size_t count;
  pthread_t helpers[];
};

static void
sleep_through(QsThreads *self, uint64_t task)
{
  pthread_mutex_lock(&self->bed);
  self->n_asleep++;
  while (self->state / ONE_TASK == task)
    pthread_cond_wait(&self->alarm, &self->bed);
  self->n_asleep--;
  pthread_mutex_unlock(&self->bed);
}

static void
relax(size_t n_tries)
{
  if (n_tries >= N_SPINS)
    sched_yield();
#ifdef __x86_64__
  else
    __builtin_ia32_pause();
#endif
}

/* Returns: the state, once it has another task than @last */
static uint64_t
await_task(QsThreads *self, uint64_t last)
{
  for (size_t i = 0;; i++) {
    uint64_t state = self->state;
    if (state / ONE_TASK != last)
      return state;
    if (i < N_SPINS + N_YIELDS)
      relax(i);
    else
      sleep_through(self, last);
  }
}

static void *
help(void *data)
{
  QsThreads *self = data;
  size_t worker = ++self->n_started;

  for (uint64_t state = 0; !self->ends;) {
    state = await_task(self, state / ONE_TASK);
    while ((state & IS_OPEN) && !atomic_compare_exchange_weak(&self->state, &state, state + 1))
      continue;
    if (state & IS_OPEN) {
      self->task(self->context, worker);
      self->state--;
    }
  }
  return NULL;
}

static void
announce(QsThreads *self, uint64_t change)
{
  self->state += change;
  if (self->n_asleep == 0)
    return;
  pthread_mutex_lock(&self->bed);
  pthread_cond_broadcast(&self->alarm);
  pthread_mutex_unlock(&self->bed);
}

QsThreads *
qs_threads_new(size_t count)
{
  size_t size = sizeof(QsThreads) + count * sizeof(pthread_t);
  QsThreads *self = count > 1 && count <= HELPERS ? aligned_alloc(64, (size + 63) / 64 * 64) : NULL;

  if (!self)
    return NULL;
  *self = (QsThreads){.caller = PTHREAD_MUTEX_INITIALIZER,
                      .bed = PTHREAD_MUTEX_INITIALIZER,
                      .alarm = PTHREAD_COND_INITIALIZER,
                      .count = 1};
  while (self->count < count && pthread_create(&self->helpers[self->count], NULL, help, self) == 0)
    self->count++;
  if (self->count == count)
    return self;
  qs_threads_free(self);
  return NULL;
}

void
qs_threads_free(QsThreads *self)
{
  if (!self)
    return;
  self->ends = true;
  announce(self, ONE_TASK);
  for (size_t i = 1; i < self->count; i++)
    pthread_join(self->helpers[i], NULL);
  free(self);
}

size_t
qs_threads_count(QsThreads *self)
{
  return self ? self->count : 1;
}

void
qs_threads_share(QsThreads *self, QsTaskFunc *task, void *context)
{
  if (!self || pthread_mutex_trylock(&self->caller) != 0) {
    task(context, 0);
    return;
  }
  self->task = task;
  self->context = context;
  announce(self, ONE_TASK + IS_OPEN);
  task(context, 0);
  self->state -= IS_OPEN;
  for (size_t i = 0; self->state & HELPERS; i++)
    relax(i);
  pthread_mutex_unlock(&self->caller);
}

// Runs shaders for test/msl/host.ts, which speaks to it in 32-bit words through two pipes.
#include "host.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum Command { MAP, READ, BIND, RUN };
enum Handle { BUFFER, IMAGE, NUMBER };
enum { SLOTS = 1 << 16, MOST_THREADS = 1024, MOST_WORDS = 256, SECONDS = 100, REQUEST = 1, DONE = 0 };

struct Lane {
  unsigned shader, index, taken, given, is_helper, is_discarded, copy, in[MOST_WORDS], out[MOST_WORDS];
  float shared;
};
static FILE *from_test, *to_test;
static void* slots[SLOTS];
static char* regions[SLOTS];
static model::image images[SLOTS];
static Lane lanes[MOST_THREADS];
static thread_local Lane* self;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t released = PTHREAD_COND_INITIALIZER;
static unsigned running, waiting, generation;

static void receive(void* to, size_t bytes) { if (fread(to, 1, bytes, from_test) != bytes) _exit(0); }
static unsigned next() { unsigned word; receive(&word, 4); return word; }
static void send(unsigned word) { fwrite(&word, 4, 1, to_test); }

/** A lane that has ended no longer counts. */
static void arrive(bool is_leaving) {
  pthread_mutex_lock(&lock);
  unsigned mine = generation;
  is_leaving ? running-- : waiting++;
  if (waiting == running) waiting = 0, generation++, pthread_cond_broadcast(&released);
  while (!is_leaving && mine == generation) pthread_cond_wait(&released, &lock);
  pthread_mutex_unlock(&lock);
}

namespace model {
void host_barrier() { arrive(false); }
// The lane runs on and its stores land, as on the devices that need stores to be predicated.
void host_discard() { self->is_discarded = 1; }
bool host_is_helper() { return self->is_helper || self->is_discarded; }
unsigned long host_atomic_word(unsigned long address) {
  return self->is_helper ? (unsigned long)memcpy(&self->copy, (void*)address, 4) : address;
}
float host_derivative(float value, int axis) {
  self->shared = value;
  arrive(false);
  float change = lanes[self->index | 1 << axis].shared - lanes[self->index & ~(1 << axis)].shared;
  arrive(false);
  return change;
}
void host_request(const unsigned* request, unsigned* answer) {
  pthread_mutex_lock(&lock);
  send(REQUEST), fwrite(request, 4, 16, to_test), fflush(to_test);
  receive(answer, 16);
  pthread_mutex_unlock(&lock);
}
void host_bind(void* to, unsigned long bytes, unsigned slot) { memcpy(to, slots + slot, bytes); }
unsigned host_take() { return self->in[self->taken++]; }
void host_give(unsigned word) { self->out[self->given++] = word; }
}

static void* run_lane(void* lane) {
  self = (Lane*)lane;
  model::host_invoke(self->shader);
  arrive(true);
  return nullptr;
}

/** One workgroup or quad. */
static void run() {
  unsigned shader = next(), count = next(), words = next(), is_threaded = next();
  static pthread_t threads[MOST_THREADS];
  for (unsigned i = 0; i < count; i++) {
    lanes[i] = {shader, i, 0, 0, next()};
    receive(lanes[i].in, 4 * words);
  }
  running = count;
  for (unsigned i = 0; i < count; i++) {
    if (!is_threaded) run_lane(lanes + i);
    else if (pthread_create(threads + i, nullptr, run_lane, lanes + i)) abort();
  }
  for (unsigned i = 0; i < count && is_threaded; i++) pthread_join(threads[i], nullptr);
  send(DONE);
  for (unsigned i = 0; i < count; i++) send(lanes[i].is_discarded), fwrite(lanes[i].out, 4, lanes[i].given, to_test);
}

/** At the job's own address, so that device addresses work; or under AddressSanitizer, with its exact size. */
static char* allocate(unsigned long address, unsigned bytes) {
#if __has_feature(address_sanitizer)
  return (char*)malloc(bytes);
#else
  unsigned long page = address & ~4095ul;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  if (mmap((void*)page, address - page + bytes + 1, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) abort();
  return (char*)address;
#endif
}

int main(int, char** arguments) {
  from_test = fopen(arguments[1], "r"), to_test = fopen(arguments[2], "w");
  alarm(SECONDS);
  for (;; fflush(to_test)) {
    unsigned command = next();
    if (command == RUN) { run(); continue; }
    unsigned index = next(), size = next();
    if (command == MAP) {
      unsigned long address;
      receive(&address, 8);
      receive(regions[index] = allocate(address, size), size);
    } else if (command == READ) {
      fwrite(regions[index], 1, size, to_test);
    } else {
      unsigned kind = size, value = next();
      if (kind == NUMBER) slots[index] = (void*)(unsigned long)value;
      else if (kind == BUFFER) slots[index] = regions[value];
      else slots[index] = &(images[index] = {next(), next(), next(), next(), next(), next(), (unsigned*)regions[value]});
    }
  }
}
